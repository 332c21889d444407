"""The effects that section 5 of Langley and others (1990) claims for MAEANDER. The paper gives no figures."""

from typing import Any

import numpy as np
import pandas

from icarus.actors.motor.maeander import Maeander
from icarus.charts import OURS, THEIRS, new_axes
from icarus.experiments.findings import Findings
from icarus.intervals import interval
from icarus.knowledge.arm import ArmSection
from icarus.runtime.module import Array
from icarus.skills.skills import Skills, perform
from icarus.sweeps.grid import SEED_SPACING

_JOINTS = [{"axis": [0, 0, 1]}, {"axis": [0, 1, 0], "link": [1, 0, 0]}, {"axis": [0, 1, 0], "link": [1, 0, 0]}]
_LINES, _TRIALS, _STEPS = 12, 30, 100
_SHOWN, _TESTED = 5, 20
_UP = "Mean error of the hand, on a line of length 1"

_KINDS = {
    "arc": lambda t: (t, 0 * t, 0.4 * np.sin(np.pi * t)),
    "lift": lambda t: (np.clip(2 * t - 0.5, 0, 1), 0 * t, 2 * np.minimum(0.25, np.minimum(t, 1 - t))),
    "wave": lambda t: (t, 0 * t, 0.2 * np.sin(2 * np.pi * t)),
    "push": lambda t: (t, 0 * t, 0 * t),
    "stir": lambda t: (0.3 * np.cos(2 * np.pi * t), 0.3 * np.sin(2 * np.pi * t), 0 * t),
}


def _errors(repeats: int, trials: int = _TRIALS, steps: int = _STEPS, **options: Any) -> Array:
    """By trial and repeat. A repeat is some random lines of length 1, each practised by an agent of its own."""
    settings = {"joints": _JOINTS, "speed": 1.0001 / steps, "tolerance": 1e-5, "states": 32, **options}
    maeander = Maeander(ArmSection.model_validate(settings), (), repeats * _LINES)
    lines = [
        _line(maeander, random)
        for seed in range(repeats)
        for random in [np.random.default_rng(seed * SEED_SPACING)] * _LINES
    ]
    postures, targets = map(np.array, zip(*lines, strict=True))
    movements = (perform(maeander, np.zeros(len(lines), int), targets, postures) for _ in range(trials))
    errors = [[each.errors[1 : steps + 1].mean() for each in trial] for trial in movements]
    return np.asarray(np.reshape(errors, (trials, repeats, _LINES)).mean(axis=2))


def _line(maeander: Maeander, random: np.random.Generator) -> tuple[Array, Array]:
    """It keeps clear of the arm's axis and of its full stretch."""
    while True:
        posture, direction = random.uniform([-1, -1.5, 0.7], [1, 0, 2.3]), random.normal(size=3)
        points = maeander.hands_at(posture[None]) + np.linspace(0, 1, 9)[:, None] * direction / np.linalg.norm(
            direction
        )
        if np.hypot(*points.T[:2]).min() > 0.5 and np.linalg.norm(points, axis=1).max() < 1.9:
            return posture, points[-1]


def _table(name: str, values: Any, errors: Any) -> pandas.DataFrame:
    return pandas.DataFrame(
        map(interval, errors), pandas.Index(values, name=name), ["error", "low", "high"]
    ).reset_index()


def _draw(axes: Any, table: pandas.DataFrame, colour: str = OURS, **style: Any) -> None:
    axes.fill_between(table.iloc[:, 0], table.low, table.high, color=colour, alpha=0.2, linewidth=0)
    axes.plot(table.iloc[:, 0], table.error, "o-", color=colour, markersize=4, **style)
    axes.set_yscale("log")


def _in_logs(axes: Any, ticks: list[int]) -> None:
    axes.set_xscale("log")
    axes.set_xticks(ticks, map(str, ticks))
    axes.set_xticks([], minor=True)


def practice(findings: Findings, repeats: int) -> None:
    trials = np.arange(1, _TRIALS + 1)
    findings.table("practice", table := _table("trial", trials, _errors(repeats)))
    power, exponential = (np.corrcoef(each, np.log(table.error))[0, 1] ** 2 for each in (np.log(trials), trials))
    findings.claim("A power law of practice: log-log R² of at least 0.95", None, power, power >= 0.95)
    findings.claim("An exponential fits less well: its R²", None, exponential, exponential < power)
    gain = table.error.iloc[0] / table.error.iloc[-1]
    findings.claim(f"Error on a straight line falls 20 times in {_TRIALS} trials", None, gain, gain >= 20)
    usual = _errors(repeats, tolerance=None, states=16).mean(axis=1)
    findings.claim("The same with the default tolerance, within which it learns no more", None, usual[0] / usual[-1])
    axes, fit = new_axes("Practice", "Trial", _UP), np.polyfit(np.log(trials), np.log(table.error), 1)
    _draw(axes, table, label="Measured, with 95% interval")
    axes.plot(
        trials, np.exp(np.polyval(fit, np.log(trials))), "--", color=THEIRS, label=f"Power law, exponent {fit[0]:.2f}"
    )
    _in_logs(axes, [1, 2, 5, 10, 20, 30])
    axes.legend(frameon=False)
    findings.plot("practice", axes)


