"""The durative states of an agent as arrays. A set of sensors is a row of 64-bit words, a bit for each sensor."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from icarus.knowledge.agent import Agent
from icarus.runtime.kernels import inlined, unsigned
from icarus.runtime.module import Array


class StateTable(NamedTuple):
    first_literal: Array
    """State `s` has the literals from `first_literal[s]` up to `first_literal[s + 1]`: conditions, then effects."""
    literal_test: Array
    """Where a literal is among the tests. Test `s` is whether all conditions of state `s` hold."""
    literal_sensors: Array
    """These two end with one more literal, which is always true and needs no sensor."""
    condition_sensors: Array
    action_sensors: Array
    actions_need_sensors: bool
    all_sensors: Array
    ranking: Array
    """The states from highest priority to lowest, and in the file's order among equals."""
    priority: Array
    stride: int
    """These two have a row for each agent if this is 1, and one for all if it is 0."""
    wins_a_tie: Array
    """`wins_a_tie[s, t]`: if its successor `t` matches and has the same priority, `s` gives way."""


def tabulate(agent: Agent, agents: int) -> tuple[StateTable, list[int]]:
    """The table, and the expressions that are its tests."""
    states, sensors_of = agent.states, agent.expressions.sensors_of
    literals = [literal.test for state in states for literal in state.conditions + state.effects]
    literals.append(agent.expressions.all_of([]))
    distinct = {test: len(states) + order for order, test in enumerate(dict.fromkeys(literals))}
    stride = int(agent.sections.sensing.learn_priorities)
    priority = np.tile(np.array([state.priority for state in states], float), (agents if stride else 1, 1))
    wins_a_tie = np.tri(len(states), k=-1, dtype=bool) | [[state.successors is not None] for state in states]
    count, of_actions = len(agent.sensors), [sensors_of(*state.action.parts) for state in states]
    table = StateTable(
        first_literal=np.cumsum([0, *(len(state.conditions + state.effects) for state in states)]),
        literal_test=np.array([distinct[test] for test in literals], np.uint32),
        literal_sensors=_words([sensors_of(test) for test in literals], count),
        condition_sensors=_words([sensors_of(state.match) for state in states], count),
        action_sensors=_words(of_actions, count),
        actions_need_sensors=any(of_actions),
        all_sensors=_words([(1 << count) - 1], count)[0],
        ranking=np.argsort(-priority, kind="stable").astype(np.uint32),
        priority=priority,
        stride=stride,
        wins_a_tie=wins_a_tie,
    )
    return table, [*(state.match for state in states), *distinct]


@inlined
def row_of(table: StateTable, agent: int) -> int:
    return unsigned(agent) * unsigned(table.stride)


@inlined
def displaces(table: StateTable, row: int, state: int, rival: int) -> bool:
    """If its successor `rival` matches, the state gives way even though its own conditions still hold."""
    own, other = table.priority[row, state], table.priority[row, rival]
    return bool(other > own or (other == own and table.wins_a_tie[state, rival]))


def _words(sets: Sequence[int], sensors: int) -> Array:
    words = max(1, -(-sensors // 64))
    rows = [[(bits >> 64 * word) % 2**64 for word in range(words)] for bits in sets]
    return np.array(rows, np.uint64).reshape(len(sets), words)
