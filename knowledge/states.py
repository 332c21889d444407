"""An agent's durative states, with their expressions parsed."""

import keyword
import math
from typing import NamedTuple

from icarus.knowledge.agent_file import AgentFile, Key
from icarus.knowledge.columns import Column, ObjectVariables
from icarus.knowledge.expressions import Expressions
from icarus.knowledge.logic import Domain
from icarus.knowledge.schema import AgentSections, LiteralSection, StateSection
from icarus.runtime.errors import UsageError, did_you_mean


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
    target: tuple[int, ...]
    """Where it takes the hand, if anywhere."""
    skill: str | None


class Parameters(NamedTuple):
    """Of a state that has variables or a computed priority."""

    state: int
    operator: str | None
    variables: list[str]
    taken: int
    """How many of its variables are the plan step's arguments."""
    ranging: int
    """How many more range over the objects in sight."""
    columns: list[Column]
    gate: int
    """The column that says whether it may be entered."""
    contest: tuple[int, int] | None
    """If it has to be tried for each instantiation, the expressions for its conditions and its priority."""


class Arguments(NamedTuple):
    parameters: list[Parameters]
    gates: dict[int, int]
    """Where states are tried for each instantiation, every state has a gate, which the best of those can close."""


class StateReader:
    def __init__(
        self, file: AgentFile, sections: AgentSections, expressions: Expressions, domain: Domain | None
    ) -> None:
        self._file, self._sections, self._expressions = file, sections, expressions
        self._domain, self.arguments = domain, Arguments([], {})
        self._is_contested = any(map(_contests, sections.states))
        self._indices: dict[str, int] = {}
        for index, state in enumerate(sections.states):
            if self._indices.setdefault(state.name, index) != index:
                raise file.mistake(("states", index, "name"), "an earlier state has the same name")
        self.idle = self._action(sections.motor.idle, "motor", "idle")

    def state(self, index: int) -> State:
        section, place, expressions = self._sections.states[index], ("states", index), self._expressions
        with self._file.at(*place, "step"):
            operator, taken = self._step(section.step)
        names = taken + section.over
        if len(set(names)) < len(names):
            raise self._file.mistake(place, "two of its variables have one name")
        variables = ObjectVariables(expressions, names)
        with self._file.at(*place), variables.in_scope():
            state = self._plain(index, section)
            priority = self._parse(section.priority, *place, "priority")
        if not (operator or self._is_contested):
            return state
        gate, contest = expressions.new_column(), (state.match, priority) if _contests(section) else None
        self.arguments.gates[index] = expressions.nodes[gate].value
        if operator or contest:
            counts = len(taken), len(section.over)
            parameters = Parameters(
                index, operator, names, *counts, variables.columns, self.arguments.gates[index], contest
            )
            self.arguments.parameters.append(parameters)
        return state._replace(match=gate if contest else expressions.all_of([gate, state.match]))

    def _plain(self, index: int, section: StateSection) -> State:
        place = ("states", index)
        action = self._action(section.action, *place, "action") or self.idle
        if action is None:
            raise self._file.mistake(place, "needs an action, or else the file needs `idle` under [motor]")
        conditions = self._literals(section.when, *place, "when")
        with self._file.at(*place, "when"):
            match = self._expressions.all_of([literal.test for literal in conditions])
        with self._file.at(*place, "successors"):
            names = section.successors
            if names is not None and self._is_contested:
                raise UsageError("cannot be given where any state has `over` or a computed priority")
            successors = None if names is None else tuple(sorted({self._successor(name, index) for name in names}))
        effects = self._literals(section.effects, *place, "effects")
        if not isinstance(section.priority, str) and not math.isfinite(section.priority):
            raise self._file.mistake((*place, "priority"), "should be a finite number")
        # The gates let only the best contestant match, and of the others only those that beat it.
        priority = -math.inf if _contests(section) else float(section.priority)
        target = tuple(self._parse(each, *place, "target", order) for order, each in enumerate(section.target or ()))
        mean, sd = section.duration.mean, section.duration.sd
        return State(
            section.name, conditions, effects, match, action, priority, mean, sd, successors, target, section.skill
        )

    def _step(self, pattern: str | None) -> tuple[str | None, list[str]]:
        """The operator, and the names given to its arguments."""
        if pattern is None:
            return None, []
        if self._domain is None:
            raise UsageError("needs a [planning] section")
        operator, *variables = pattern.strip().strip("()").split() or [""]
        operators, names = self._domain.operators, [variable.removeprefix("?") for variable in variables]
        if operator.lower() not in operators:
            raise UsageError(f"the domain has no action {operator!r}{did_you_mean(operator, operators)}")
        if len(names) not in (0, count := len(operators[operator.lower()].parameters)):
            raise UsageError(f"{operator!r} has {count} parameters; name all of them, or none")
        for name in names:
            if not name.isidentifier() or keyword.iskeyword(name):
                raise UsageError(f"an expression could not use {name!r}: take letters, digits and _, and no keyword")
        return operator.lower(), names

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


def _contests(section: StateSection) -> bool:
    return bool(section.over) or isinstance(section.priority, str)
