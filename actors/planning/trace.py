"""A plan's derivational trace: why each step is there."""

from collections.abc import Sequence
from typing import NamedTuple

from icarus.knowledge.inference import Situation, Universe
from icarus.knowledge.logic import Atom, Literal, Problem


class Reason(NamedTuple):
    """The steps that serve a step are the plan for the subproblem of its preconditions, so reasons form a tree."""

    step: Atom
    reduces: tuple[Literal, ...]
    """The differences that it removes."""
    serves: int | None
    """The later step whose differences those are, or None for the goal's."""


def trace_of(problem: Problem, plan: Sequence[Atom]) -> list[Reason]:
    """Works back from the goal, and credits each needed literal to the last step that made it true."""
    universe = Universe(problem)
    situation, made, needed = Situation(universe, universe.start), [], []
    for step in plan:
        operator, binding = situation.operator_of(step)
        needs = [*situation.support(operator.precondition, binding)]
        for effect in operator.effects:
            for each in situation.solutions(effect.variables, effect.condition, binding):
                needs += situation.support(effect.condition, each)
        later = Situation(universe, situation.after(step))
        gained, lost = later.true - situation.true, situation.true - later.true
        made.append(sorted([*map(Literal, gained), *(Literal(atom, False) for atom in lost)]))
        needed.append(needs)
        situation = later
    wanted_by, reasons = dict.fromkeys(situation.support(problem.goal, {}), len(plan)), []
    for index in reversed(range(len(plan))):
        users = {literal: wanted_by.pop(literal) for literal in made[index] if literal in wanted_by}
        # A step that only prepares a derived fact has no user, and is put down to the next.
        user = len(plan) if len(plan) in users.values() else min(users.values(), default=index + 1)
        reduces = tuple(literal for literal, each in users.items() if each == user)
        reasons.append(Reason(plan[index], reduces, user if user < len(plan) else None))
        for literal in needed[index]:
            wanted_by.setdefault(literal, index)
    return reasons[::-1]
