"""Recording what the modules hold of chosen agents at every step, for runs that cannot be replayed."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from icarus.runtime.graph import Phase, Table
from icarus.runtime.module import Cohort, Module
from icarus.runtime.roles import of_role
from icarus.runtime.storage import Location
from icarus.runtime.tables import pieces

TESTIFY = "testify"
WITNESSES = ("sensing", "recognition", "goals", "motor")
Testimony = dict[str, dict[str, Any]]
"""By module, what it holds of one agent at one step."""


class Witness:
    def __init__(self, module: Module, cohort: Cohort, traced: Iterable[int]) -> None:
        self._module, self._first, self._tick = module, cohort.agents.start, cohort.start - 1
        self._agents = np.array(sorted({each for each in traced if each in cohort.agents}), np.int64)

    def __call__(self) -> dict[str, Any] | None:
        self._tick += 1
        records = tuple(json.dumps(self._module.describe(agent - self._first)) for agent in self._agents.tolist())
        return (
            {"agent": self._agents, "step": np.full(len(records), self._tick), "record": records} if records else None
        )


def with_testimony(phases: tuple[Phase, ...]) -> tuple[Phase, ...]:
    """The modules testify just before the world steps."""
    act, present = [phase[:2] for phase in phases].index(("environment", "act")), {phase.module for phase in phases}
    testifying = [Phase(name, TESTIFY, (), (Table(f"trace-{name}"),)) for name in WITNESSES if name in present]
    return *phases[:act], *testifying, *phases[act:]


def recorded(run: Location, lineage: Mapping[int, int], role: str, agent: int, steps: range) -> dict[int, Testimony]:
    """By step, in order."""
    found: dict[int, Testimony] = {}
    for module in WITNESSES:
        for table in pieces(run / of_role(f"trace-{module}", role), lineage):
            agents, ticks = (table[name].to_numpy() for name in ("agent", "step"))
            rows = np.flatnonzero((agents == agent) & (steps.start <= ticks) & (ticks < steps.stop))
            for step, record in zip(ticks[rows].tolist(), table["record"].take(rows).to_pylist(), strict=True):
                found.setdefault(step, {})[module] = json.loads(record)
    return dict(sorted(found.items()))
