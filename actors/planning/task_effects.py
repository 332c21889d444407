"""What a hierarchical task might bring about, however it is decomposed."""

from collections.abc import Sequence
from functools import lru_cache

from icarus.knowledge.logic import Atom, Domain, Literal, Problem, conjuncts

Pattern = tuple[bool, str, tuple[int, ...]]
"""A sign, a predicate, and for each argument the place of the task's that it is, or 0 if it may be anything."""


def last_chances(problem: Problem, tasks: Sequence[Atom]) -> dict[Literal, int]:
    """For each literal of the goal that is not derived, the last task that might make it true, or -1."""
    goals = [each for each in conjuncts(problem.goal) if isinstance(each, Literal)]
    effects, latest = _possible_effects(problem.domain), dict[tuple[bool, str, tuple[int, ...]], dict[Atom, int]]()
    for position, task in enumerate(tasks if goals else ()):
        for positive, predicate, places in effects[task[0]]:
            fixed = tuple(index for index, place in enumerate(places, 1) if place)
            latest.setdefault((positive, predicate, fixed), {})[tuple(task[each] for each in places if each)] = position
    return {
        goal: max(
            (
                positions.get(tuple(goal.atom[index] for index in fixed), -1)
                for (positive, predicate, fixed), positions in latest.items()
                if (positive, predicate) == (goal.positive, goal.atom[0])
            ),
            default=-1,
        )
        for goal in goals
        if goal.atom[0] not in problem.domain.derived
    }


@lru_cache(8)
def _possible_effects(domain: Domain) -> dict[str, set[Pattern]]:
    effects: dict[str, set[Pattern]] = {name: set() for name in domain.tasks}
    for name, operator in domain.operators.items():
        head = (name, *(variable for variable, _ in operator.parameters))
        literals = (literal for effect in operator.effects for literal in effect.literals)
        effects[name] = {(positive, atom[0], _places(atom[1:], head)) for atom, positive in literals}
    known = -1
    while known < (known := sum(map(len, effects.values()))):
        for method in domain.methods:
            effects[method.task[0]] |= {
                (positive, predicate, _places([task[place] if place else "" for place in places], method.task))
                for task in method.network.tasks
                for positive, predicate, places in effects[task[0]]
            }
    return effects


def _places(terms: Sequence[str], head: Atom) -> tuple[int, ...]:
    return tuple(head.index(term, 1) if term in head[1:] else 0 for term in terms)
