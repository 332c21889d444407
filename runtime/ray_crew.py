"""The `split` and `packed` layouts: places the hosts on a Ray's nodes, calls them, and replaces those that are lost."""

import os
import pickle
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import ray
from ray.exceptions import RayError, RayTaskError

from icarus.runtime import nodes
from icarus.runtime.crew import ActorLost
from icarus.runtime.errors import IcarusError, PeerLost, RunFailed, UsageError, uncoloured
from icarus.runtime.host import Report
from icarus.runtime.job import Job, Placement
from icarus.runtime.ray_host import HostActor

_NAMESPACE = "icarus-"
_HOST_OPTIONS: dict[str, Any] = {"concurrency_groups": {"control": 1}}
_REPORT_SECONDS, _SUSPECT_SECONDS, _CLOSE_SECONDS = 1.0, 1.0, 3.0
_CAUSE_SECONDS = 3.0
"""A host that has lost a peer is believed only if nothing better explains it within so long."""


class _Name(NamedTuple):
    """That of a host's actor. It is all that a new supervisor, or another run, needs to know."""

    placement: str
    group: str
    node: str
    generation: str


def options_for(job: Job, node: str) -> dict[str, Any]:
    return {
        "num_cpus": 0,  # so that a busy Ray cannot leave half of a cohort unscheduled for ever
        "enable_task_events": False,  # Ray would keep a record of every report, for hours
        "lifetime": "detached",
        "namespace": _namespace(job),
        "scheduling_strategy": nodes.only_on(node),
    }


def end_hosts(job: Job) -> None:
    _end([handle for _, handle in _hosts_of(job)])


