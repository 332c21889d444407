"""Carries out as much of the relaxed plan as really works, after Vidal's YAHSP (2004)."""

from icarus.actors.planning.budget import NONE
from icarus.actors.planning.relaxation import Relaxation, is_wanted
from icarus.actors.planning.states import State, all_hold, can_fire, find_applicable, step
from icarus.actors.planning.task import UNREACHED, Task, span
from icarus.runtime.kernels import called, inlined, wide
from icarus.runtime.module import Array


@called
def look_ahead(task: Task, state: State, relaxation: Relaxation, path: Array) -> int:
    """Returns the number of steps, which it puts in `path`. Each meets a subgoal, so the relaxed plan is spent."""
    taken, length, place, idle = 0, relaxation.tally[0]["length"], 0, 0
    while not all_hold(state, relaxation.goal):
        if idle < length:
            action, place, idle = wide(relaxation.plan[place]), (place + 1) % length, idle + 1
            state.tally[0]["work"] += 3
            if urgency(task, relaxation, action) == UNREACHED or not can_fire(task, state, action):
                continue
        else:
            action = _substitute(task, state, relaxation)
            if action == NONE:
                break
        step(task, state, action)
        for effect in span(task.effects, action):
            relaxation.wanted[task.effects.items[effect]] = 0
        path[taken], taken, idle = action, taken + 1, 0
    state.tally[0]["expanded"] += taken
    return taken


@inlined
def urgency(task: Task, relaxation: Relaxation, action: int) -> int:
    """The least cost of a subgoal that the action meets, or `UNREACHED` if it is not helpful."""
    least = UNREACHED
    for place in span(task.effects, action):
        literal = task.effects.items[place]
        if is_wanted(relaxation, literal):
            least = min(least, relaxation.costs[literal])
    return least


@inlined
def _substitute(task: Task, state: State, relaxation: Relaxation) -> int:
    """Another way to meet a subgoal, when none of the plan's own actions applies."""
    best, least = NONE, UNREACHED
    for index in range(find_applicable(task, state)):
        action = wide(state.applicable[index])
        cost = urgency(task, relaxation, action)
        if cost < least:
            best, least = action, cost
    return best
