"""A host as a Ray actor. It outlasts the loss of its peers, and starts afresh in each generation."""

import gc
import os
import threading
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import psutil
import ray
from ray.exceptions import RayError

from icarus.runtime import nodes
from icarus.runtime.errors import IcarusError, PeerLost, RunFailed, StorageFailed
from icarus.runtime.host import Host, Report
from icarus.runtime.job import Job, Placement
from icarus.runtime.logs import output_file
from icarus.runtime.shipment import settled

_DESERTED_SECONDS = 90
"""A host that hears nothing from a supervisor for so long ends itself."""
_WORTH_COLLECTING = 500_000_000
"""Bytes. A larger process frees its old modules before it makes new ones, although that delays the recovery."""


class HostActor:
    """`call` has a thread of its own, so that the other methods are answered while it works."""

    def __init__(self, placement: Placement, job: Job, home: str, scratch: Path | None, supervisor: Any) -> None:
        self._node, self._placement, self._scratch = nodes.own(), placement, scratch
        if not (job.folder.location.is_url or job.folder.is_on_this_node()):
            relayed = replace(job.folder.location, store=_Relay(supervisor))
            job = replace(job, folder=replace(job.folder, location=relayed))
        self._is_at_home = self._node.id == home
        self._job, self._leaving, self._silent_seconds = job, ExitStack(), 0
        self._leaving.enter_context(settled(job, scratch, is_at_home=self._is_at_home))
        self._host: Host | None = None
        self._generation, self._changing = 0, threading.Lock()
        # What modules print, and the last words of one that crashes, would be lost with Ray's temporary folder.
        with suppress(StorageFailed):
            if path := output_file(job.folder.location, f"{placement.name}.out"):
                with path.open("ab") as output:
                    os.dup2(output.fileno(), 1)
                    os.dup2(output.fileno(), 2)
        threading.Thread(target=self._leave_if_deserted, daemon=True).start()

    def call(self, generation: int, method: str, *arguments: object) -> Any:
        if method == "start" and generation >= self._generation:
            self.close()
            if generation and psutil.Process().memory_info().rss > _WORTH_COLLECTING:
                gc.collect()
            with self._changing:
                self._generation = max(self._generation, generation)
                self._host = Host(self._job, self._placement, self._node, generation, self._scratch)
        if generation < self._generation:
            raise PeerLost("the run has gone back to a checkpoint")
        try:
            return getattr(self._host, method)(*arguments)
        except StorageFailed as error:
            raise StorageFailed(f"{error} (on the node {self._node.ip})") from None
        except RunFailed as error:
            if self._is_at_home or method != "start":
                raise
            hint = "which has only the files that the agent names; `environment.files` can name more"
            raise RunFailed(f"{error}\nThis was on the node {self._node.ip}, {hint}") from None

    def close(self) -> None:
        if host := self._host:
            self._host = None
            with suppress(IcarusError):  # the host has logged it
                host.close()

    @ray.method(concurrency_group="control")
    def vacate(self) -> None:
        """Removes its copy of the user's files."""
        self._leaving.close()

    @ray.method(concurrency_group="control")
    def interrupt(self, generation: int) -> None:
        """Of the work of those before this one."""
        with self._changing:
            self._generation = max(self._generation, generation)
            if self._host and self._host.generation < generation:
                self._host.interrupt()

    @ray.method(concurrency_group="control")
    def pause(self, generation: int, stretch: int) -> None:
        if (host := self._host) and host.generation == generation:
            host.pause(stretch)

    @ray.method(concurrency_group="control")
    def report(self) -> list[Report]:
        self._silent_seconds = 0
        return host.report() if (host := self._host) and host.generation == self._generation else []

    def _leave_if_deserted(self) -> None:
        # Counting, and not reading the clock, spares a host that has been suspended or too busy to hear.
        while self._silent_seconds < _DESERTED_SECONDS:
            time.sleep(1)
            self._silent_seconds += 1
        self._leaving.close()
        os._exit(1)


class _Relay:
    """The store of a run folder that only the supervisor's node has."""

    def __init__(self, supervisor: Any) -> None:
        self._supervisor = supervisor

    def __getattr__(self, method: str) -> Any:
        return lambda *arguments: self._ask(method, *arguments)

    def _ask(self, *request: Any) -> Any:
        try:
            result = ray.get(self._supervisor.relay.remote(*request))
        except RayError as error:
            raise OSError(f"the supervisor, whose node has the folder, is lost: {error}") from None
        if isinstance(result, OSError):
            raise result
        return result
