"""Turns an agent into modules, and the phases of its tick."""

import inspect
from collections.abc import Callable
from functools import partial
from itertools import compress

from icarus.actors.messages import (
    Advice,
    Answers,
    Beliefs,
    Briefing,
    Counts,
    Edition,
    Feelings,
    Intentions,
    Lessons,
    News,
    Plans,
    Requests,
    Setbacks,
    Sighting,
    Situation,
    Steps,
    Things,
    Trace,
)
from icarus.actors.motor.actions import tabulate
from icarus.actors.motor.module import Motor
from icarus.actors.sensing.arguments import standing_sensors
from icarus.actors.sensing.cycle import ROUNDS
from icarus.actors.sensing.experience import Experience
from icarus.actors.sensing.module import Sensing
from icarus.environments.binding import Binding
from icarus.environments.messages import Actions, Feedback, Percepts, Readings, Reads
from icarus.knowledge.agent import Agent, import_callable
from icarus.runtime.graph import Edge, Phase, Table
from icarus.runtime.module import Cohort, Module

ModuleMaker = Callable[[Cohort, Binding], Module]

_NEWS, _VERDICTS = Edge("news", News, loose=True), Edge("verdicts", Setbacks, loose=True)


def wire(binding: Binding) -> tuple[tuple[Phase, ...], dict[str, ModuleMaker]]:
    """All modules but the environment. Those that the agent does not use are neither imported nor started."""
    sections, sensing_keys = binding.agent.sections, Experience(binding.agent).keys
    _check_budget(binding.agent)
    tabulate(binding.agent, binding.actions)  # finds a bad action before anything starts
    shared = sections.memory.scope == "shared"
    phases = _phases(binding, shared and bool(sensing_keys))
    modules: dict[str, type[Module]] = {"sensing": Sensing}
    if sections.recognition:
        from icarus.actors.recognition.module import Recognition
        from icarus.actors.recognition.outcomes import parse_outcomes
        from icarus.actors.recognition.tracking import Tracking

        parse_outcomes(binding)
        modules["recognition"] = Tracking if sections.recognition.track else Recognition
    if sections.places:
        from icarus.actors.recognition.exits import parse_taken
        from icarus.actors.recognition.places import Locating

        parse_taken(binding)
        modules["recognition"] = Locating
    if binding.agent.motives:
        from icarus.actors.goals.module import Goals

        modules["goals"] = Goals
    if binding.agent.motives and binding.agent.motives.meta:
        from icarus.actors.meta.module import Meta

        modules["meta"] = Meta
    if binding.agent.planning:
        from icarus.actors.planning.module import Planning

        modules["planning"] = Planning
    modules["motor"] = Motor
    makers: dict[str, ModuleMaker] = {name: _replacement(binding, name, phases) or own for name, own in modules.items()}
    if any(phase.module == "memory" for phase in phases):
        from icarus.actors.memory.module import Shard

        makers["memory"] = partial(Shard, sensing_keys=sensing_keys)
    return phases, makers


def _check_budget(agent: Agent) -> None:
    budget, standing = agent.sections.sensing.budget, standing_sensors(agent)
    if budget and budget < (least := standing.sum() + (not standing.all())):
        names = ", ".join(compress(agent.sensors, standing))
        raise agent.file.mistake(("sensing", "budget"), f"should be at least {least}, since every step needs {names}")


def _phases(binding: Binding, shares_sensing: bool) -> tuple[Phase, ...]:
    """The world steps after all that decides its step, so a checkpoint between ticks finds no message in flight."""
    agent, situation = binding.agent, Edge("situation", Situation)
    reads, actions = Edge("reads", Reads), Edge("actions", Actions)
    shares_places = bool(agent.geography) and agent.sections.memory.scope == "shared"
    needs: dict[Callable[[Edge, Edge], list[Phase]], object] = {
        partial(_recognising, shares_places): agent.sections.recognition,
        _glancing: binding.read_on_request and standing_sensors(agent).any(),
        partial(_choosing if agent.motives else _planning, binding): agent.planning,
    }
    # Sensing hands the percepts on to itself through each of these.
    percepts = Edge("percepts", Percepts, loose=True)
    phases = [Phase("environment", "observe", (), (percepts,))]
    for number, stage in enumerate(stage for stage, needed in needs.items() if needed):
        phases += stage(percepts, percepts := Edge(f"held-{number}", Percepts))
    return (
        *phases,
        *_sensing(percepts, (situation, reads), binding),
        Phase("motor", "act", (situation,), (actions,)),
        Phase("environment", "act", (actions, reads), (Table("episodes"),)),
        *(_feeling() if agent.limb else ()),
        *(_crediting() if agent.sections.sensing.learn_priorities else ()),
        *(_reviewing(agent.motives.meta is not None) if agent.motives else ()),
        *(_learning() if agent.sections.recognition else ()),
        *(_sharing_places() if shares_places else ()),
        *(_sharing_statistics() if shares_sensing else ()),
        *(_sharing_cases() if agent.planning and agent.sections.memory.scope == "shared" else ()),
    )


def _glancing(percepts: Edge, held: Edge) -> list[Phase]:
    request, readings = Edge("glance", Reads), Edge("glimpse", Readings)
    return [
        Phase("sensing", "glance", (percepts,), (request, held)),
        Phase("environment", "read", (request,), (readings,)),
        Phase("sensing", "note", (readings,)),
    ]


