"""What planning gives."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from icarus.actors.planning.htn import Decomposed, walk
from icarus.actors.planning.job import Stage, Status
from icarus.actors.planning.trace import trace_of
from icarus.knowledge.logic import Atom, Problem, bound, written

_MOST_INDENTS = 20


@dataclass(frozen=True)
class Plan:
    problem: str
    status: Status
    stage: Stage
    expanded: int
    seconds: float
    reason: str | None
    """Why there is no plan."""
    actions: list[Atom] = field(repr=False)
    """Each an operator and its arguments."""
    _posed: Problem = field(repr=False)
    _tasks: tuple[Decomposed, ...] | None = field(repr=False)

    @cached_property
    def steps(self) -> list[str]:
        return list(map(written, self.actions))

    @property
    def cost(self) -> float | None:
        total = 0.0
        for step in self.actions:
            operator = self._posed.domain.operators[step[0]]
            binding = operator.binding(step)
            total += operator.cost + sum(self._posed.values[bound(term, binding)] for term in operator.cost_terms)
        return total if self.status == "solved" else None

    @cached_property
    def trace(self) -> list[dict[str, Any]]:
        """For each step, what it `reduces` and which it `serves`. For HTN, each `task`, its `method` and `parent`."""
        if self.status != "solved":
            return []
        if self._tasks is not None:
            return [{"task": written(each.task), "method": each.method, "parent": up} for each, up in walk(self._tasks)]
        return [
            {"step": written(step), "reduces": [written(*each) for each in reduces], "serves": serves}
            for step, reduces, serves in trace_of(self._posed, self.actions)
        ]

    def summary(self) -> dict[str, Any]:
        names = ("problem", "status", "cost", "expanded", "stage", "seconds", "reason")
        return {name: getattr(self, name) for name in names} | {"plan": self.steps}

    def explained(self) -> str:
        return "\n".join(self._decomposition() if self._tasks is not None else self._reasons())

    def _decomposition(self) -> Iterator[str]:
        depths: list[int] = []
        for each in self.trace:
            depths.append(0 if each["parent"] is None else depths[each["parent"]] + 1)
            yield "  " * min(depths[-1], _MOST_INDENTS) + each["task"] + f" by {each['method']}" * bool(each["method"])

    def _reasons(self) -> Iterator[str]:
        for number, each in enumerate(self.trace):
            purpose = "the goal" if each["serves"] is None else f"step {each['serves']}"
            yield f"{number}: {each['step']} gives {' '.join(each['reduces']) or 'a start'} for {purpose}"
