"""One cycle of sensing with durative states.

A cycle has four rounds. Each adds to the sensors that an agent wants, and the next heeds only tests whose sensors
are among them. So the rounds can run back to back on a whole observation, or with real reads in between.

What every agent does in every cycle is written as plain loops without branches, which vectorise.
"""

import numpy as np

from icarus.actors.messages import NO_STATE
from icarus.actors.sensing.buffer import Buffer, take_wanted
from icarus.actors.sensing.conditions import check_literals, want_due_literals
from icarus.actors.sensing.tracking import Tracking
from icarus.actors.sensing.transitions import best_match, best_successor, drop_state, enter, fetch_statistics
from icarus.runtime.kernels import BLOCK, block_from, inlined, kernel, unsigned
from icarus.runtime.module import Array

ROUNDS = 4
_AHEAD = 4
"""By how many agents the fetching of statistics leads their use."""


@kernel
def run_rounds(
    tracking: Tracking, active: Array, first: Array, start: int, stop: int, buffer: Buffer, values: Array
) -> int:
    """Returns how many agents the last round left in no state, or -1 if it has taken a NaN.

    Given the whole observation's `values`, it also takes what is wanted of those, while the block is in the cache.
    """
    unmatched, is_sound = 0, True
    for block in range(0, len(active), BLOCK):
        agents = block_from(block, len(active))
        if start == 0:
            _begin_cycle(tracking, agents, active, first)
            _want_what_is_due(tracking, agents)
        if start <= 1 < stop:
            _check_state(tracking, agents)
        if start <= 2 < stop:
            _check_successors(tracking, agents)
        if stop == ROUNDS:
            unmatched += _search(tracking, agents, active)
        if len(values):
            is_sound &= take_wanted(buffer, tracking.wanted, values, agents)
    return unmatched if is_sound else -1


@inlined
def _begin_cycle(tracking: Tracking, agents: range, active: Array, first: Array) -> None:
    state, age, steps_to_read = tracking.state, tracking.age, tracking.steps_to_read
    for agent in tracking.listed[: _list(tracking.listed, agents, first)]:
        drop_state(tracking, agent)  # nothing is learned across a reset
        steps_to_read[agent] = 0
    for agent in agents:
        may_read = active[agent] & (steps_to_read[agent] == 0)
        tracking.watching[agent] = may_read & (state[agent] != NO_STATE)
        tracking.searching[agent] = may_read & (state[agent] == NO_STATE)
    for agent in agents:
        steps_to_read[agent] += active[agent] * (tracking.period * (steps_to_read[agent] == 0) - 1)
    for agent in agents:
        age[agent] += active[agent]
        tracking.overdue[agent] = tracking.watching[agent] & (age[agent] > tracking.overdue_age[agent])


@inlined
def _want_what_is_due(tracking: Tracking, agents: range) -> None:
    table, watching = tracking.table, tracking.watching
    for word in range(len(tracking.wanted)):
        wanted, everything, successors = (
            tracking.wanted[word],
            table.all_sensors[word],
            tracking.successor_sensors[word],
        )
        for agent in agents:
            reads_all = tracking.searching[agent] | (watching[agent] & (not tracking.selective))
            wanted[agent] = everything * np.uint64(reads_all) | successors[agent] * np.uint64(tracking.overdue[agent])
        if tracking.selective and table.actions_need_sensors:
            # An action that is a function of a sensor needs it at every step.
            for agent in agents:
                wanted[agent] |= table.action_sensors[tracking.state[agent], word] * np.uint64(watching[agent])
    if tracking.selective:
        want_due_literals(tracking.conditions, tracking.watch, agents, watching, tracking.wanted)


@inlined
def _check_state(tracking: Tracking, agents: range) -> None:
    broken = tracking.broken
    check_literals(
        tracking.conditions, tracking.watch, agents, tracking.watching, tracking.wanted, tracking.tests, broken
    )
    for word in range(len(tracking.wanted)):
        wanted, successors = tracking.wanted[word], tracking.successor_sensors[word]
        for agent in agents:
            wanted[agent] |= successors[agent] * np.uint64(broken[agent])


@inlined
def _check_successors(tracking: Tracking, agents: range) -> None:
    broken, contested = tracking.broken, tracking.contested
    for agent in agents:
        contested[agent] = broken[agent]
    for rival in range(len(tracking.table.wins_a_tie)):
        matches = tracking.tests[rival]
        for agent in agents:
            contested[agent] |= tracking.overdue[agent] & matches[agent] & (tracking.state[agent] != np.int16(rival))
    few = tracking.listed[: _list(tracking.listed, agents, contested)]
    for turn in range(-_AHEAD, len(few)):
        if turn + _AHEAD < len(few):
            agent = few[turn + _AHEAD]
            fetch_statistics(tracking, agent, tracking.state[agent])
            fetch_statistics(tracking, agent, max(best_match(tracking, agent), 0))
        if turn < 0:
            continue
        agent = few[turn]
        successor = best_successor(tracking, agent, broken[agent])
        if successor != NO_STATE:
            enter(tracking, agent, successor)
        elif broken[agent]:
            tracking.searching[agent] = True
            for word in range(len(tracking.wanted)):
                tracking.wanted[word, agent] = tracking.table.all_sensors[word]


@inlined
def _search(tracking: Tracking, agents: range, active: Array) -> int:
    for agent in tracking.listed[: _list(tracking.listed, agents, tracking.searching)]:
        enter(tracking, agent, best_match(tracking, agent))
    count = 0
    for agent in agents:
        count += active[agent] & (tracking.state[agent] == NO_STATE)
    if count:
        for agent in agents:
            tracking.unmatched[agent] += active[agent] & (tracking.state[agent] == NO_STATE)
    return count


@inlined
def _list(listed: Array, agents: range, flags: Array) -> int:
    """Lists the flagged agents and counts them. A long loop that skipped the others would still pay for each."""
    count, is_any = unsigned(0), False
    for agent in agents:
        is_any |= flags[agent]
    if is_any:
        for agent in agents:
            listed[count] = agent
            count += unsigned(flags[agent])
    return count