def _planning(binding: Binding, percepts: Edge, held: Edge) -> list[Phase]:
    return [
        Phase("sensing", "report", (percepts,), (_NEWS, held)),
        Phase("motor", "monitor", (_NEWS,)),
        *_answering(binding),
    ]


def _choosing(binding: Binding, percepts: Edge, held: Edge) -> list[Phase]:
    briefing, setbacks = Edge("briefing", Briefing, loose=True), Edge("setbacks", Setbacks, loose=True)
    intentions = Edge("intentions", Intentions, loose=True)
    return [
        Phase("sensing", "brief", (percepts,), (briefing, _NEWS, held)),
        Phase("goals", "note", (briefing,), (Table("anomalies"),)),
        Phase("motor", "watch", (_NEWS,), (setbacks,)),
        Phase("goals", "choose", (setbacks,), (intentions,)),
        Phase("motor", "intend", (intentions,)),
        *_answering(binding),
        Phase("motor", "relay", (), (_VERDICTS,)),
    ]


def _answering(binding: Binding) -> list[Phase]:
    lag, aside, steps = binding.agent.sections.time.lag, binding.plans_aside, Edge("steps", Steps, loose=True)
    requests = Edge("requests", Requests, loose=True, aside=aside)
    plans = Edge("plans", Plans, loose=True, lag=lag, aside=aside)
    asking = [Phase("motor", "ask", (), (requests,)), Phase("planning", "think", (requests,), (plans,))]
    receiving = Phase("motor", "receive", (plans,))
    return [
        *([receiving, *asking] if aside else [*asking, receiving]),
        Phase("motor", "pick", (), (steps,)),
        Phase("sensing", "follow", (steps,)),
    ]


def _feeling() -> list[Phase]:
    feelings = Edge("feelings", Feelings)
    return [Phase("motor", "feel", (), (feelings,)), Phase("sensing", "feel", (feelings,))]


def _crediting() -> list[Phase]:
    rewards = Edge("rewards", Feedback)
    return [Phase("environment", "feed_back", (), (rewards,)), Phase("sensing", "credit", (rewards,))]


def _reviewing(has_meta_level: bool) -> list[Phase]:
    trace, advice = Edge("trace", Trace, loose=True), Edge("advice", Advice, loose=True)
    reflecting = [
        Phase("goals", "trace", (), (trace,)),
        Phase("meta", "reflect", (trace,), (advice,)),
        Phase("goals", "heed", (advice,)),
    ]
    return [
        Phase("goals", "review", (_VERDICTS,)),
        *reflecting * has_meta_level,
        Phase("goals", "record", (), (Table("goals"),)),
    ]


def _sharing_cases() -> list[Phase]:
    lessons, edition = Edge("cases", Lessons, gathered=True), Edge("edition", Edition, gathered=True)
    return [
        Phase("planning", "teach", (), (lessons,)),
        Phase("memory", "study", (lessons,), (edition,)),
        Phase("planning", "adopt", (edition,)),
    ]


def _sensing(percepts: Edge, outputs: tuple[Edge, ...], binding: Binding) -> list[Phase]:
    if not binding.read_on_request:
        return [Phase("sensing", "sense", (percepts,), outputs)]
    phases, latest = [], percepts
    for number in range(1 if binding.agent.sections.sensing.policy == "predictive" else ROUNDS):
        request, readings = Edge(f"request-{number}", Reads), Edge(f"readings-{number}", Readings)
        phases.append(Phase("sensing", "ask" if number else "begin", (latest,), (request,)))
        phases.append(Phase("environment", "read", (request,), (readings,)))
        latest = readings
    return [*phases, Phase("sensing", "conclude", (latest,), outputs)]


def _sharing_places() -> list[Phase]:
    visits = Edge("visits", Lessons, gathered=True)
    return [Phase("recognition", "teach", (), (visits,)), Phase("memory", "survey", (visits,))]


def _recognising(shares_places: bool, percepts: Edge, held: Edge) -> list[Phase]:
    sighting, beliefs = Edge("sighting", Sighting), Edge("beliefs", Beliefs, loose=True)
    questions, answers = Edge("questions", Things, gathered=True), Edge("answers", Answers, gathered=True)
    chart = Edge("chart", Edition, gathered=True)
    return [
        Phase("sensing", "hold", (percepts,), (sighting, unbelieved := Edge("unbelieved", Percepts))),
        Phase("recognition", "look", (sighting,), (questions,)),
        Phase("memory", "answer", (questions,), (answers,)),
        *[Phase("memory", "publish", (), (chart,)), Phase("recognition", "adopt", (chart,))] * shares_places,
        Phase("recognition", "conclude", (answers,), (beliefs,)),
        Phase("sensing", "believe", (beliefs, unbelieved), (held,)),
    ]


def _learning() -> list[Phase]:
    feedback, lessons = Edge("feedback", Feedback), Edge("lessons", Things, gathered=True)
    return [
        Phase("environment", "feed_back", (), (feedback,)),
        Phase("recognition", "learn", (feedback,), (lessons,)),
        Phase("memory", "store", (lessons,)),
    ]


def _sharing_statistics() -> list[Phase]:
    counts, totals = Edge("counts", Counts, gathered=True), Edge("totals", Counts, gathered=True)
    return [
        Phase("sensing", "share", (), (counts,)),
        Phase("memory", "add_up", (counts,), (totals,)),
        Phase("sensing", "adopt", (totals,)),
    ]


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
