"""A run's figures, among those that Ray exports for Prometheus."""

from ray.util.metrics import Gauge

from icarus.runtime.job import Job
from icarus.runtime.run_folder import Status


class Gauges:
    def __init__(self, job: Job) -> None:
        run = str(job.folder.location).encode("ascii", "backslashreplace").decode()  # Ray takes no other letters

        def gauge(name: str, description: str, *tags: str) -> Gauge:
            made = Gauge(f"icarus_{name}", description, ("run", *tags))
            made.set_default_tags({"run": run})
            return made

        self._steps = gauge("steps", "Steps that every cohort still at work has taken")
        self._recoveries = gauge("recoveries", "Times that the run has gone back to a checkpoint after a loss")
        self._age = gauge("checkpoint_age_seconds", "Since the latest checkpoint, or else since the start")
        self._queued = gauge("queued_bytes", "Of messages that wait for a module or for its peers", "module", "cohort")

    def show(self, status: Status, checkpoint_age: float) -> None:
        self._steps.set(status.step)
        self._recoveries.set(status.recoveries)
        self._age.set(checkpoint_age)
        for actor in (actor for actor in status.actors if actor["cohort"] is not None):
            self._queued.set(actor["queued"], {"module": actor["module"], "cohort": str(actor["cohort"])})
