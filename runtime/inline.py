"""The `inline` layout: one host, in the calling thread."""

from contextlib import suppress
from typing import Any

from icarus.runtime.crew import Post
from icarus.runtime.errors import IcarusError
from icarus.runtime.garbage import collecting_after
from icarus.runtime.host import Host, Report
from icarus.runtime.job import Job
from icarus.runtime.supervisor import supervise
from icarus.runtime.switchboard import Node

_NODE = Node("local", "127.0.0.1")


class _InlineCrew:
    def __init__(self, job: Job) -> None:
        self._job, self._messages = job, 0
        self._host: Host | None = None

    def muster(self, generation: int) -> None:
        self.dismiss()
        self._host = Host(self._job, self._job.placements[0], _NODE, generation)

    def call(self, method: str, *arguments: object) -> list[Any]:
        return [getattr(self._host, method)(*arguments)]

    def pause(self, stretch: int) -> None:
        if self._host:
            self._host.pause(stretch)

    def reports(self) -> list[Report]:
        self._messages += 1
        return self._host.report() if self._host else []

    def traffic(self) -> tuple[int, int]:
        return self._messages, 0

    def dismiss(self) -> None:
        if self._host:
            with suppress(IcarusError):  # the host has logged it
                self._host.close()


def run_inline(job: Job) -> None:
    with collecting_after():
        supervise(job, _InlineCrew(job), Post(_NODE))
