"""Why a step is in a plan: what it should bring about, and what would first go wrong without it."""

from collections.abc import Sequence
from typing import Any

from icarus.actors.motor.expectations import Expectation
from icarus.actors.views import View
from icarus.knowledge.inference import Situation
from icarus.knowledge.logic import Atom, Formula, written


def purpose(view: View, plan: Sequence[Atom], expected: Expectation, goal: Formula) -> dict[str, Any]:
    """`needed_by` is a later step, or None for the goal. `needs` is empty if nothing depends on the step."""
    changes = [*map(written, sorted(expected.gained)), *(written(fact, False) for fact in sorted(expected.lost))]
    without = Situation(view.universe, view.facts - expected.gained | expected.lost)
    for step in plan[1:]:
        operator, binding = without.operator_of(step)
        if needs := without.unmet(operator.precondition, binding):
            return {"changes": changes, "needed_by": written(step), "needs": needs}
        without = Situation(view.universe, without.after(step))
    return {"changes": changes, "needed_by": None, "needs": without.unmet(goal, {})}
