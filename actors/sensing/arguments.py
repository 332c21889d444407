"""States with arguments: binds their variables to a plan step's objects, or to the best of the objects in sight.

What it finds goes into further columns of the readings, so the cycle of sensing treats these states as any others.
"""

from functools import lru_cache

import numpy as np

from icarus.actors.messages import NO_STATE, Steps
from icarus.actors.sight import MAX_INSTANTIATIONS, Sight, best_of_each, load_kernels
from icarus.environments.messages import Percepts
from icarus.knowledge.agent import Agent
from icarus.knowledge.columns import Column
from icarus.knowledge.evaluation import Trial
from icarus.knowledge.logic import written
from icarus.knowledge.states import Parameters
from icarus.runtime.module import Array
from icarus.runtime.wire import sealed, unsealed

_step_of = lru_cache(1 << 14)(unsealed)


def standing_sensors(agent: Agent, *, arm: bool = True) -> Array:
    """Flags those that are read at every step, because facts, drives, instantiations or an arm depend on them."""
    nodes = [node for each in agent.arguments.parameters for node in each.contest or ()]
    nodes += [node for rule in (agent.planning.facts if agent.planning else ()) for node in (*rule.numbers, rule.test)]
    nodes += [node for source in (agent.motives.sources.values() if agent.motives else ()) for node in source.strength]
    if agent.limb:
        nodes += [node for state in agent.states for node in state.target]
        nodes += [*agent.limb.angles, *agent.limb.hand] * arm
    nodes += [rule.test for rule in (agent.planning.object_facts if agent.planning else ())]
    bits = agent.expressions.sensors_of(*nodes)
    return np.array([bits >> sensor & 1 for sensor in range(len(agent.sensors))], bool)


class Instantiation:
    def __init__(self, agent: Agent, agents: range) -> None:
        self._agent, self._agents, self._parameters = agent, agents, agent.arguments.parameters
        first = len(agent.sensors) + len(agent.beliefs)
        self._step_columns = slice(first, first + len(agent.step_beliefs))
        self._steps = np.array([sealed(())] * len(agents), object)
        self._operators, self._begun = np.full(len(agents), "", object), np.zeros(len(agents), bool)
        self._arguments = np.zeros((len(agents), len(agent.step_beliefs)), "U1")
        self._priorities = np.array([state.priority for state in agent.states])
        self._needs_sight = any(
            each.ranging or any(column.attribute for column in each.columns) for each in self._parameters
        )
        self._trials = {
            each.state: (
                Trial(agent.expressions, _ranging(each), tests=each.contest[:1]),
                Trial(agent.expressions, _ranging(each), numbers=each.contest[1:]),
            )
            for each in self._parameters
            if each.contest
        }
        if self._needs_sight or self._trials:
            load_kernels()

    def follow(self, steps: Steps, readings: Array) -> None:
        self._begun.fill(False)
        self._begun[list(steps.begun)] = True
        if rows := list(steps.rows):
            readings[rows, self._step_columns] = steps.numbers
            self._steps[rows] = steps.steps
            if self._parameters:
                self._take_words(rows, list(map(_step_of, steps.steps)))

    def doing(self, row: int) -> str:
        return f"the plan step {written(step)}" if (step := _step_of(self._steps[row])) else "no plan step"

    def bind(self, percepts: Percepts, readings: Array, states: Array) -> Array:
        """Fills the columns. Returns the agents that must choose their state afresh."""
        sight = Sight(percepts.objects if self._needs_sight else None, percepts.active, self._agent.known_objects)
        gates, everyone = self._agent.arguments.gates, np.arange(len(readings))
        readings[:, list(gates.values())] = 1
        best, winners = np.full(len(readings), -np.inf), np.full(len(readings), NO_STATE)
        for each in self._parameters:
            eligible = percepts.active & (self._operators == each.operator) if each.operator else percepts.active
            rows, readings[:, each.gate] = np.flatnonzero(eligible), eligible
            with self._agent.file.at("states", each.state):
                self._take_arguments(each, rows, sight, readings)
                if each.contest:
                    rows, priorities = self._contest(each, rows, sight, readings)
                    better = (priorities > best[rows]) | (winners[rows] == NO_STATE)
                    best[rows[better]], winners[rows[better]] = priorities[better], each.state
        if not self._trials:
            return self._begun & percepts.active
        for state, gate in gates.items():
            priority = self._priorities[state]
            beats_it = (priority > best) | ((priority == best) & (state < winners))
            readings[:, gate] *= winners == state if state in self._trials else beats_it
        closed = readings[everyone, np.array([*gates.values()])[states]] == 0
        return np.asarray((self._begun | (closed & (states != NO_STATE))) & percepts.active)

    def _take_words(self, rows: list[int], steps: list[tuple[str, ...]]) -> None:
        self._operators[rows] = [step[0] if step else "" for step in steps]
        if self._needs_sight:
            width = self._arguments.shape[1]
            words = np.array([(step[1:] + ("",) * width)[:width] for step in steps])
            self._arguments = self._arguments.astype(np.result_type(self._arguments, words), copy=False)
            self._arguments[rows] = words

    def _take_arguments(self, each: Parameters, rows: Array, sight: Sight, readings: Array) -> None:
        found: dict[int, tuple[Array, Array]] = {}
        for column in (column for column in each.columns if column.variable < each.taken and len(rows)):
            if column.attribute is None:
                readings[rows, column.place] = readings[rows, self._step_columns.start + 1 + column.variable]
                continue
            if column.variable not in found:
                names = self._arguments[rows, column.variable]
                found[column.variable] = sight.find(rows, names), names
            readings[rows, column.place] = values = sight.of_names(column, *found[column.variable])
            readings[rows[np.isnan(values)], each.gate] = 0

    def _contest(self, each: Parameters, rows: Array, sight: Sight, readings: Array) -> tuple[Array, Array]:
        """Binds the best instantiation for each agent that has one. Returns those agents, with its priority."""
        rows = rows[readings[rows, each.gate] > 0]
        sizes = sight.counts[rows] ** each.ranging
        if sizes.max(initial=0) > MAX_INSTANTIATIONS:
            cause = f"agent {self._agents[rows[sizes.argmax()]]} has over {MAX_INSTANTIATIONS:,} instantiations of it"
            raise self._agent.file.mistake(("states", each.state, "over"), cause)
        owners, objects = sight.tuples(rows, each.ranging)
        ranging = _ranging(each)
        values = [sight.of_places(column, objects[column.variable - each.taken]) for column in ranging]
        conditions, priority = self._trials[each.state]
        ways = np.flatnonzero(conditions.run(values, len(owners), readings, owners)[1][0])
        owners, values = owners[ways], [column[ways] for column in values]
        priorities = priority.run(values, len(ways), readings, owners)[0][0]
        for bound in values:
            priorities[bound != bound] = np.nan
        chosen = best_of_each(owners, priorities)
        chosen = chosen[~np.isnan(priorities[chosen])]
        for column, bound in zip(ranging, values, strict=True):
            readings[owners[chosen], column.place] = bound[chosen]
        return owners[chosen], priorities[chosen]


def _ranging(parameters: Parameters) -> list[Column]:
    return [column for column in parameters.columns if column.variable >= parameters.taken]
