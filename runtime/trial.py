"""Holds modules against their contract, by running a few ticks in ways that must all give the same result."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from typing import Any

import numpy as np
import structlog

from icarus.runtime import wire
from icarus.runtime.checkpoints import check_rows
from icarus.runtime.errors import UsageError
from icarus.runtime.graph import Phase
from icarus.runtime.module import Cohort, Module, Rows
from icarus.runtime.ticker import Ticker

_WORLDS = 4
_TICKS = 20


def check_modules(
    phases: Sequence[Phase], factories: Mapping[str, Callable[[Cohort], Module]], agents_per_world: int
) -> None:
    def play(worlds: range, stretches: Sequence[int]) -> Rows:
        """Gives the totals of the last world. Between stretches, the modules are saved and made anew."""
        cohort = Cohort.of_worlds(worlds, agents_per_world, 0, structlog.wrap_logger(structlog.ReturnLogger()))
        saved: dict[str, Rows] = {}
        for ticks in stretches:
            with ExitStack() as stack:
                modules = {name: stack.enter_context(closing(make(cohort))) for name, make in factories.items()}
                for name, rows in saved.items():
                    modules[name].restore(rows)
                tables: Any = defaultdict(list)
                ticker = Ticker(phases, modules, tables, None, 0)
                for _ in range(ticks):
                    ticker.step()
                for name, module in modules.items():
                    saved[name] = wire.round_trip(check_rows(name, module.save(), worlds))
                totals = {name: rows for module in modules.values() for name, rows in module.totals().items()}
        return {name: rows[-len(rows) // len(worlds) :] for name, rows in totals.items()}

    whole = play(range(_WORLDS), [_TICKS])
    trials = {
        "the same seed must give the same result": (range(_WORLDS), [_TICKS]),
        "an agent must not depend on the other worlds in its cohort": (range(_WORLDS - 1, _WORLDS), [_TICKS]),
        "save() and restore() must keep all that is needed to go on": (range(_WORLDS), [7, _TICKS - 7]),
    }
    for rule, arguments in trials.items():
        totals = play(*arguments)
        if not all(np.array_equal(rows, totals[name], equal_nan=True) for name, rows in whole.items()):
            raise UsageError(f"its functions, modules or environment break a rule: {rule}")
