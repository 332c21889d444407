"""An agent file with every name resolved and every expression parsed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from icarus.knowledge.agent_file import AgentFile, Key
from icarus.knowledge.expressions import Expressions
from icarus.knowledge.schema import AgentSections, BeliefSection, LiteralSection, RecognitionSection
from icarus.runtime.errors import UsageError, did_you_mean
from icarus.runtime.user_code import import_object

STANDING_BELIEFS = ("objects", "focus", "category", "familiar")
"""What recognition always says, ahead of the beliefs that the file declares."""


class Literal(NamedTuple):
    test: int
    holds: float
    """The prior probability that it stays true from one step to the next."""


class Action(NamedTuple):
    parts: tuple[int, ...]
    place: tuple[Key, ...]


class State(NamedTuple):
    """A durative state."""

    name: str
    conditions: tuple[Literal, ...]
    effects: tuple[Literal, ...]
    match: int
    """The expression that is true when all the conditions are."""
    action: Action
    priority: float
    mean_duration: float
    sd_duration: float
    successors: tuple[int, ...] | None
    """None if the file declares none, so that any state may follow."""


@dataclass(frozen=True)
class Agent:
    file: AgentFile
    sections: AgentSections
    expressions: Expressions
    states: tuple[State, ...]
    idle: Action | None

    @property
    def sensors(self) -> list[str]:
        return list(self.sections.sensors)

    @property
    def beliefs(self) -> list[str]:
        return _belief_names(self.sections)

    @property
    def replaces_modules(self) -> bool:
        return any(self.sections.modules.model_dump().values())


def resolve(file: AgentFile) -> Agent:
    sections = file.sections()
    functions = {name: import_callable(file, path, "functions", name) for name, path in sections.functions.items()}
    _check_recognition(file, sections)
    names_are = f"a sensor{', a belief' * bool(sections.recognition)} or an earlier definition"
    expressions = Expressions(list(sections.sensors), functions, _belief_names(sections), names_are)
    for name, source in sections.definitions.items():
        with file.at("definitions", name):
            expressions.define(name, source)
    reader = _StateReader(file, sections, expressions)
    return Agent(file, sections, expressions, tuple(map(reader.state, range(len(sections.states)))), reader.idle)


def _belief_names(sections: AgentSections) -> list[str]:
    return [*STANDING_BELIEFS, *sections.recognition.beliefs] if sections.recognition else []


def _check_recognition(file: AgentFile, sections: AgentSections) -> None:
    recognition = sections.recognition
    if recognition is None:
        if sections.modules.recognition:
            raise file.mistake(("modules", "recognition"), "needs a [recognition] section, to name its beliefs")
        return
    for place, names in ((("sensors",), sections.sensors), (("recognition", "beliefs"), recognition.beliefs)):
        for name in names:
            if name in STANDING_BELIEFS:
                raise file.mistake((*place, name), "recognition gives every agent a belief of this name; take another")
    for name in recognition.beliefs:
        if name in sections.sensors:
            raise file.mistake(("recognition", "beliefs", name), "a sensor has the same name")
    for name, belief in recognition.beliefs.items():
        if cause := _misfit(belief, recognition):
            raise file.mistake(("recognition", "beliefs", name), cause)
    if recognition.focus is not None and recognition.focus not in recognition.beliefs:
        cause = f"there is no belief {recognition.focus!r}{did_you_mean(recognition.focus, recognition.beliefs)}"
        raise file.mistake(("recognition", "focus"), cause)
    if recognition.attention and not recognition.beliefs:
        raise file.mistake(("recognition", "attention"), "needs beliefs, since it reads until it is sure of them")


def _misfit(belief: BeliefSection, recognition: RecognitionSection) -> str | None:
    """Objects or a saved memory may teach what no outcome does, so only a near miss is taken for a slip."""
    values = [outcome.value for outcome in recognition.outcomes if outcome.attribute == belief.attribute]
    if values and all((value is None) != (belief.value is None) for value in values):
        return "needs a value, since its outcomes have one" if belief.value is None else "its outcomes are amounts"
    unasked = {each.attribute for each in recognition.outcomes} - {
        each.attribute for each in recognition.beliefs.values()
    }
    word, known = (str(belief.value), set(map(str, values))) if values else (belief.attribute, unasked)
    if word not in known and "did you mean" in (hint := did_you_mean(word, known)):
        return f"no outcome teaches {word!r}{hint}"
    return None


def import_callable(file: AgentFile, reference: str, *place: Key) -> Callable[..., Any]:
    with file.at(*place):
        found: object = import_object(reference, file.folder)
        if not callable(found):
            raise UsageError(f"{reference!r} is not a function or a class")
        return found


class _StateReader:
    def __init__(self, file: AgentFile, sections: AgentSections, expressions: Expressions) -> None:
        self._file, self._sections, self._expressions = file, sections, expressions
        self._indices: dict[str, int] = {}
        for index, state in enumerate(sections.states):
            if self._indices.setdefault(state.name, index) != index:
                raise file.mistake(("states", index, "name"), "an earlier state has the same name")
        self.idle = self._action(sections.motor.idle, "motor", "idle")

    def state(self, index: int) -> State:
        section, place = self._sections.states[index], ("states", index)
        action = self._action(section.action, *place, "action") or self.idle
        if action is None:
            raise self._file.mistake(place, "needs an action, or else the file needs `idle` under [motor]")
        conditions = self._literals(section.when, *place, "when")
        with self._file.at(*place, "when"):
            match = self._expressions.all_of([literal.test for literal in conditions])
        with self._file.at(*place, "successors"):
            names = section.successors
            successors = None if names is None else tuple(sorted({self._successor(name, index) for name in names}))
        effects = self._literals(section.effects, *place, "effects")
        mean, sd = section.duration.mean, section.duration.sd
        return State(section.name, conditions, effects, match, action, section.priority, mean, sd, successors)

    def _parse(self, source: str | float, *place: Key) -> int:
        with self._file.at(*place):
            return self._expressions.parse(source)

    def _action(self, sources: list[str | float] | None, *place: Key) -> Action | None:
        if sources is None:
            return None
        return Action(tuple(self._parse(source, *place, order) for order, source in enumerate(sources)), place)

    def _literals(self, sections: list[LiteralSection], *place: Key) -> tuple[Literal, ...]:
        return tuple(Literal(self._parse(each.test, *place, order), each.holds) for order, each in enumerate(sections))

    def _successor(self, name: str, predecessor: int) -> int:
        if name not in self._indices:
            raise UsageError(f"there is no state {name!r}{did_you_mean(name, self._indices)}")
        if self._indices[name] == predecessor:
            raise UsageError("a state cannot follow itself; it lasts while its conditions hold")
        return self._indices[name]
