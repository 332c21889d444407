"""The `split` and `packed` layouts: the hosts and the supervisor as actors on a Ray that is already up."""

import os
import sys
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from icarus.runtime.errors import IcarusError, RunFailed, uncoloured
from icarus.runtime.host import Host, Report
from icarus.runtime.job import Job, Placement
from icarus.runtime.logs import log_folder
from icarus.runtime.supervisor import supervise

_REPORT_SECONDS = 1.0
_CLOSE_SECONDS = 3.0


def _node() -> str:
    return str(ray.get_runtime_context().get_node_id())


class _HostActor(Host):
    def __init__(self, job: Job, placement: Placement, sockets: Path) -> None:
        sys.path[:] = [*job.import_path, *([str(job.code_folder)] if job.code_folder else [])]
        os.chdir(job.working_folder)
        # What modules print, and the last words of one that crashes, would be lost with Ray's temporary folder.
        with _output_file(job, placement).open("ab") as output:
            os.dup2(output.fileno(), 1)
            os.dup2(output.fileno(), 2)
        super().__init__(job, placement, _node(), sockets)

    @ray.method(concurrency_group="control")
    def pause(self, stretch: int) -> None:  # type: ignore[override]
        super().pause(stretch)

    @ray.method(concurrency_group="control")
    def report(self) -> list[Report]:  # type: ignore[override]
        return super().report()


def _output_file(job: Job, placement: Placement) -> Path:
    return log_folder(job.folder) / f"{placement.name}.out"


class _RayCrew:
    def __init__(self, job: Job, hosts: list[Any]) -> None:
        self._job, self._hosts = job, hosts
        self._asked: dict[int, Any] = {}
        self._reports: list[list[Report]] = [[] for _ in hosts]

    def call(self, method: str, *arguments: object) -> list[Any]:
        calls = [getattr(host, method).remote(*arguments) for host in self._hosts]
        results, pending = {}, calls
        while pending:
            (done,), pending = ray.wait(pending)
            placement = self._job.placements()[calls.index(done)]
            results[done] = _result(done, f"{placement.name} (see {_output_file(self._job, placement)})")
        return [results[call] for call in calls]

    def pause(self, stretch: int) -> None:
        for host in self._hosts:
            host.pause.remote(stretch)

    def reports(self) -> list[Report]:
        for index, host in enumerate(self._hosts):
            if index not in self._asked:
                self._asked[index] = host.report.remote()
        ready, _ = ray.wait(list(self._asked.values()), num_returns=len(self._asked), timeout=_REPORT_SECONDS)
        for index in [index for index, call in self._asked.items() if call in ready]:
            try:
                self._reports[index] = ray.get(self._asked.pop(index))
            except RayError:
                continue  # the call that the host was working on reports its death
        return [report for reports in self._reports for report in reports]

    def abandon(self) -> None:
        self.pause(sys.maxsize)
        closing = [host.close.remote() for host in self._hosts]
        ray.wait(closing, num_returns=len(closing), timeout=_CLOSE_SECONDS)


class _SupervisorActor:
    def run(self, job: Job, hosts: list[Any]) -> None:
        supervise(job, _RayCrew(job, hosts), _node())


def _result(call: Any, actor: str) -> Any:
    try:
        return ray.get(call)
    except RayTaskError as error:
        if isinstance(error.cause, IcarusError):
            raise error.cause from None
        raise RunFailed(f"the actor {actor} failed:\n{uncoloured(error)}") from None
    except RayError as error:
        raise RunFailed(f"the actor {actor} died: {error}") from None


def run_on_ray(job: Job, sockets: Path) -> None:
    """Starts the actors on this node, waits for the supervisor's word, and ends them."""
    # Asking for no CPU keeps a busy Ray from leaving half of a cohort unscheduled for ever.
    options: dict[str, Any] = {"num_cpus": 0, "label_selector": {"ray.io/node-id": _node()}}
    options["enable_task_events"] = False  # Ray would keep a record of every report, for hours
    host_options: dict[str, Any] = {**options, "concurrency_groups": {"control": 1}}
    host_class: Any = ray.remote(**host_options)(_HostActor)
    supervisor_class: Any = ray.remote(**options)(_SupervisorActor)
    actors = []
    try:
        actors += [host_class.remote(job, placement, sockets) for placement in job.placements()]
        actors.append(supervisor_class.remote())
        outcome = actors[-1].run.remote(job, actors[:-1])
        # Short waits let this thread run its signal handlers.
        while not ray.wait([outcome], timeout=0.1)[0]:
            pass
        _result(outcome, "supervisor")
    finally:
        for actor in actors:
            ray.kill(actor)
