"""The `inline` layout: one host, in the calling thread."""

from contextlib import suppress
from typing import Any

from icarus.runtime.errors import IcarusError
from icarus.runtime.host import Host, Report
from icarus.runtime.job import Job
from icarus.runtime.supervisor import supervise

_NODE = "local"


class _InlineCrew:
    def __init__(self, host: Host) -> None:
        self._host = host

    def call(self, method: str, *arguments: object) -> list[Any]:
        return [getattr(self._host, method)(*arguments)]

    def pause(self, stretch: int) -> None:
        self._host.pause(stretch)

    def reports(self) -> list[Report]:
        return self._host.report()

    def abandon(self) -> None:
        with suppress(IcarusError):  # the host has logged it
            self._host.close()


def run_inline(job: Job) -> None:
    (placement,) = job.placements()
    supervise(job, _InlineCrew(Host(job, placement, _NODE)), _NODE)
