"""States with arguments: binds their variables to a plan step's objects, or to the best of the objects in sight.

What it finds goes into further columns of the readings, so the cycle of sensing treats these states as any others.
"""

from functools import cached_property

import numpy as np

from icarus.actors.messages import NO_STATE, Steps
from icarus.environments.checker import check_objects
from icarus.environments.messages import Percepts
from icarus.environments.protocol import Objects
from icarus.knowledge.agent import Agent
from icarus.knowledge.evaluation import Evaluator
from icarus.knowledge.logic import Atom, written
from icarus.knowledge.states import Column, Parameters
from icarus.runtime.errors import did_you_mean
from icarus.runtime.module import Array

MAX_INSTANTIATIONS = 10_000
"""Of one state, for one agent."""
_CELLS_AT_ONCE = 1 << 20


def standing_sensors(agent: Agent) -> Array:
    """Flags those that are read at every step, because facts or the choice among instantiations depend on them."""
    nodes = [node for each in agent.arguments.parameters for node in each.contest or ()]
    nodes += [node for rule in (agent.planning.facts if agent.planning else ()) for node in (*rule.numbers, rule.test)]
    bits = agent.expressions.sensors_of(*nodes)
    return np.array([bits >> sensor & 1 for sensor in range(len(agent.sensors))], bool)


class Sight:
    """The whole objects of one step, agent by agent."""

    def __init__(self, objects: Objects | None, agents: int) -> None:
        if objects is not None:
            check_objects(objects, agents)
        owner = objects["owner"] if objects else np.zeros(0, int)
        rows = np.flatnonzero(objects["whole"] < 0) if objects else owner
        self._rows = rows[np.argsort(owner[rows], kind="stable")]
        self.attributes, self._owner = objects["attributes"] if objects else {}, owner[self._rows]
        self.counts = np.bincount(self._owner, minlength=agents)
        self.starts = np.cumsum(self.counts) - self.counts

    def values(self, column: Column, objects: Array) -> Array:
        """NaN where an object is -1, or lacks the attribute."""
        if column.attribute is None:
            return np.asarray(objects - self.starts[self._owner[objects]], float)
        if column.attribute not in self.attributes or not len(self._rows):
            return np.full(len(objects), np.nan if column.text is None else 0.0)
        values = self.attributes[column.attribute][self._rows[objects]]
        if column.text is not None:
            return np.asarray((objects >= 0) & (values.astype(str) == column.text), float)
        return np.where(objects >= 0, values, np.nan)

    @cached_property
    def by_name(self) -> dict[tuple[int, str], int]:
        names = self.attributes["name"][self._rows].astype(str).tolist() if "name" in self.attributes else []
        return {key: place for place, key in enumerate(zip(self._owner.tolist(), map(str.lower, names), strict=False))}


