"""A connection to a Ray that the user has started."""

import atexit
import logging
import os
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import psutil

from icarus.runtime import embedded_ray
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
                    _disconnect()


def _connect(address: str) -> None:
    if is_connected():
        raise UsageError("address: this program is connected to a Ray already, so that is used; leave it out")
    host, _, port = address.rpartition(":")
    if address != "auto" and not (host and port.isdecimal() and "/" not in host):
        raise UsageError(f"address: should be 'auto', or the HOST:PORT of a running Ray's head, not {address!r}")
    os.environ["RAY_ENABLE_UV_RUN_RUNTIME_ENV"] = "0"  # under `uv run`, Ray would copy the working folder
    import ray

    try:
        if address != "auto":
            if not answers(host.strip("[]"), int(port), _KNOCK_SECONDS):  # Ray would try for minutes, in silence
                raise ConnectionError("nothing answers there")
            if not embedded_ray.has_node_here(address):
                raise ConnectionError(
                    f"this is none of its nodes; join it with: ray start --address={address} --num-cpus=0"
                )
        ray.init(address=address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
        raise UsageError(f"address: cannot connect to Ray at {address}: {error}") from None


def _disconnect() -> None:
    """Without its head, Ray would wait for ever, here or at the end of the program."""
    ray = sys.modules["ray"]
    if head_answers():
        ray.shutdown()
    else:
        atexit.unregister(ray.shutdown)


def head_answers() -> bool:
    host, _, port = sys.modules["ray"].get_runtime_context().gcs_address.rpartition(":")
    return answers(host.strip("[]"), int(port), _KNOCK_SECONDS)


def answers(host: str, port: int, seconds: float) -> bool:
    """The kernel does, however busy the process that listens is."""
    try:
        socket.create_connection((host, port), seconds).close()
    except OSError, OverflowError:
        return False
    return True
