"""One cycle of sensing with durative states.

A cycle has four rounds. Each adds to the sensors that an agent wants, and the next looks only at tests whose
sensors are among them. So the rounds can run back to back on a whole observation, or with real reads in between.
"""

from typing import NamedTuple

import numpy as np

from icarus.actors.messages import NO_STATE
from icarus.actors.sensing.conditions import Conditions, chance_of_holding, count_check
from icarus.actors.sensing.durations import Durations, age_for_successors, count_duration
from icarus.actors.sensing.state_table import StateTable
from icarus.actors.sensing.successors import Successors, count_succession, is_likely
from icarus.runtime.kernels import inlined, kernel
from icarus.runtime.module import Array

ROUNDS = 4

# What an agent has found so far in this cycle.
_SETTLED = 0
_MONITORING = 1
_OVERDUE = 2  # the state has run long enough for its successors to be checked
_BROKEN = 3  # one of its conditions or effects has failed
_SEARCHING = 4  # all states are to be matched


class Tracking(NamedTuple):
    """Where each agent is."""

    state: Array
    age: Array
    """Steps taken in the state."""
    overdue_age: Array
    chance: Array
    """The paper's S for each literal of the state."""
    still_holds: Array
    """The paper's F: the chance that it has held since it was last checked."""
    successor_sensors: Array
    steps_to_read: Array
    """Under the policy `every`."""
    unmatched: Array
    """Steps spent in no state."""


class Cycle(NamedTuple):
    table: StateTable
    conditions: Conditions
    durations: Durations
    successors: Successors
    tracking: Tracking
    selective: bool
    """If not, everything is read and checked once in `period` steps."""
    period: int
    tests: Array
    wanted: Array
    finding: Array


def new_tracking(table: StateTable, agents: int) -> Tracking:
    literals = int(np.diff(table.first_literal).max())
    return Tracking(
        state=np.full(agents, NO_STATE, np.int16),
        age=np.zeros(agents),
        overdue_age=np.zeros(agents),
        chance=np.zeros((agents, literals)),
        still_holds=np.zeros((agents, literals)),
        successor_sensors=np.zeros((agents, table.all_sensors.shape[1]), np.uint64),
        steps_to_read=np.zeros(agents, np.int32),
        unmatched=np.zeros(agents, np.int64),
    )


@kernel
def run_rounds(sensing: Cycle, active: Array, first: Array, start: int, stop: int) -> int:
    """Returns an agent that the last round left in no state, or -1."""
    unmatched = -1
    for agent in range(len(active)):
        if not active[agent]:
            continue
        if start == 0:
            sensing.finding[agent] = _ask_what_is_due(sensing, agent, first[agent])
        finding = sensing.finding[agent]
        if start <= 1 < stop and finding in (_MONITORING, _OVERDUE):
            finding = _check_literals(sensing, agent, finding)
        if start <= 2 < stop and finding in (_OVERDUE, _BROKEN):
            finding = _check_successors(sensing, agent, finding)
        if stop == ROUNDS and not _settle(sensing, agent, finding) and unmatched < 0:
            unmatched = agent
        sensing.finding[agent] = finding
    return unmatched


@inlined
def _ask_what_is_due(sensing: Cycle, agent: int, first: bool) -> int:
    table, tracking = sensing.table, sensing.tracking
    for word in range(sensing.wanted.shape[1]):
        sensing.wanted[agent, word] = 0
    if first:
        # The state that the last episode ended in is dropped uncounted: nothing is learned across a reset.
        tracking.state[agent] = NO_STATE
        tracking.steps_to_read[agent] = 0
    tracking.age[agent] += 1
    if not sensing.selective:
        if tracking.steps_to_read[agent] > 0:
            tracking.steps_to_read[agent] -= 1
            return _SETTLED
        tracking.steps_to_read[agent] = sensing.period - 1
    state = tracking.state[agent]
    if state == NO_STATE or not sensing.selective:
        _want(sensing, agent, table.all_sensors, 0, True)
        return _SEARCHING if state == NO_STATE else _OVERDUE
    literal = table.first_literal[state]
    for slot in range(table.first_literal[state + 1] - literal):
        tracking.still_holds[agent, slot] *= tracking.chance[agent, slot]
        _want(sensing, agent, table.literal_sensors, literal + slot, _is_due(sensing, agent, slot))
    overdue = tracking.age[agent] > tracking.overdue_age[agent]
    _want(sensing, agent, tracking.successor_sensors, agent, overdue)
    return _OVERDUE if overdue else _MONITORING


