"""A connection to a Ray that the user has started."""

import logging
import os
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import psutil

from icarus.runtime.errors import UsageError

_KNOCK_SECONDS = 5
_lock, _users = threading.Lock(), list[str]()
"""The address, once for each run that uses the connection."""


class Capacity(NamedTuple):
    nodes: int
    cores: int
    bytes: int


def is_connected() -> bool:
    return "ray" in sys.modules and bool(sys.modules["ray"].is_initialized())


def capacity(*, on_ray: bool) -> Capacity:
    """Of the cluster, or else of this machine."""
    if on_ray and is_connected():
        from icarus.runtime import nodes

        cores, memory = nodes.resources("CPU"), nodes.resources("memory")
        return Capacity(len(cores), int(sum(cores.values())), int(sum(memory.values())))
    own = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return Capacity(1, own, psutil.virtual_memory().total)


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """Its token and other settings come from the user's `RAY_*` variables."""
    with _lock:
        if address is not None and address not in _users:
            _connect(address)
        if joined := _users[:1] if address is None else [address]:
            _users.extend(joined)
    try:
        yield
    finally:
        with _lock:
            if joined:
                _users.pop()
                if not _users:
                    sys.modules["ray"].shutdown()


def _connect(address: str) -> None:
    if is_connected():
        raise UsageError("address: this program is connected to a Ray already, so that is used; leave it out")
    host, _, port = address.rpartition(":")
    if address != "auto" and not (host and port.isdecimal() and "/" not in host):
        raise UsageError(f"address: should be 'auto', or the HOST:PORT of a running Ray's head, not {address!r}")
    os.environ["RAY_ENABLE_UV_RUN_RUNTIME_ENV"] = "0"  # under `uv run`, Ray would copy the working folder
    import ray

    try:
        if address != "auto":  # Ray would try for minutes, in silence
            socket.create_connection((host.strip("[]"), int(port)), _KNOCK_SECONDS).close()
        ray.init(address=address, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, OverflowError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
        raise UsageError(f"address: cannot connect to Ray at {address}: {error}") from None
