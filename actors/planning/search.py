"""Lazy greedy best-first search on the relaxed plan's length, with lookahead. It is complete.

Successors are taken in turn from four queues: all, and the helpful ones; each by that length, and by the goals'
additive cost, which sees progress on the length's plateaus. In the latter, a novel state comes first: one that has any
atom closer to the goal than it has been before.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from icarus.actors.planning import visited as nodes
from icarus.actors.planning.budget import DONE, EXHAUSTED, FULL, NONE, PAUSED, SLICE, Room, Working
from icarus.actors.planning.heap import pop, push
from icarus.actors.planning.lookahead import look_ahead, urgency
from icarus.actors.planning.relaxation import DEAD_END, Relaxation, new_relaxation, relax
from icarus.actors.planning.states import State, all_hold, find_applicable, load, new_state, step, take_work
from icarus.actors.planning.task import UNREACHED, Task
from icarus.actors.planning.visited import Visited, add, append, find, has_room, return_to
from icarus.runtime.kernels import called, kernel
from icarus.runtime.module import Array

_QUEUES = 4
_BOOST = 100
"""Turns that the helpful successors get whenever the search makes progress."""
_ADVISE = 4
_TALLY = np.dtype([*((name, "i8") for name in ("node", "stage", "lowest", "advised")), ("turns", "i8", _QUEUES)])
_BEGIN, _EVALUATE, _LOOK_AHEAD, _CHOOSE = range(4)

Adviser = Callable[[State, Relaxation, Array], int]
"""Puts the applicable actions in order, best first, and says how many of them it recommends."""


class Frontier(NamedTuple):
    tally: Array
    queues: Array
    """Heaps of nodes that have untried successors. Those at odd places try only the helpful."""
    lowest: Array
    """For each atom, the lowest estimate of any state that has it."""
    path: Array


class Search:
    def __init__(self, task: Task, start: Array, goal: Array, room: Room, adviser: Adviser | None = None) -> None:
        self._task, self._start, self._room, self._adviser = task, start, room, adviser
        self.state, self._relaxation = new_state(task), new_relaxation(task, goal)

    def run(self) -> Working[Array | None]:
        """None is the proof that there is no plan."""
        task, state, atoms, tally = self._task, self.state, len(self._task.is_marker), np.zeros(1, _TALLY)
        tally["lowest"], tally["advised"] = UNREACHED, self._adviser is not None
        queues, path = np.zeros((_QUEUES, 2 * nodes.FIRST_NODES), np.int64), np.zeros(2 * atoms + 1, np.int32)
        frontier = Frontier(tally, queues, np.full(atoms, UNREACHED, np.int32), path)
        visited = nodes.new_visited(3 * atoms + len(task.costs) + 1, self._room)
        while True:
            outcome = _advance(task, state, self._relaxation, visited, frontier, self._start)
            if outcome == _ADVISE:
                assert self._adviser
                node = visited.nodes[tally["node"][0]]
                successors = visited.pool[node["successors"] : node["end"]]
                node["preferred"] = node["successors"] + self._adviser(state, self._relaxation, successors)
            yield take_work(state)
            if outcome == DONE:
                return nodes.path_to(visited, int(tally["node"][0]))
            if outcome == EXHAUSTED:
                return None
            if outcome == FULL:
                visited = nodes.enlarged(visited, self._room)
                if frontier.queues.shape[1] <= len(visited.nodes):
                    self._room.take(2 * _QUEUES * 8 * len(visited.nodes))
                    frontier = frontier._replace(queues=np.pad(frontier.queues, ((0, 0), (0, len(visited.nodes)))))


@kernel
def _advance(
    task: Task, state: State, relaxation: Relaxation, visited: Visited, frontier: Frontier, start: Array
) -> int:
    tally = frontier.tally[0]
    while state.tally[0]["work"] < SLICE:
        if not has_room(visited):
            return FULL
        parent, steps = tally["node"], 1
        if tally["stage"] == _EVALUATE:
            tally["stage"] = _LOOK_AHEAD if _evaluate(task, state, relaxation, visited, frontier) else _CHOOSE
            if tally["advised"] and tally["stage"] == _LOOK_AHEAD:
                return _ADVISE
            continue
        if tally["stage"] == _BEGIN:
            load(task, state, start)
            parent, steps = NONE, 0
        elif tally["stage"] == _LOOK_AHEAD:
            steps = look_ahead(task, state, relaxation, frontier.path)
        else:
            parent = _choose(visited, frontier)
            if parent == NONE:
                return EXHAUSTED
            return_to(task, state, visited, parent)
            step(task, state, frontier.path[0])
        tally["stage"] = _CHOOSE
        absent = find(visited, state)
        if absent < 0:
            tally["node"], tally["stage"] = add(visited, state, absent, parent, frontier.path[:steps]), _EVALUATE
            if all_hold(state, relaxation.goal):
                return DONE
    return PAUSED


@called
def _evaluate(task: Task, state: State, relaxation: Relaxation, visited: Visited, frontier: Frontier) -> bool:
    """Queues the successors of the newest node, unless it is a dead end."""
    tally = frontier.tally[0]
    state.tally[0]["expanded"] += 1
    estimate = relax(task, state, relaxation)
    if estimate == DEAD_END:
        return False
    record, count = visited.nodes[tally["node"]], find_applicable(task, state)
    for helpful in (True, False):
        record["preferred"] = visited.used[0]["pool"]
        for action in state.applicable[:count]:
            if (urgency(task, relaxation, action) != UNREACHED) == helpful:
                append(visited, action)
    record["end"], record["untried"][0], record["untried"][1] = (
        visited.used[0]["pool"],
        record["successors"],
        record["successors"],
    )
    novel, additive = False, 0
    for literal in relaxation.goal:
        additive = min(additive + relaxation.costs[literal], UNREACHED - 1)
    for atom in state.members[: state.tally[0]["size"]]:
        novel |= estimate < frontier.lowest[atom]
        frontier.lowest[atom] = min(frontier.lowest[atom], estimate)
    for queue in range(_QUEUES):
        key = estimate if queue < 2 else additive + UNREACHED * (not novel)
        push(frontier.queues[queue], key << 32 | tally["node"])
        tally["turns"][queue] -= _BOOST * (queue & 1) * (estimate < tally["lowest"])
    tally["lowest"] = min(tally["lowest"], estimate)
    return True


@called
def _choose(visited: Visited, frontier: Frontier) -> int:
    """Returns a node, and puts one of its untried actions first in the path."""
    turns = frontier.tally[0]["turns"]
    while True:
        queue = NONE
        for other in range(_QUEUES):
            if frontier.queues[other, 0] and (queue == NONE or turns[other] < turns[queue]):
                queue = other
        if queue == NONE:
            return NONE
        node: int = frontier.queues[queue, 1] & 0xFFFFFFFF
        record = visited.nodes[node]
        for place in range(record["untried"][queue & 1], record["preferred"] if queue & 1 else record["end"]):
            if visited.pool[place] != NONE:
                frontier.path[0], visited.pool[place], record["untried"][queue & 1] = visited.pool[place], NONE, place
                turns[queue] += 1
                return node
        pop(frontier.queues[queue])
