"""Turns an agent into modules, and the phases of its tick."""

import inspect
from collections.abc import Callable
from functools import partial

from icarus.actors.messages import Situation
from icarus.actors.motor.actions import tabulate
from icarus.actors.motor.module import Motor
from icarus.actors.sensing.cycle import ROUNDS
from icarus.actors.sensing.module import Sensing
from icarus.environments.binding import Binding
from icarus.environments.messages import Actions, Percepts, Readings, Reads
from icarus.environments.module import EnvironmentModule
from icarus.knowledge.agent import import_callable
from icarus.runtime.graph import Edge, Phase, Table, check_wiring
from icarus.runtime.module import Cohort, Module

Factory = Callable[[Cohort], Module]


def wire(binding: Binding, episodes: int | None) -> tuple[tuple[Phase, ...], dict[str, Factory]]:
    tabulate(binding.agent, binding.actions)  # finds a bad action before anything starts
    phases = _phases(binding.read_on_request)
    check_wiring(phases)
    factories: dict[str, Factory] = {"environment": partial(EnvironmentModule, binding=binding, episodes=episodes)}
    for name, built_in in (("sensing", Sensing), ("motor", Motor)):
        factories[name] = partial(_make, _replacement(binding, name, phases) or built_in, binding)
    return phases, factories


def _phases(read_on_request: bool) -> tuple[Phase, ...]:
    """The world steps last, so that a checkpoint between two ticks finds no message in flight."""
    percepts, situation = Edge("percepts", Percepts), Edge("situation", Situation)
    reads, actions = Edge("reads", Reads), Edge("actions", Actions)
    sensing = [Phase("sensing", "sense", (percepts,), (situation, reads))]
    if read_on_request:
        sensing, latest = [], percepts
        for number in range(ROUNDS):
            request, readings = Edge(f"request-{number}", Reads), Edge(f"readings-{number}", Readings)
            sensing.append(Phase("sensing", "ask" if number else "begin", (latest,), (request,)))
            sensing.append(Phase("environment", "read", (request,), (readings,)))
            latest = readings
        sensing.append(Phase("sensing", "conclude", (latest,), (situation, reads)))
    return (
        Phase("environment", "observe", (), (percepts,)),
        *sensing,
        Phase("motor", "act", (situation,), (actions,)),
        Phase("environment", "act", (actions, reads), (Table("episodes"),)),
    )


def _replacement(binding: Binding, name: str, phases: tuple[Phase, ...]) -> type[Module] | None:
    """The user's class for this module, held against the contract."""
    file, place = binding.agent.file, ("modules", name)
    reference = getattr(binding.agent.sections.modules, name)
    if reference is None:
        return None
    found = import_callable(file, reference, *place)
    if not (isinstance(found, type) and issubclass(found, Module)):
        raise file.mistake(place, f"{reference!r} must be a class that derives from icarus.Module")
    calls = {"__init__": ["cohort", "binding"]}
    calls |= {
        phase.method: [edge.message.__name__ for edge in phase.inputs] for phase in phases if phase.module == name
    }
    for method, arguments in calls.items():
        if not _accepts(getattr(found, method, None), 1 + len(arguments)):
            raise file.mistake(place, f"{reference!r} must have the method {method}({', '.join(arguments)})")
    return found


def _accepts(function: object, arguments: int) -> bool:
    if not inspect.isfunction(function):
        return False
    try:
        inspect.signature(function).bind(*range(arguments))
    except TypeError:
        return False
    return True


def _make(module: Callable[[Cohort, Binding], Module], binding: Binding, cohort: Cohort) -> Module:
    return module(cohort, binding)
