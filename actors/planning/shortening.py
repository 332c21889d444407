"""Shortens a plan by action elimination and by plan neighbourhood graph search (Nakhost and Müller, 2010)."""

from typing import NamedTuple

import numpy as np

from icarus.actors.planning import visited as nodes
from icarus.actors.planning.budget import DONE, FULL, NONE, PAUSED, SLICE, Room, Working
from icarus.actors.planning.heap import pop, push
from icarus.actors.planning.states import (
    State,
    all_hold,
    apply,
    can_fire,
    derive,
    find_applicable,
    load,
    new_state,
    step,
    take_work,
    undo,
)
from icarus.actors.planning.task import Task
from icarus.actors.planning.visited import Visited, add, find, has_room, return_to
from icarus.runtime.kernels import called, kernel
from icarus.runtime.module import Array

_STEP_COST = 2.0**-20
"""Of two plans that cost the same, the shorter is better."""
_TALLY = np.dtype([(name, "i8") for name in ("followed", "node", "tried", "edges", "effort")])
_TARGET, _ACTION, _NEXT = range(3)


class Graph(NamedTuple):
    """A node's `preferred` is its newest edge, and its `end` says whether it meets the goal."""

    tally: Array
    edges: Array
    plan: Array
    goal: Array


def eliminate_actions(task: Task, start: Array, goal: Array, plan: Array, effort: int) -> Working[Array]:
    """Drops each action that the goal can do without, along with all that then no longer apply."""
    state, plan, prefix = new_state(task), plan.copy(), np.zeros(len(task.is_marker), np.int32)
    prefix[: len(start)] = start
    progress, trial = np.array([0, len(plan), len(start)]), np.zeros_like(plan)
    while progress[0] < progress[1] and effort > 0:
        work = _eliminate(task, state, goal, plan, trial, prefix, progress)
        effort -= work
        yield work
    return plan[: progress[1]]


def search_neighbourhood(task: Task, start: Array, goal: Array, plan: Array, effort: int, room: Room) -> Working[Array]:
    """The cheapest plan through the states that so much work finds around this one. If those are all, it is optimal."""
    state, tally = new_state(task), np.zeros(1, _TALLY)
    tally["effort"], tally["followed"] = effort, NONE
    graph, visited = (
        Graph(tally, np.zeros((1_024, 3), np.int32), plan, goal),
        nodes.new_visited(len(task.is_marker) + 1, room),
    )
    outcome = PAUSED
    while outcome != DONE:
        outcome = _spread(task, state, visited, graph, start)
        work = take_work(state)
        tally["effort"] -= work
        yield work
        if outcome == FULL:
            visited = nodes.enlarged(visited, room)
            graph = graph._replace(edges=room.grown(graph.edges, int(tally["edges"][0]) + 2))
    return nodes.path_to(
        visited, _dijkstra(task.costs, visited, graph.edges, np.zeros(tally["edges"][0] + 2, np.int64))
    )


@kernel
def _eliminate(task: Task, state: State, goal: Array, plan: Array, trial: Array, prefix: Array, progress: Array) -> int:
    """`progress` has the number of actions that stay, the plan's length, and the size of the state after the former."""
    tally = state.tally[0]
    tally["work"] = 0
    while progress[0] < progress[1] and tally["work"] < SLICE:
        kept = length = progress[0]
        load(task, state, prefix[: progress[2]])
        for action in plan[kept + 1 : progress[1]]:
            tally["work"] += 2
            if can_fire(task, state, action):
                step(task, state, action)
                trial[length], length = action, length + 1
        if all_hold(state, goal):
            for place in range(kept, length):
                plan[place] = trial[place]
            progress[1] = length
            continue
        load(task, state, prefix[: progress[2]])
        apply(task, state, plan[kept])
        for place in range(tally["size"]):
            prefix[place] = state.members[place]
        progress[0], progress[2] = kept + 1, tally["size"]
    return int(tally["work"])


@kernel
def _spread(task: Task, state: State, visited: Visited, graph: Graph, start: Array) -> int:
    """Follows the plan, and then expands states breadth first."""
    tally, spent = graph.tally[0], state.tally[0]
    while tally["followed"] < len(graph.plan):
        if not has_room(visited) or tally["edges"] == len(graph.edges):
            return FULL
        if tally["followed"] == NONE:
            load(task, state, start)
            _link(task, state, visited, graph, NONE, graph.plan[:0])
        else:
            apply(task, state, graph.plan[tally["followed"]])
            tally["node"] = _link(task, state, visited, graph, tally["node"], graph.plan[tally["followed"] :][:1])
        tally["followed"] += 1
        tally["node"] *= tally["followed"] < len(graph.plan)
    while tally["node"] < visited.used[0]["nodes"] and spent["work"] < tally["effort"]:
        if spent["work"] >= SLICE:
            return PAUSED
        return_to(task, state, visited, tally["node"])
        for index in range(tally["tried"], find_applicable(task, state)):
            if not has_room(visited) or tally["edges"] == len(graph.edges):
                tally["tried"] = index
                return FULL
            apply(task, state, state.applicable[index])
            _link(task, state, visited, graph, tally["node"], state.applicable[index : index + 1])
            undo(state)
            derive(task, state)
        tally["node"], tally["tried"] = tally["node"] + 1, 0
    return DONE


@called
def _link(task: Task, state: State, visited: Visited, graph: Graph, source: int, action: Array) -> int:
    derive(task, state)
    node = find(visited, state)
    if node < 0:
        node = add(visited, state, node, source, action)
        record = visited.nodes[node]
        record["preferred"], record["end"], record["distance"] = NONE, all_hold(state, graph.goal), np.inf
    if source != NONE:
        edge = graph.tally[0]["edges"]
        graph.edges[edge, _TARGET], graph.edges[edge, _ACTION] = node, action[0]
        graph.edges[edge, _NEXT], visited.nodes[source]["preferred"] = visited.nodes[source]["preferred"], edge
        graph.tally[0]["edges"] += 1
    return node


@kernel
def _dijkstra(costs: Array, visited: Visited, edges: Array, heap: Array) -> int:
    """Returns the nearest node that meets the goal. Each node is taken once, in the order of its rounded distance."""
    node = visited.nodes[0]["distance"] = 0
    while not visited.nodes[node]["end"]:
        record = visited.nodes[node]
        edge, record["preferred"] = record["preferred"], NONE
        while edge != NONE:
            target, action = visited.nodes[edges[edge, _TARGET]], edges[edge, _ACTION]
            distance = record["distance"] + costs[action] + _STEP_COST
            if distance < target["distance"]:
                target["distance"], target["parent"], visited.pool[target["path"]] = distance, node, action
                push(heap, np.float64(distance).view(np.int64) >> 28 << 28 | edges[edge, _TARGET])
            edge = edges[edge, _NEXT]
        node = pop(heap) & (1 << 28) - 1
    return node