def speed_and_accuracy(findings: Findings, repeats: int) -> None:
    durations = [25, 50, 100, 200, 400]
    errors = np.array([_errors(repeats, 15, steps) for steps in durations])
    novice, expert = (_table("steps", durations, errors[:, trial]) for trial in (0, -1))
    findings.table("speed", novice.merge(expert, on="steps", suffixes=("_at_first", "_in_trial_15")))
    before, after = (each.error.iloc[0] - each.error.iloc[-1] for each in (novice, expert))
    findings.claim(
        "Faster is less accurate: error in 25 steps less that in 400", None, before, (np.diff(novice.error) < 0).all()
    )
    findings.claim("Practice shrinks that", None, after, abs(after) < before / 2)
    axes = new_axes("Speed and accuracy", "Steps that the movement takes", _UP)
    _draw(axes, novice, THEIRS, label="First trial")
    _draw(axes, expert, label="15th trial")
    _in_logs(axes, durations)
    axes.legend(frameon=False)
    findings.plot("speed", axes)


def monitoring(findings: Findings, repeats: int) -> None:
    periods = [1, 2, 5, 10, 20]
    findings.table(
        "monitoring", table := _table("period", periods, [_errors(repeats, 1, monitor=n)[0] for n in periods])
    )
    ratio = table.error.iloc[-1] / table.error.iloc[2]
    findings.claim(
        "Closer monitoring is more accurate: error every 20 steps over every 5",
        None,
        ratio,
        (np.diff(table.error) > 0).all(),
    )
    _draw(axes := new_axes("Monitoring, in the first trial", "Steps from one check to the next", _UP), table)
    _in_logs(axes, periods)
    findings.plot("monitoring", axes)


def bias(findings: Findings, repeats: int) -> None:
    biases = [0, 0.1, 0.25, 0.5, 0.75, 1]
    findings.table("bias", table := _table("bias", biases, [_errors(repeats, bias=each)[-1] for each in biases]))
    best = table.iloc[table.error.argmin()]
    findings.claim(
        "The best bias is between 0 and 1, beyond their intervals",
        None,
        best.bias,
        best.high < table.low.iloc[[0, -1]].min(),
    )
    _draw(
        axes := new_axes(f"Bias, after {_TRIALS} trials", "From always tuning (0) to always adding a state (1)", _UP),
        table,
    )
    findings.plot("bias", axes)


def _watched(kind: str, random: np.random.Generator) -> Array:
    """Anywhere, at half to twice the size, turned and stretched a little, at an uneven pace, and with noise."""
    times = np.linspace(0, 1, random.integers(30, 120))
    points = np.column_stack(_KINDS[kind](times ** random.uniform(0.7, 1.4))) * random.uniform(0.75, 1.25, 3)
    turned = (points[:, 0] + 1j * points[:, 1]) * np.exp(1j * random.uniform(-0.4, 0.4))
    points = np.column_stack([turned.real, turned.imag, points[:, 2]]) + random.normal(0, 0.02, points.shape)
    return np.asarray(points * 2 ** random.uniform(-1, 1) + random.uniform(-3, 3, 3))


def recognition(findings: Findings, repeats: int) -> None:
    pairs = []
    for seed in range(0, repeats * SEED_SPACING, SEED_SPACING):
        random, skills = np.random.default_rng(seed), Skills()
        for kind in [*_KINDS] * _SHOWN:
            skills.observe(_watched(kind, random), kind)
        pairs += [(kind, skills.recognise(_watched(kind, random))) for kind in [*_KINDS] * _TESTED]
    actual, named = np.array(pairs).T
    findings.table(
        "recognition", pandas.crosstab(actual, named, rownames=["actual \\ recognised"], colnames=[""]).reset_index()
    )
    share = float((actual == named).mean())
    findings.claim(
        f"Five kinds of movement, each shown {_SHOWN} times, are recognised at 95%", None, share, share >= 0.95
    )


PARTS = practice, speed_and_accuracy, monitoring, bias, recognition
