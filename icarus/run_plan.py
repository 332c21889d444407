"""From settings and an agent file to a run that has passed every check that needs no folder."""

import math
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from icarus import run_memory
from icarus.actors.memory import saved
from icarus.actors.sensing.learners import bytes_per_agent
from icarus.environments.binding import Binding, bind
from icarus.graphs import Graph, graph_of
from icarus.knowledge.agent import Agent, resolve
from icarus.knowledge.team import files_by_role
from icarus.named_files import named_files
from icarus.runtime import cluster, shipment
from icarus.runtime.errors import UsageError
from icarus.runtime.storage import Location
from icarus.runtime.user_code import importable
from icarus.settings import MAX_COHORTS, MAX_SHARDS, Settings, check_agent
from icarus.teaching import taught

_AGENTS_WORTH_A_COHORT = {"split": 20_000, "packed": 500}
"""An agent that recognises or plans is so much work that it counts as packed."""


@dataclass(frozen=True)
class RunPlan:
    settings: Settings
    bindings: Mapping[str, Binding]
    """By role."""
    import_path: tuple[str, ...]
    has_originals: bool = True
    """Of the files that the agent names. Otherwise it has the run's copies."""

    @property
    def binding(self) -> Binding:
        """For what all roles have in common: the environment, the clock and the checkpoints."""
        return next(iter(self.bindings.values()))

    @cached_property
    def graph(self) -> Graph:
        return graph_of(self.bindings, self.settings.steps, self.settings.episodes)

    @property
    def agents_per_world(self) -> int:
        return sum(binding.agents_per_world for binding in self.bindings.values())

    @property
    def worlds(self) -> int:
        return (self.settings.agents or 0) // self.agents_per_world or self.binding.extent.worlds or 1

    @property
    def cohorts(self) -> int:
        return min(self.settings.cohorts or self._default_cohorts(), self.worlds)

    @property
    def shards(self) -> int:
        """Every cohort speaks with every shard in every tick, so a few are best."""
        return self.settings.shards or min(math.ceil(math.sqrt(self.capacity.nodes)), MAX_SHARDS)

    @property
    def is_on_cluster(self) -> bool:
        return self.settings.layout != "inline" and cluster.is_connected()

    @cached_property
    def capacity(self) -> cluster.Capacity:
        return cluster.capacity(on_ray=self.is_on_cluster)

    @property
    def can_be_replayed(self) -> bool:
        return not (self.binding.extent.is_live or self.binding.rate)

    def remembering(self, memory: Location) -> RunPlan:
        """With the saved memory to start from. A team's have the roles after this name."""
        bindings = dict(self.bindings)
        for role, own in run_memory.found_by_role(memory, self.bindings).items():
            bindings[role] = binding = replace(bindings[role], memory=own)
            if binding.agent.limb or binding.agent.sections.generators:  # others need none of it here
                bindings[role] = taught(binding, saved.read(own))
        return replace(self, bindings=bindings)

    def ships_to(self, run: Location | None) -> bool:
        """Whether other nodes, or a later launcher elsewhere, may need the files that the agent names."""
        return self.is_on_cluster or bool(run and run.is_url)

    @cached_property
    def shipment(self) -> bytes:
        return shipment.packed(file for each in self.bindings.values() for file in named_files(each.agent))

    def _default_cohorts(self) -> int:
        """A live environment's results may depend on them, and so must not on the machine."""
        if self.settings.layout == "inline" or self.binding.extent.is_live or self.binding.rate:
            return 1
        thinks = any(each.agent.planning or each.agent.beliefs for each in self.bindings.values())
        worth = _AGENTS_WORTH_A_COHORT["packed" if thinks else self.settings.layout]
        nodes, cores, _ = self.capacity
        return min(max(nodes, min(cores, (self.settings.agents or 1) // worth)), MAX_COHORTS)


@contextmanager
def resolved(settings: Settings, text: str) -> Iterator[dict[str, Agent]]:
    """By role. The user's own Python can be imported for as long as this is open."""
    with importable(folder := settings.folder_of_code):
        files = files_by_role(text, settings.agent, folder, settings.overrides, settings.role_files)
        yield {role: resolve(file) for role, file in files.items()}


@contextmanager
def planned(settings: Settings, text: str, *, whole: bool = True) -> Iterator[RunPlan]:
    """Unless the `whole` run is to be held, it need not fit this machine."""
    import_path = tuple(str(Path(entry).absolute()) for entry in sys.path)
    with resolved(settings, text) as agents:
        bindings = {
            role: replace(taught(binding, None), traced=tuple(settings.trace))
            for role, binding in bind(agents, settings.seed).items()
        }
        plan = RunPlan(settings, bindings, import_path)
        _ = plan.graph  # wiring finds the remaining mistakes
        if whole:
            _refuse_misfits(plan)
        yield plan


@contextmanager
def planned_from(
    memory: Location | None, settings: Settings, text: str, unused: list[UsageError] | None = None
) -> Iterator[tuple[RunPlan, dict[str, saved.Memory]]]:
    """With what each role starts from. The agents take over a memory's options, where their files set none.

    That the memory is of no use is a mistake, which is raised unless there is `unused` to add it to.
    """
    with planned(settings, text) as plan:
        starts = {} if memory is None else run_memory.open_starts(memory, plan.bindings, plan.worlds)
        try:
            if memory:
                run_memory.check_use(memory, starts, plan.bindings)
        except run_memory.OfNoUse as error:
            if unused is None:
                raise
            unused.append(error)
        inherited: dict[str, Any] = {}
        for role, binding in plan.bindings.items():
            start = starts.get(role) or saved.Memory()
            taught(binding, start)  # finds what is missing before there is a folder
            inherited |= run_memory.inherited_options(start, role, binding.agent)
        with (
            planned(settings.changed(overrides=settings.overrides | inherited), text)
            if inherited
            else nullcontext(plan) as final
        ):
            yield final, starts


def _refuse_misfits(plan: RunPlan) -> None:
    settings, extent, size = plan.settings, plan.binding.extent, plan.agents_per_world
    if (settings.agents or 0) % size:
        raise UsageError(f"agents: should be a multiple of {size}, the agents in each world")
    if extent.worlds and (plan.worlds > extent.worlds or (extent.is_one_batch and plan.worlds < extent.worlds)):
        raise UsageError(f"agents: the environment has room for {extent.worlds * size:,}, not {settings.agents:,}")
    if extent.is_one_batch and plan.cohorts > 1:
        raise UsageError("cohorts: this environment holds all the worlds, so there can be only one")
    if plan.binding.rate and settings.layout != "split":
        raise UsageError(
            "layout: real time needs `split`, in which the world need not wait; so no sweep or session can have it"
        )
    count = plan.worlds * max(each.agents_per_world for each in plan.bindings.values())
    check_agent(max(settings.trace, default=0), count, "trace")
    needed = plan.worlds * sum(each.agents_per_world * bytes_per_agent(each.agent) for each in plan.bindings.values())
    if needed > (present := plan.capacity.bytes):
        count = plan.worlds * size
        raise UsageError(f"agents: {count:,} need over {needed / 1e9:,.0f} GB; there are {present / 1e9:,.0f}")
