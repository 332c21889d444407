"""How soon foragers do well with a memory that they share, and with private ones."""

from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import numpy as np

from icarus.api import run
from icarus.charts import OURS, THEIRS, new_axes
from icarus.experiments.findings import Findings
from icarus.intervals import interval, interval_of
from icarus.runtime.module import Array

_SHARERS, _TESTED, _EPISODE, _STEPS = 50, 10, 500, (25, 100, 250)


def compare_memories(findings: Findings, layouts: range, episodes: Array, needed: float, folder: Path) -> None:
    """`episodes` has the food of agents with private memories, by layout and episode. `needed` is doing well.

    A point is the food in one episode, after so many steps of experience. Agents go on learning in it, each for itself.
    """
    shared, private = (
        np.column_stack(
            [episodes[:, 0], [[_tested(each, steps, scope, folder) for steps in _STEPS] for each in layouts]]
        )
        for scope in ("shared", "private")
    )
    curves = {
        f"One memory for {_SHARERS} foragers": (np.array([0, *_STEPS]), shared),
        "A private memory": (
            np.r_[0, _STEPS, _EPISODE * np.arange(1, episodes.shape[1])],
            np.hstack([private, episodes[:, 1:]]),
        ),
    }
    (few, shared), (many, private) = curves.values()

    def steps_to_do_well(steps: Array, food: Array) -> float:
        """For a curve that never gets there, all the steps that were tried."""
        return float(np.interp(needed, np.maximum.accumulate(food.mean(axis=0)), steps, right=many[-1]))

    def share(shared: Array, private: Array) -> float:
        """The shared curve is too steep to interpolate, so its steps are rounded up to the next that were tried."""
        steps = min(few[few >= steps_to_do_well(few, shared)], default=many[-1])
        return float(steps / max(steps_to_do_well(many, private), 1))

    measured, _, high = interval_of(share, shared, private)
    findings.claim("Steps until private memories get them to both", None, steps_to_do_well(many, private))
    holds = measured <= 0.2 and shared[:, 0].mean() < needed
    findings.claim("A shared memory gets them there in a fifth of the steps", None, measured, holds)
    findings.claim("  the high end of its 95% interval", None, high)
    _plot(findings, curves, needed)


def _tested(layout: int, steps: int, scope: str, folder: Path) -> float:
    world = {"environment.options.layout": layout}
    options: dict[str, Any] = {"layout": "inline", "agents": _SHARERS if scope == "shared" else _TESTED, "seed": 1}
    trained = run("forager", steps=steps, overrides=world | {"memory.scope": scope}, out=mkdtemp(dir=folder), **options)
    options |= {"agents": _TESTED, "seed": 0, "memory": f"{trained.folder}/memory"}
    return run("forager", episodes=1, overrides=world, out=mkdtemp(dir=folder), **options).mean_return or 0


def _plot(findings: Findings, curves: dict[str, tuple[Array, Array]], needed: float) -> None:
    axes = new_axes("Sharing a memory", "Steps of experience", f"Food in the next {_EPISODE} steps, with 95% interval")
    for (label, (steps, food)), colour in zip(curves.items(), (OURS, THEIRS), strict=True):
        means, lows, highs = np.transpose([interval(values) for values in food.T])
        axes.plot(steps, means, ".-", color=colour, label=label)
        axes.fill_between(steps, lows, highs, color=colour, alpha=0.15, linewidth=0)
    axes.axhline(needed, color="grey", linestyle="--", label="What the baselines' claims ask for")
    axes.legend(loc="lower right", frameon=False)
    findings.plot("sharing", axes)