class RayCrew:
    def __init__(self, job: Job, home: str, scratch: Path | None, supervisor: Any, traffic: list[int]) -> None:
        self._job, self._home, self._traffic = job, home, traffic
        self._arguments, self._generation = (ray.put(job), home, scratch, supervisor), 0
        self._class: Any = ray.remote(**_HOST_OPTIONS)(HostActor)
        self._hosts: dict[str, tuple[_Name, Any]] = {}
        for name, handle in sorted(_hosts_of(job), key=lambda each: int(each[0].generation)):
            self._drop(name.placement)
            self._hosts[name.placement] = name, handle
        self._lost, self._unreachable = set[_Name](), set[str]()
        self._asked: dict[_Name, tuple[Any, float]] = {}
        self._reports: dict[_Name, list[Report]] = {}

    def muster(self, generation: int) -> None:
        self._generation = generation
        for _, handle in self._hosts.values():
            handle.interrupt.remote(generation)
        gone = self._unreachable | nodes.unreachable(nodes.others() - self._unreachable)
        self._unreachable = set()
        cpus = nodes.resources("CPU", without=gone)
        places = {
            name.group: name.node
            for name, _ in self._hosts.values()
            if name.node in cpus or (name.node == self._home and name.node not in gone)
        }
        if self._job.stays_at_home:
            places[self._job.placements[0].group] = self._home
        load = Counter(node for _, _, node in {(space, name.group, name.node) for space, name in _all_hosts()})
        for group in dict.fromkeys(each.group for each in self._job.placements if each.group not in places):
            places[group] = min(cpus, key=lambda node: ((load[node] + 0.5) / cpus[node], node))
            load[places[group]] += 1
        if (
            self._job.shared
            and len(set(places.values())) > 1
            and os.environ.get("RAY_USE_TLS", "0") not in ("0", "false")
        ):
            raise UsageError(
                "memory.scope: a shared memory's messages between nodes are not encrypted, as this Ray asks"
            )
        for placement in self._job.placements:
            name, _ = self._hosts.get(placement.name, (None, None))
            if name is None or name in self._lost or name.node != places[placement.group]:
                self._start_host(placement, places[placement.group])

    def call(self, method: str, *arguments: object) -> list[Any]:
        hosts = [self._hosts[placement.name] for placement in self._job.placements]
        calls = {handle.call.remote(self._generation, method, *arguments): name for name, handle in hosts}
        results, pending, broken, deadline = {}, list(calls), None, float("inf")
        while pending and time.monotonic() < deadline:
            done, pending = ray.wait(pending, timeout=0.25)
            if not done:
                self._look_for_lost_nodes()
            for call in done:
                try:
                    results[call] = self._result(call, calls[call])
                except PeerLost as error:
                    broken = broken or ActorLost(calls[call].placement, str(error))
                    deadline = min(deadline, time.monotonic() + _CAUSE_SECONDS)
        if broken:
            raise broken
        return [results[call] for call in calls]

    def pause(self, stretch: int) -> None:
        for _, handle in list(self._hosts.values()):
            handle.pause.remote(self._generation, stretch)

    def reports(self) -> list[Report]:
        hosts, now = dict(list(self._hosts.values())), time.monotonic()
        asked = {name: self._asked.get(name) or (handle.report.remote(), now) for name, handle in hosts.items()}
        self._asked = dict(asked)
        ready = _wait([call for call, _ in asked.values()], _REPORT_SECONDS)
        if self._hosts:  # those that have been dismissed have nothing more to say
            for name in (name for name, (call, _) in asked.items() if call in ready):
                with suppress(RayError):  # the call that the host was working on reports its death
                    self._reports[name] = self._counted(ray.get(asked[name][0]))
            self._asked = {name: each for name, each in asked.items() if each[0] not in ready}
            self._reports = {name: self._reports.get(name, []) for name in hosts}
        by_placement = {name.placement: reports for name, reports in self._reports.items()}
        return [report for each in self._job.placements for report in by_placement.get(each.name, ())]

    def traffic(self) -> tuple[int, int]:
        return self._traffic[0], self._traffic[1]

    def dismiss(self) -> None:
        hosts, self._hosts = [handle for _, handle in self._hosts.values()], {}
        for handle in hosts:
            handle.interrupt.remote(sys.maxsize)
        _wait([handle.close.remote() for handle in hosts], _CLOSE_SECONDS)
        _end(hosts)

    def _start_host(self, placement: Placement, node: str) -> None:
        self._drop(placement.name)
        name = _Name(placement.name, placement.group, node, str(self._generation))
        actor = self._class.options(name=" ".join(name), **options_for(self._job, node))
        self._hosts[placement.name] = name, actor.remote(placement, *self._arguments)

    def _drop(self, placement: str) -> None:
        if placement in self._hosts:
            ray.kill(self._hosts.pop(placement)[1])

    def _look_for_lost_nodes(self) -> None:
        """A host that is only too busy to report is on a node that still answers."""
        silent = [name for name, (_, when) in list(self._asked.items()) if time.monotonic() - when > _SUSPECT_SECONDS]
        silent = [name for name in silent if self._hosts.get(name.placement, (None,))[0] == name]
        if silent and (gone := nodes.unreachable({name.node for name in silent})):
            self._unreachable = gone
            name = next(name for name in silent if name.node in gone)
            raise ActorLost(name.placement, f"its node, {name.node:.12}, does not answer")

    def _result(self, call: Any, name: _Name) -> Any:
        try:
            return self._counted(ray.get(call))
        except RayTaskError as error:
            if isinstance(error.cause, IcarusError | PeerLost):
                raise error.cause from None
            raise RunFailed(f"the actor {name.placement} failed:\n{uncoloured(error)}") from None
        except RayError as error:
            self._lost.add(name)
            output = self._job.folder.location / "logs" / f"{name.placement}.out"
            hint = f"\nWhat it printed is in {output}" if output.exists() else ""
            raise ActorLost(name.placement, uncoloured(error).strip() + hint) from None

    def _counted(self, answer: Any) -> Any:
        self._traffic[0] += 1
        self._traffic[1] += len(pickle.dumps(answer))
        return answer


def _wait(calls: list[Any], seconds: float) -> set[Any]:
    return set(ray.wait(calls, num_returns=len(calls), timeout=seconds)[0]) if calls else set()


def _end(hosts: list[Any]) -> None:
    _wait([handle.vacate.remote() for handle in hosts], _REPORT_SECONDS)
    for handle in hosts:
        ray.kill(handle)


def _namespace(job: Job) -> str:
    return f"{_NAMESPACE}{job.folder.claim}"


def _all_hosts() -> list[tuple[str, _Name]]:
    """Of every run on this Ray, each with its namespace."""
    actors: Any = ray.util.list_named_actors(all_namespaces=True)
    named = [(each["namespace"], each["name"].split(" ")) for each in actors]
    return [(space, _Name(*words)) for space, words in named if space.startswith(_NAMESPACE) and len(words) == 4]


def _hosts_of(job: Job) -> list[tuple[_Name, Any]]:
    hosts = []
    for name in (name for space, name in _all_hosts() if space == _namespace(job)):
        with suppress(ValueError):  # it has just died
            hosts.append((name, ray.get_actor(" ".join(name), _namespace(job))))
    return hosts
