# From the top of the repository: docker build -f deploy/Dockerfile -t icarus .
FROM python:3.14-slim

# KubeRay's probes call wget.
RUN apt-get update && apt-get install --yes --no-install-recommends wget && rm -rf /var/lib/apt/lists/*
RUN useradd --create-home --uid 1000 icarus && install -d -o icarus /opt/icarus /data

USER 1000
ENV PATH=/opt/icarus/bin:$PATH \
    RAY_AUTH_MODE=token \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL= \
    RAY_worker_niceness=0 \
    NUMBA_NUM_THREADS=1

COPY --chown=1000 . /tmp/source
RUN python -m venv /opt/icarus && pip install --no-cache-dir --constraint /tmp/source/constraints.txt "/tmp/source[cluster]"
RUN install /tmp/source/deploy/start-node /opt/icarus/bin/ && rm -rf /tmp/source
# KubeRay starts Ray from a login shell, which resets PATH.
RUN echo 'PATH=/opt/icarus/bin:$PATH' >> ~/.profile
# Without this file, Ray asks cloud metadata addresses where it is running.
RUN echo '{}' > ~/ray_bootstrap_config.yaml
# Compiles the kernels, so that a node with this kind of CPU need not.
RUN icarus check forager && icarus check workshop

WORKDIR /data
CMD ["start-node", "--head"]
