"""Joins the modules of each role with the environment that they share, on the run's clock."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from icarus.environments.binding import Binding
from icarus.environments.module import EnvironmentModule
from icarus.overhearing import overhear
from icarus.runtime.graph import Phase, Table, check_wiring
from icarus.runtime.module import Cohort, Module
from icarus.runtime.roles import of_role
from icarus.tracing import TESTIFY, Witness, with_testimony
from icarus.wiring import ModuleMaker, wire

Factory = Callable[[Cohort], Module]
_ENVIRONMENT, _TIMING = "environment", Table("timing")


class Graph(NamedTuple):
    phases: tuple[Phase, ...]
    factories: dict[str, Factory]
    shared: tuple[str, ...]
    """The modules that serve all cohorts."""

    @property
    def acting(self) -> Phase:
        """That in which the world steps."""
        return next(phase for phase in self.phases if phase[:2] == (_ENVIRONMENT, "act"))

    @property
    def links(self) -> list[list[str]]:
        """The sender and the receiver of each message of a tick that goes from one module to another."""
        senders = {edge: phase.module for phase in self.phases for edge in phase.outputs}
        pairs = ([senders[edge], phase.module] for phase in self.phases for edge in phase.inputs)
        return [pair for pair in pairs if pair[0] != pair[1]]


def graph_of(bindings: Mapping[str, Binding], steps: int | None, episodes: int | None) -> Graph:
    """Only a run in real time needs `steps`, since its ticks are not the world's steps."""
    first = next(iter(bindings.values()))
    environment: Factory = partial(EnvironmentModule, binding=first, episodes=episodes)
    if first.agent.sections.environment.pettingzoo is not None:
        from icarus.environments.team import Team

        environment = partial(Team, bindings=bindings, episodes=episodes)
    before, after, acting = list[Phase](), list[Phase](), Phase(_ENVIRONMENT, "act")
    factories, shared = dict[str, Factory](), list[str]()
    for role, binding in bindings.items():
        phases, own = wire(binding)
        phases = with_testimony(phases) if binding.traced else phases
        act = [phase[:2] for phase in phases].index(acting[:2])
        named = [_for_role(phase, role) for phase in phases]
        before, after = before + named[:act], after + named[act + 1 :]
        acting = acting._replace(inputs=acting.inputs + named[act].inputs, outputs=acting.outputs + named[act].outputs)
        factories |= {of_role(name, role): partial(_make, name, make, binding) for name, make in own.items()}
        shared += [of_role("memory", role)] * ("memory" in own and binding.agent.sections.memory.scope == "shared")
    if first.rate:
        from icarus.environments.real_time import RealTime

        environment = partial(RealTime, make=environment, rate=first.rate, steps=steps)
        before, after = [Phase(_ENVIRONMENT, "begin"), *before], [*after, Phase(_ENVIRONMENT, "timing", (), (_TIMING,))]
    check_wiring(phases := (*before, acting, *after))
    return Graph(phases, {_ENVIRONMENT: environment, **factories}, tuple(shared))


def _for_role(phase: Phase, role: str) -> Phase:
    def named(edges: Any) -> Any:
        return tuple(edge._replace(name=of_role(edge.name, role)) for edge in edges)

    if phase.module == _ENVIRONMENT:
        return Phase(_ENVIRONMENT, of_role(phase.method, role), named(phase.inputs), named(phase.outputs))
    return Phase(of_role(phase.module, role), phase.method, named(phase.inputs), named(phase.outputs))


def _make(name: str, module: ModuleMaker, binding: Binding, cohort: Cohort) -> Module:
    if binding.memory:
        binding = replace(binding, memory=cohort.origin and cohort.origin / binding.memory.name)
    made = module(cohort := cohort.with_agents_per_world(binding.agents_per_world), binding)
    overhear(made, name, binding.agent)
    if binding.traced:
        vars(made)[TESTIFY] = Witness(made, cohort, binding.traced)
    return made
