"""DAEDALUS's means-ends analysis (Table 3 of the 1990 paper), with the operators retrieved from memory.

`Transform` finds the differences from the goal, and works back from them through operators and their preconditions
to those that can be applied: that is the relaxed plan. Memory orders all applicable operators, in the light of it.
The best that leads to a new state is applied, and the rest of the problem is transformed in turn. From a dead end it
backtracks to the next best.
"""

from typing import NamedTuple

import numpy as np

from icarus.actors.memory.pool import Pool
from icarus.actors.planning import visited as nodes
from icarus.actors.planning.advice import Advice, weigh_actions
from icarus.actors.planning.budget import DONE, EXHAUSTED, FULL, NONE, PAUSED, SLICE, Room, Working
from icarus.actors.planning.features import Survey
from icarus.actors.planning.relaxation import DEAD_END, Relaxation, new_relaxation, relax
from icarus.actors.planning.states import State, all_hold, find_applicable, load, new_state, step, take_work
from icarus.actors.planning.task import UNREACHED, Task
from icarus.actors.planning.visited import Visited, add, append, find, has_room, return_to
from icarus.runtime.kernels import called, kernel
from icarus.runtime.module import Array

PATIENCE = 30
"""It gives up after so many states that come no closer to the goal, or twice the first distance if that is more."""
_ALTERNATIVES = 8
_TALLY = np.dtype([(name, "i8") for name in ("node", "nearest", "patience", "give_up_at")])


class Attempt(NamedTuple):
    tally: Array
    start: Array
    chances: Array
    choice: Array


class MeansEnds:
    def __init__(self, task: Task, start: Array, goal: Array, room: Room) -> None:
        self._task, self._start, self._room = task, start, room
        self.state, self._relaxation = new_state(task), new_relaxation(task, goal)

    def run(self, survey: Survey, pool: Pool, advice: Advice) -> Working[Array | None]:
        """None means only that it has given up."""
        task, state, tally = self._task, self.state, np.zeros(1, _TALLY)
        tally[0] = NONE, UNREACHED, 0, 1
        attempt = Attempt(tally, self._start, np.zeros(len(task.costs)), np.zeros(1, np.int32))
        visited = nodes.new_visited(len(task.is_marker) + 1 + _ALTERNATIVES, self._room)
        while True:
            outcome = _transform(task, state, self._relaxation, survey, pool, advice, visited, attempt)
            yield take_work(state)
            if outcome in (DONE, EXHAUSTED):
                return nodes.path_to(visited, int(tally["node"][0])) if outcome == DONE else None
            if outcome == FULL:
                visited = nodes.enlarged(visited, self._room)


@kernel
def _transform(
    task: Task,
    state: State,
    relaxation: Relaxation,
    survey: Survey,
    pool: Pool,
    advice: Advice,
    visited: Visited,
    attempt: Attempt,
) -> int:
    tally, spent = attempt.tally[0], state.tally[0]
    while spent["work"] < SLICE:
        if not has_room(visited):
            return FULL
        if not visited.used[0]["nodes"]:
            load(task, state, attempt.start)
        elif spent["expanded"] >= tally["give_up_at"] or not _apply_next(task, state, visited, attempt):
            return EXHAUSTED
        absent = find(visited, state)
        if absent >= 0:
            continue
        tally["node"] = add(visited, state, absent, tally["node"], attempt.choice[: tally["node"] != NONE])
        if all_hold(state, relaxation.goal):
            return DONE
        spent["expanded"] += 1
        distance = relax(task, state, relaxation)
        if distance == DEAD_END:
            continue
        if distance < tally["nearest"]:
            tally["nearest"], tally["patience"] = distance, tally["patience"] or max(PATIENCE, 2 * distance)
            tally["give_up_at"] = spent["expanded"] + tally["patience"]
        actions = state.applicable[: find_applicable(task, state)]
        weigh_actions(task, state, relaxation, survey, pool, advice, actions, attempt.chances)
        _keep_the_best(visited, actions, attempt.chances)
    return PAUSED


@called
def _apply_next(task: Task, state: State, visited: Visited, attempt: Attempt) -> bool:
    """Backtracks to the latest problem that has an operator left. Says whether there was one."""
    tally = attempt.tally[0]
    while tally["node"] != NONE:
        record = visited.nodes[tally["node"]]
        if record["preferred"] < record["end"]:
            attempt.choice[0] = visited.pool[record["preferred"]]
            record["preferred"] += 1
            return_to(task, state, visited, tally["node"])
            step(task, state, attempt.choice[0])
            return True
        tally["node"] = record["parent"]
    return False


@called
def _keep_the_best(visited: Visited, actions: Array, chances: Array) -> None:
    for _ in range(min(_ALTERNATIVES, len(actions))):
        best = 0
        for index in range(len(actions)):
            best = index if chances[index] > chances[best] else best
        append(visited, actions[best])
        chances[best] = -1.0
    visited.nodes[visited.used[0]["nodes"] - 1]["end"] = visited.used[0]["pool"]
