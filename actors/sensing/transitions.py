"""Choosing an agent's next state, and learning from the change."""

import numpy as np

from icarus.actors.messages import NO_STATE
from icarus.actors.sensing.conditions import start_watching, stop_watching
from icarus.actors.sensing.durations import age_for_successors, count_duration
from icarus.actors.sensing.state_table import displaces, row_of
from icarus.actors.sensing.successors import count_succession, is_likely
from icarus.actors.sensing.tracking import Tracking
from icarus.runtime.kernels import inlined
from icarus.runtime.prefetch import prefetch_run


@inlined
def best_successor(tracking: Tracking, agent: int, broken: bool) -> int:
    """The likely successor that takes over, or NO_STATE."""
    table, matches, state = tracking.table, tracking.tests, tracking.state[agent]
    priority = table.priority[row_of(table, agent)]
    for rival in table.ranking[row_of(table, agent)]:
        # Whether an unlikely rival matches is not known, and either answer leads to the next.
        if matches[rival, agent] and is_likely(tracking.successors, agent, state, rival):
            is_lapsed_peer = priority[rival] == priority[state] and not matches[state, agent]
            if broken or displaces(table, row_of(table, agent), state, rival) or is_lapsed_peer:
                return np.int64(rival)  # type: ignore[return-value]
    return NO_STATE


@inlined
def best_match(tracking: Tracking, agent: int) -> int:
    for state in tracking.table.ranking[row_of(tracking.table, agent)]:
        if tracking.tests[state, agent]:
            return np.int64(state)  # type: ignore[return-value]
    return NO_STATE


@inlined
def drop_state(tracking: Tracking, agent: int) -> None:
    """Leaves the state without counting its duration or a successor."""
    if tracking.state[agent] != NO_STATE:
        stop_watching(tracking.conditions, tracking.watch, tracking.table, agent, tracking.state[agent])
    tracking.state[agent] = NO_STATE


@inlined
def enter(tracking: Tracking, agent: int, state: int) -> None:
    table, previous = tracking.table, tracking.state[agent]
    drop_state(tracking, agent)
    tracking.state[agent] = state
    # A state that is picked again after a failed effect goes on: there are no self transitions.
    if state != previous:
        if previous != NO_STATE and tracking.learns:
            count_duration(tracking.durations, agent, previous, tracking.age[agent])
            if state != NO_STATE:
                count_succession(tracking.successors, agent, previous, state)
        tracking.age[agent] = 0
    if state != NO_STATE:
        start_watching(tracking.conditions, tracking.watch, table, agent, state)
    if tracking.selective and state != NO_STATE:
        tracking.overdue_age[agent] = age_for_successors(tracking.durations, agent, state)
        for word in range(len(tracking.wanted)):
            tracking.successor_sensors[word, agent] = _successor_sensors(tracking, agent, state, word)
            tracking.wanted[word, agent] |= table.action_sensors[state, word]


@inlined
def _successor_sensors(tracking: Tracking, agent: int, state: int, word: int) -> np.uint64:
    table, sensors = tracking.table, np.uint64(0)
    priority = table.priority[row_of(table, agent)]
    for rival in range(len(priority)):
        # A peer that cannot displace the state takes over if the state no longer matches, so that is read too.
        needs_own = (priority[rival] == priority[state]) & ~table.wins_a_tie[state, rival]
        needed = table.condition_sensors[rival, word] | table.condition_sensors[state, word] * np.uint64(needs_own)
        sensors |= needed * np.uint64(is_likely(tracking.successors, agent, state, rival))
    return sensors


@inlined
def fetch_statistics(tracking: Tracking, agent: int, state: int) -> None:
    """In a large cohort they are not in the cache, and waiting for them one by one would be most of a cycle."""
    first = tracking.table.first_literal
    prefetch_run(tracking.conditions.counts, (agent, first[state]), 2 * (first[state + 1] - first[state]))
    prefetch_run(tracking.durations.moments, (agent, state), 3)
    prefetch_run(tracking.successors.counts, (agent, state), len(tracking.table.wins_a_tie))
