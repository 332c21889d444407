"""Starts a private Ray: loopback only, token on, no outside connection. Every private name of Ray's is here."""

import logging
import os
import secrets
import sys
from pathlib import Path

_OBJECT_STORE_BYTES = 80 << 20
"""Close to Ray's minimum: messages and checkpoints do not pass through the object store."""


def start(scratch: Path) -> None:
    """Connects this process to a new Ray whose files are all under `scratch`."""
    if "ray" in sys.modules:
        raise RuntimeError("Ray reads these settings on import, and has been imported already")
    # Settings meant for the user's cluster, such as an address or a token file, must not reach this Ray.
    for name in [name for name in os.environ if name.startswith("RAY_")]:
        del os.environ[name]
    os.environ.update(
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",  # binds to loopback, on Linux too
        RAY_AUTH_MODE="token",
        RAY_AUTH_TOKEN=secrets.token_hex(32),
        RAY_USAGE_STATS_ENABLED="0",
        RAY_ENABLE_UV_RUN_RUNTIME_ENV="0",  # under `uv run`, Ray would copy the working folder
        RAY_worker_niceness="0",
        NUMBA_NUM_THREADS="1",
    )
    import ray
    from ray._private import node, worker

    # The API server probes cloud metadata addresses, even with the dashboard and usage statistics off.
    node.Node.start_api_server = lambda *_, **__: None  # type: ignore[method-assign]
    worker.print_to_stdstream = lambda *_, **__: None
    ray.init(
        address="local",
        include_dashboard=False,
        log_to_driver=False,
        logging_level=logging.ERROR,
        object_store_memory=_OBJECT_STORE_BYTES,
        _temp_dir=str(scratch / "r"),  # Ray opens its own folder to all users, so that lies inside the private one
    )


def has_node_here(address: str) -> bool:
    """Of a user's Ray. If it has none, `ray.init` aborts the process."""
    import ray._raylet

    nodes = ray._raylet.GcsClient(address=address).get_all_node_info().values()  # type: ignore[attr-defined]
    return any(Path(node.raylet_socket_name).exists() for node in nodes)
