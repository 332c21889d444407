"""Holds modules against their contract, by running a few ticks in ways that must all give the same result."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from typing import Any

import numpy as np
import structlog

from icarus.runtime import wire
from icarus.runtime.checkpoints import check_rows
from icarus.runtime.errors import UsageError
from icarus.runtime.graph import Phase
from icarus.runtime.module import Cohort, Module, Rows, Store
from icarus.runtime.routes import Routes, Seat
from icarus.runtime.ticker import Ticker

_WORLDS = 4
_TICKS = 20


def _no_table(*_: object) -> Any:
    return []


def check_modules(
    phases: Sequence[Phase],
    factories: Mapping[str, Callable[[Cohort], Module]],
    agents_per_world: int,
    *,
    live_worlds: int | None,
) -> None:
    """In a live environment it can only run them, since nothing need happen there twice."""

    def play(worlds: range, stretches: Sequence[int]) -> Rows:
        """Gives the totals of the last world. Between stretches, the modules are saved and made anew."""
        log, start = structlog.wrap_logger(structlog.ReturnLogger()), 0
        saved: dict[str, tuple[Rows, Any]] = {}
        for ticks in stretches:
            cohort = Cohort.of_worlds(worlds, agents_per_world, 0, log, start)
            with ExitStack() as stack:
                modules = {name: stack.enter_context(closing(make(cohort))) for name, make in factories.items()}
                for name, (rows, dump) in saved.items():
                    modules[name].restore(rows)
                    if isinstance(module := modules[name], Store):
                        module.load([dump])
                seats = {Seat(name, 0): module for name, module in modules.items()}
                ticker = Ticker(Routes(phases), seats, _no_table, None, start)
                for _ in range(ticks):
                    ticker.step()
                for name, module in modules.items():
                    dump = module.dump() if isinstance(module, Store) else None
                    saved[name] = wire.round_trip((check_rows(name, module.save(), worlds), dump))
                start = ticker.tick
                totals = {f"{name}.{key}": rows for name in modules for key, rows in modules[name].totals().items()}
        return {name: rows[-len(rows) // len(worlds) :] for name, rows in totals.items()}

    if live_worlds:
        play(range(live_worlds), [_TICKS])
        return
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
