"""The relaxed plan of Hoffmann and Nebel's FF, from additive costs.

It is the chain of subgoals of means-ends analysis, with deletions ignored: each difference gets an operator that
reduces it, whose unmet preconditions are differences in turn.
"""

from typing import NamedTuple

import numpy as np

from icarus.actors.planning.budget import NONE
from icarus.actors.planning.heap import pop, push
from icarus.actors.planning.states import State, holds
from icarus.actors.planning.task import UNREACHED, WAITING_BITS, Task, span
from icarus.runtime.kernels import called, inlined, unsigned, wide
from icarus.runtime.module import Array

DEAD_END = -1
_HIGHEST = (1 << 14) - 1
"""Costs stop rising here, which only blurs the choice among supporters."""
_TALLY = np.dtype([(name, "i8") for name in ("queued", "highest", "subgoals", "length", "round")])
_WAITING = (1 << WAITING_BITS) - 1


class Relaxation(NamedTuple):
    tally: Array
    goal: Array
    is_goal: Array
    costs: Array
    supporters: Array
    progress: Array
    """For each rule, the sum of its reached needs' costs, and in the low bits how many it still waits for."""
    buckets: Array
    queue: Array
    """Lists of literals by cost: each entry has a literal, and the next entry. Entry 0 ends a list."""
    subgoals: Array
    wanted: Array
    chosen: Array
    """The round in which each literal was last a subgoal, and each rule in the plan."""
    plan: Array
    """Its actions, cheapest first."""
    order: Array


def new_relaxation(task: Task, goal: Array) -> Relaxation:
    literals, rules = len(task.unreached), len(task.waiting)
    costs, supporters, subgoals, wanted, plan = np.zeros((5, literals), np.int32)
    is_goal = np.zeros(literals, bool)
    is_goal[goal] = True
    return Relaxation(
        np.zeros(1, _TALLY),
        goal,
        is_goal,
        costs,
        supporters,
        np.zeros(rules, np.int64),
        np.zeros(_HIGHEST + 1, np.int32),
        np.empty((len(task.effects.items) + literals + 1, 2), np.int32),
        subgoals,
        wanted,
        np.zeros(rules, np.int32),
        plan,
        np.zeros(literals + 1, np.int64),
    )


@called
def relax(task: Task, state: State, relaxation: Relaxation) -> int:
    """The relaxed plan's length, or `DEAD_END` if not even that exists."""
    tally = relaxation.tally[0]
    _begin(task, state, relaxation)
    solvable = _explore(task, state, relaxation)
    for cost in range(tally["highest"] + 1):
        relaxation.buckets[cost] = 0
    tally["round"] += 1
    tally["length"] = tally["subgoals"] = 0
    if not solvable:
        return DEAD_END
    _regress(task, relaxation)
    state.tally[0]["work"] += 20 * tally["subgoals"]
    return int(tally["length"])


@inlined
def is_wanted(relaxation: Relaxation, literal: int) -> bool:
    return bool(relaxation.wanted[literal] == relaxation.tally[0]["round"])


@inlined
def is_chosen(relaxation: Relaxation, rule: int) -> bool:
    return bool(relaxation.chosen[rule] == relaxation.tally[0]["round"])


@inlined
def _offer(relaxation: Relaxation, literal: int, cost: int, rule: int) -> None:
    index, tally = unsigned(literal), relaxation.tally[0]
    if cost < relaxation.costs[index]:
        relaxation.costs[index], relaxation.supporters[index] = cost, rule
        entry = tally["queued"] = tally["queued"] + 1
        relaxation.queue[entry, 0], relaxation.queue[entry, 1] = literal, relaxation.buckets[cost]
        relaxation.buckets[cost], tally["highest"] = entry, max(tally["highest"], cost)


@inlined
def _fire(task: Task, relaxation: Relaxation, rule: int, cost: int) -> None:
    cost = min(cost + (rule < len(task.costs)), _HIGHEST)
    for place in span(task.effects, rule):
        _offer(relaxation, task.effects.items[place], cost, rule)


@inlined
def _begin(task: Task, state: State, relaxation: Relaxation) -> None:
    costs, progress, tally = relaxation.costs, relaxation.progress, relaxation.tally[0]
    tally["queued"] = tally["highest"] = 0
    for literal in range(unsigned(len(costs))):
        costs[literal] = task.unreached[literal]
    for rule in range(unsigned(len(progress))):
        progress[rule] = task.waiting[rule]
    for literal in relaxation.goal:
        costs[literal] = UNREACHED
    for place in range(state.tally[0]["size"]):
        _offer(relaxation, 2 * state.members[place], 0, NONE)
    for atom in task.derived:
        _offer(relaxation, 2 * atom + 1 - state.truth[atom], 0, NONE)
    for atom in task.denied:
        if not state.truth[atom]:
            _offer(relaxation, 2 * atom + 1, 0, NONE)
    for literal in relaxation.goal:
        if holds(state, literal):
            _offer(relaxation, literal, 0, NONE)
    for rule in task.needless:
        _fire(task, relaxation, rule, 0)


@inlined
def _explore(task: Task, state: State, relaxation: Relaxation) -> bool:
    progress, users, tally = relaxation.progress, task.users, relaxation.tally[0]
    missing, cost, work = len(relaxation.goal), 0, (len(progress) + len(relaxation.costs)) // 8
    while missing and cost <= tally["highest"]:
        entry = relaxation.buckets[cost]
        if not entry:
            cost += 1
            continue
        literal, relaxation.buckets[cost] = relaxation.queue[entry, 0], relaxation.queue[entry, 1]
        if relaxation.costs[literal] != cost:
            continue
        missing -= relaxation.is_goal[literal]
        change = (cost << WAITING_BITS) - 1
        work += 3 + users.first[literal + 1] - users.first[literal]
        for place in span(users, literal):
            rule = unsigned(users.items[place])
            total = progress[rule] = progress[rule] + change
            if not total & _WAITING:
                _fire(task, relaxation, rule, total >> WAITING_BITS)
    state.tally[0]["work"] += work
    return not missing


@inlined
def _want(relaxation: Relaxation, literal: int) -> None:
    tally = relaxation.tally[0]
    if relaxation.supporters[literal] != NONE and not is_wanted(relaxation, literal):
        relaxation.wanted[literal], relaxation.subgoals[tally["subgoals"]] = tally["round"], literal
        tally["subgoals"] += 1


@inlined
def _regress(task: Task, relaxation: Relaxation) -> None:
    tally, done = relaxation.tally[0], 0
    for literal in relaxation.goal:
        _want(relaxation, literal)
    while done < tally["subgoals"]:
        literal, done = relaxation.subgoals[done], done + 1
        rule = relaxation.supporters[literal]
        if is_chosen(relaxation, rule):
            continue
        relaxation.chosen[rule] = tally["round"]
        if rule < len(task.costs):
            push(relaxation.order, wide(relaxation.costs[literal]) << 32 | rule)
        for place in span(task.needs, rule):
            _want(relaxation, task.needs.items[place])
    while relaxation.order[0]:
        relaxation.plan[tally["length"]] = pop(relaxation.order) & 0xFFFFFFFF
        tally["length"] += 1