@inlined
def _check_literals(sensing: Cycle, agent: int, finding: int) -> int:
    table, tracking = sensing.table, sensing.tracking
    state = tracking.state[agent]
    literal = table.first_literal[state]
    for slot in range(table.first_literal[state + 1] - literal):
        if _is_due(sensing, agent, slot) or not sensing.selective:
            held = sensing.tests[table.literal_test[literal + slot], agent]
            count_check(sensing.conditions, agent, literal + slot, held)
            _restart_timer(sensing, agent, literal, slot)
            if not held:
                finding = _BROKEN
    if finding == _BROKEN:
        _want(sensing, agent, tracking.successor_sensors, agent, True)
    return finding


@inlined
def _check_successors(sensing: Cycle, agent: int, finding: int) -> int:
    table, matches = sensing.table, sensing.tests
    state = sensing.tracking.state[agent]
    for rival in table.ranking:
        # Whether an unlikely rival matches is not known, and either answer leads here.
        if not (matches[rival, agent] & (rival != state)) or not is_likely(sensing.successors, agent, state, rival):
            continue
        tied = table.priority[rival] == table.priority[state]
        if finding == _BROKEN or table.displaces[state, rival] or (tied and not matches[state, agent]):
            _enter(sensing, agent, rival)
            return _SETTLED
    if finding == _BROKEN:
        _want(sensing, agent, table.all_sensors, 0, True)
        return _SEARCHING
    return _SETTLED


@inlined
def _settle(sensing: Cycle, agent: int, finding: int) -> bool:
    """Says whether the agent has a state."""
    table, tracking = sensing.table, sensing.tracking
    if finding == _SEARCHING:
        _enter(sensing, agent, _best_match(sensing, agent))
    state = tracking.state[agent]
    # An action that is a function of a sensor needs it at every step. NO_STATE picks the last row.
    _want(sensing, agent, table.action_sensors, state, sensing.selective)
    if state == NO_STATE:
        tracking.unmatched[agent] += 1
    return bool(state != NO_STATE)


@inlined
def _best_match(sensing: Cycle, agent: int) -> int:
    for state in sensing.table.ranking:
        if sensing.tests[state, agent]:
            return int(state)
    return NO_STATE


@inlined
def _enter(sensing: Cycle, agent: int, state: int) -> None:
    table, tracking = sensing.table, sensing.tracking
    previous = tracking.state[agent]
    # A state that is picked again after a failed effect goes on: there are no self transitions.
    if state != previous:
        if previous != NO_STATE:
            count_duration(sensing.durations, agent, previous, tracking.age[agent])
            if state != NO_STATE:
                count_succession(sensing.successors, agent, previous, state)
        tracking.state[agent], tracking.age[agent] = state, 0
    if state == NO_STATE or not sensing.selective:
        return
    literal = table.first_literal[state]
    for slot in range(table.first_literal[state + 1] - literal):
        _restart_timer(sensing, agent, literal, slot)
    tracking.overdue_age[agent] = age_for_successors(sensing.durations, agent, state)
    for word in range(sensing.wanted.shape[1]):
        sensors = np.uint64(0)
        for rival in range(len(table.priority)):
            if is_likely(sensing.successors, agent, state, rival):
                sensors |= table.condition_sensors[rival, word]
                # A later state of equal priority takes over only if this one has stopped matching.
                if table.priority[rival] == table.priority[state] and not table.displaces[state, rival]:
                    sensors |= table.condition_sensors[state, word]
        tracking.successor_sensors[agent, word] = sensors


@inlined
def _is_due(sensing: Cycle, agent: int, slot: int) -> bool:
    return bool(sensing.tracking.still_holds[agent, slot] < sensing.conditions.threshold)


@inlined
def _restart_timer(sensing: Cycle, agent: int, first_literal: int, slot: int) -> None:
    sensing.tracking.still_holds[agent, slot] = 1.0
    sensing.tracking.chance[agent, slot] = chance_of_holding(sensing.conditions, agent, first_literal + slot)


@inlined
def _want(sensing: Cycle, agent: int, sets: Array, row: int, condition: bool) -> None:
    """Takes its condition as a factor, since a branch on it could not be predicted."""
    for word in range(sensing.wanted.shape[1]):
        sensing.wanted[agent, word] |= sets[row, word] * np.uint64(condition)
