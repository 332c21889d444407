"""Learning about state conditions, and timing the checks on the conditions and effects of the active state."""

from typing import NamedTuple

import numpy as np

from icarus.actors.sensing.state_table import StateTable
from icarus.knowledge.agent import Agent
from icarus.runtime.kernels import inlined
from icarus.runtime.module import Array

_PRIOR_CHECKS = 5.0
"""The paper's K_I. With the default prior of 0.4, H_I is 2."""
_HELD, _CHECKED = 0, 1


class Conditions(NamedTuple):
    counts: Array
    """H + H_I and K + K_I for each agent and literal, but for those in `Watch`. No rows if the learner is off."""
    prior: Array
    threshold: float
    increment: float
    """Of a count, at a check: 0 if it does not learn."""
    scratch: Array


class Watch(NamedTuple):
    """The literals of each agent's active state, in slots. Agents are the last axis, so that loops vectorise."""

    test: Array
    sensors: Array
    held: Array
    checked: Array
    still_holds: Array
    """The paper's F: the chance that the literal has held since it was last checked."""


def priors(agent: Agent) -> Array:
    """H_I and K_I for each literal, and for a last one that is always true."""
    chances = [literal.holds for state in agent.states for literal in state.conditions + state.effects]
    return np.array([(chance * _PRIOR_CHECKS, _PRIOR_CHECKS) for chance in [*chances, 1.0]])


def new_conditions(agent: Agent, agents: int, learners: int) -> Conditions:
    prior = priors(agent)
    sensing, counts = agent.sections.sensing, np.tile(prior[:-1], (learners, 1, 1))
    increment = float(learners > 0 and sensing.learn)
    return Conditions(counts, prior, sensing.condition_threshold, increment, np.zeros((2, agents), bool))


def new_watch(table: StateTable, agents: int) -> Watch:
    shape = (int(np.diff(table.first_literal).max()), agents)
    sensors = np.zeros((shape[0], len(table.all_sensors), agents), np.uint64)
    return Watch(np.zeros(shape, np.uint32), sensors, np.ones(shape), np.ones(shape), np.ones(shape))


@inlined
def start_watching(conditions: Conditions, watch: Watch, table: StateTable, agent: int, state: int) -> None:
    for slot in range(len(watch.test)):
        literal = table.first_literal[state] + slot
        spare = literal >= table.first_literal[state + 1]
        if spare:
            literal = len(table.literal_test) - 1
        counts = conditions.prior[literal] if spare or not len(conditions.counts) else conditions.counts[agent, literal]
        watch.held[slot, agent], watch.checked[slot, agent] = counts[_HELD], counts[_CHECKED]
        watch.test[slot, agent] = table.literal_test[literal]
        watch.still_holds[slot, agent] = 1.0
        for word in range(len(table.all_sensors)):
            watch.sensors[slot, word, agent] = table.literal_sensors[literal, word]


@inlined
def stop_watching(conditions: Conditions, watch: Watch, table: StateTable, agent: int, state: int) -> None:
    if len(conditions.counts):
        first = table.first_literal[state]
        for slot in range(table.first_literal[state + 1] - first):
            conditions.counts[agent, first + slot, _HELD] = watch.held[slot, agent]
            conditions.counts[agent, first + slot, _CHECKED] = watch.checked[slot, agent]


@inlined
def want_due_literals(conditions: Conditions, watch: Watch, agents: range, watching: Array, wanted: Array) -> None:
    """A literal is due when F = S^T has dropped below the threshold, where S = (H + H_I) / (K + K_I)."""
    for slot in range(len(watch.test)):
        still_holds, held, checked = watch.still_holds[slot], watch.held[slot], watch.checked[slot]
        for agent in agents:
            chance = held[agent] / checked[agent]
            still_holds[agent] *= chance if watching[agent] else 1.0
        for word in range(len(wanted)):
            sensors, into = watch.sensors[slot, word], wanted[word]
            for agent in agents:
                into[agent] |= sensors[agent] * np.uint64(watching[agent] & (still_holds[agent] < conditions.threshold))


@inlined
def check_literals(
    conditions: Conditions, watch: Watch, agents: range, watching: Array, wanted: Array, tests: Array, broken: Array
) -> None:
    """Checks every literal whose sensors have been read, due or not. Leaves in `broken` whether one failed."""
    known, holds = conditions.scratch[0], conditions.scratch[1]
    increment = conditions.increment
    for agent in agents:
        broken[agent] = False
    for slot in range(len(watch.test)):
        test = watch.test[slot]
        for agent in agents:
            holds[agent] = tests[test[agent], agent]
        for agent in agents:
            known[agent] = watching[agent]
        for word in range(len(wanted)):
            sensors, read = watch.sensors[slot, word], wanted[word]
            for agent in agents:
                known[agent] &= sensors[agent] & ~read[agent] == 0
        for agent in agents:
            broken[agent] |= known[agent] & ~holds[agent]
        still_holds, held, checked = watch.still_holds[slot], watch.held[slot], watch.checked[slot]
        for agent in agents:
            held[agent] += increment * (known[agent] & holds[agent])
            checked[agent] += increment * known[agent]
            # A choice here would become a masked store, which is slow.
            still_holds[agent] = still_holds[agent] * (1.0 - known[agent]) + known[agent]