class Instantiation:
    def __init__(self, agent: Agent, agents: range) -> None:
        self._agent, self._agents, self._parameters = agent, agents, agent.arguments.parameters
        first = len(agent.sensors) + len(agent.beliefs)
        self._step_columns = slice(first, first + len(agent.step_beliefs))
        self._known = {name.lower(): attributes for name, attributes in agent.sections.objects.items()}
        self._steps: list[Atom] = [()] * len(agents)
        self._operators, self._begun = np.full(len(agents), "", object), np.zeros(len(agents), bool)
        self._priorities = np.array([state.priority for state in agent.states])
        self._needs_sight = any(
            each.ranging or any(column.attribute for column in each.columns) for each in self._parameters
        )
        self._rows = max(1, min(_CELLS_AT_ONCE // agent.expressions.column_count, 16 * len(agents)))
        self._trial = np.zeros((self._rows, agent.expressions.column_count))
        self._evaluators = {
            each.state: Evaluator(agent.expressions, self._rows, tests=each.contest[:1], numbers=each.contest[1:])
            for each in self._parameters
            if each.contest
        }

    def follow(self, steps: Steps, readings: Array) -> None:
        self._begun[:], width = steps.begun, len(self._agent.step_beliefs)
        if steps.steps:
            rows = [row for row, _, _ in steps.steps]
            readings[rows, self._step_columns] = [(numbers + [-1] * width)[:width] for _, _, numbers in steps.steps]
            self._operators[rows] = [step[0] if step else "" for _, step, _ in steps.steps]
            for row, step, _ in steps.steps:
                self._steps[row] = step

    def doing(self, row: int) -> str:
        return f"the plan step {written(self._steps[row])}" if self._steps[row] else "no plan step"

    def bind(self, percepts: Percepts, readings: Array, states: Array) -> Array:
        """Fills the columns. Returns the agents that must choose their state afresh."""
        sight = Sight(percepts.objects if self._needs_sight else None, len(readings))
        gates, everyone = self._agent.arguments.gates, np.arange(len(readings))
        readings[:, list(gates.values())] = 1
        best, winners = np.full(len(readings), -np.inf), np.full(len(readings), NO_STATE)
        for each in self._parameters:
            eligible = percepts.active & (self._operators == each.operator) if each.operator else percepts.active
            rows, readings[:, each.gate] = np.flatnonzero(eligible), eligible
            self._take_arguments(each, rows, sight, readings)
            if each.contest:
                rows, priorities = self._contest(each, rows, sight, readings)
                better = (priorities > best[rows]) | (winners[rows] == NO_STATE)
                best[rows[better]], winners[rows[better]] = priorities[better], each.state
        if not self._evaluators:
            return self._begun & percepts.active
        for state, gate in gates.items():
            priority = self._priorities[state]
            beats_it = (priority > best) | ((priority == best) & (state < winners))
            readings[:, gate] *= winners == state if state in self._evaluators else beats_it
        closed = readings[everyone, np.array([*gates.values()])[states]] == 0
        return np.asarray((self._begun | (closed & (states != NO_STATE))) & percepts.active)

    def _take_arguments(self, each: Parameters, rows: Array, sight: Sight, readings: Array) -> None:
        for column in (column for column in each.columns if column.variable < each.taken):
            if column.attribute is None:
                readings[rows, column.place] = readings[rows, self._step_columns.start + 1 + column.variable]
                continue
            names = [self._steps[row][1 + column.variable] for row in rows.tolist()]
            seen = np.array([sight.by_name.get(key, -1) for key in zip(rows.tolist(), names, strict=True)], int)
            known = [self._known.get(name, {}).get(column.attribute, np.nan) for name in names]
            values = self._values(each, column, sight, seen)
            readings[rows, column.place] = values = np.where(np.isnan(values), known, values)
            if np.isnan(values).any() and not self._is_in_sight(column, sight):
                raise self._lacking(each, column, names[int(np.isnan(values).argmax())], sight)
            readings[rows[np.isnan(values)], each.gate] = 0

    def _contest(self, each: Parameters, rows: Array, sight: Sight, readings: Array) -> tuple[Array, Array]:
        """Binds the best instantiation for each agent that has one. Returns those agents, with its priority."""
        rows = rows[readings[rows, each.gate] > 0]
        sizes = sight.counts[rows] ** each.ranging
        if sizes.max(initial=0) > MAX_INSTANTIATIONS:
            cause = f"agent {self._agents[rows[sizes.argmax()]]} has over {MAX_INSTANTIATIONS:,} instantiations of it"
            raise self._agent.file.mistake(("states", each.state, "over"), cause)
        owners = rows.repeat(sizes)
        numbers, counts = np.arange(len(owners)) - (np.cumsum(sizes) - sizes).repeat(sizes), sight.counts[owners]
        objects = [sight.starts[owners] + numbers // counts**power % counts for power in reversed(range(each.ranging))]
        ranging = [column for column in each.columns if column.variable >= each.taken]
        values = [self._values(each, column, sight, objects[column.variable - each.taken]) for column in ranging]
        bound, indices = np.reshape(values, (len(ranging), len(owners))).T, [column.place for column in ranging]
        priorities = self._try(each.state, readings, owners, indices, bound)
        priorities[np.isnan(bound).any(axis=1)] = np.nan
        for place, one in enumerate(objects):
            for other in objects[:place]:
                priorities[one == other] = np.nan
        order = np.lexsort((-priorities, owners))
        order = order[~np.isnan(priorities[order])]
        chosen = order[np.unique(owners[order], return_index=True)[1]]
        readings[np.ix_(owners[chosen], np.array(indices, int))] = bound[chosen]
        return owners[chosen], priorities[chosen]

    def _try(self, state: int, readings: Array, owners: Array, indices: list[int], bound: Array) -> Array:
        """The priority of each instantiation, or NaN if its conditions fail."""
        evaluator, priorities = self._evaluators[state], np.zeros(len(owners))
        for start in range(0, len(owners), self._rows):
            some = slice(start, start + self._rows)
            count = len(owners[some])
            self._trial[:count] = readings[owners[some]]
            self._trial[:count, indices] = bound[some]
            evaluator.evaluate(self._trial)
            priorities[some] = np.where(evaluator.tests[0, :count], evaluator.numbers[0, :count], np.nan)
        return priorities

    def _values(self, each: Parameters, column: Column, sight: Sight, objects: Array) -> Array:
        shown = sight.attributes.get(column.attribute or "")
        if shown is not None and len(shown) and (shown.dtype.kind == "U") == (column.text is None):
            kind = (
                "a number, not text" if column.text else "text, and so can only be tested as in x.name == 'some text'"
            )
            cause = f"the attribute {column.attribute!r} is {kind}"
            raise self._agent.file.mistake(("states", each.state), cause)
        # An attribute may be yet to appear, so only a near miss is taken for a slip.
        is_absent = column.variable >= each.taken and not self._is_in_sight(column, sight)
        if is_absent and "did you mean" in did_you_mean(str(column.attribute), sight.attributes):
            raise self._lacking(each, column, "any object", sight)
        return sight.values(column, objects)

    def _is_in_sight(self, column: Column, sight: Sight) -> bool:
        return column.attribute is None or column.attribute in sight.attributes

    def _lacking(self, each: Parameters, column: Column, name: str, sight: Sight) -> Exception:
        hint = did_you_mean(str(column.attribute), {*sight.attributes, *self._known.get(name, ())})
        cause = f"neither the environment nor [objects] gives {name} the attribute {column.attribute!r}{hint}"
        return self._agent.file.mistake(("states", each.state), cause)
