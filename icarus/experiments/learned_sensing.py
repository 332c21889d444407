"""Figures 2 to 5 of Langley's "Learning to Sense Selectively in Physical Domains" (1997).

Each repeat is an agent that alternates a practice run with a test run in which it does not learn.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas

from icarus.charts import new_axes
from icarus.experiments.findings import Findings
from icarus.experiments.practice import FULL, keeps_up, new_pupils
from icarus.intervals import interval
from icarus.result import Result
from icarus.runtime.module import Array

_RUNS, _MANY = 10, 1_000
_SHOWN = {
    "pole": ("angle", "velocity", "acceleration"),
    "truck": ("trailer", "hitch", "wheel"),
    "flight": ("pitch", "roll", "first_left"),
}
_LESIONED = {"pole": "velocity", "truck": "hitch", "flight": "roll"}
_UNITS = {"pole": "rad", "truck": "degrees", "flight": "m"}
_FIGURES = {"pole": "figure-2", "truck": "truck", "flight": "figure-3"}
_ALL, _NO_CONDITIONS, _SUCCESSORS = "all three", "successors and durations", "successors only"
_LESIONS = {
    _ALL: {},
    _NO_CONDITIONS: {"sensing.learn_conditions": False},
    _SUCCESSORS: {"sensing.learn_conditions": False, "sensing.learn_durations": False},
}
_READ = "Chance of a read in a step"

Curves = dict[str, Array]
"""By name, with a row for each repeat and a column for each number of practice runs."""


def pole(findings: Findings, repeats: int) -> None:
    curves = _study(findings, "pole", repeats)
    whole = curves[_ALL]
    for sensor in ("angle", "velocity"):
        rate = whole[sensor][:, -1].mean()
        findings.claim(f"pole: after ten runs, {sensor} is read in under two thirds of steps", 0.67, rate, rate < 2 / 3)
    first, third = whole["acceleration"][:, [0, 2]].mean(axis=0)
    findings.claim(
        "pole: two runs cut the reads of acceleration by a factor of", 4, first / third, first / third >= 3.5
    )
    gain = curves[_NO_CONDITIONS]["velocity"][:, 0] - curves[_NO_CONDITIONS]["velocity"][:, -1]
    findings.claim("pole: without condition learning, reads of velocity fall by", 0, gain.mean(), gain.mean() < 0.02)
    with new_pupils("pole") as pupils:
        trained = pupils.practise(repeats, _RUNS)[0]
        for cycles, claim in ((1_000, "for 1,000 cycles after ten runs"), (100_000, "indefinitely under full sensing")):
            tested = (trained if cycles == 1_000 else pupils.changed(FULL)).changed(
                {"environment.options.cycles": cycles}
            )
            share = tested.test(repeats).episodes["truncated"].mean()
            findings.claim(f"pole: it stays up {claim} (the share of runs)", 1, share, share == 1)


def truck(findings: Findings, repeats: int) -> None:
    whole = _study(findings, "truck", repeats)[_ALL]
    error = whole["error"][:, -1].mean()
    findings.claim("truck: after ten runs, it docks within 3 degrees", 3, error, error <= 3)
    _compare(findings, "truck: the wheel is read more than the trailer, by", whole["wheel"], whole["trailer"])


def flight(findings: Findings, repeats: int) -> None:
    curves = _study(findings, "flight", repeats)
    whole, rolls = curves[_ALL], [each["roll"] for each in curves.values()]
    share = whole["return"].mean() / 2
    findings.claim("flight: it passes every gate, throughout (the share of gates)", 1, share, share == 1)
    _compare(findings, "flight: roll is read more than a gate's left side, by", whole["roll"], whole["first_left"])
    _compare(findings, "flight: learning successors alone lowers reads of roll, by", rolls[2][:, :1], rolls[2])
    _compare(findings, "flight: learning durations lowers them further, by", rolls[2], rolls[1])
    _compare(findings, "flight: learning conditions lowers them further, by", rolls[1], rolls[0])


def time_step_and_outside_force(findings: Findings, repeats: int) -> None:
    """The paper gives neither the other time steps nor the chances of the force."""
    curves = {}
    for figure, option, values in (("5a", "tau", (0.001, 0.005, 0.025)), ("5b", "disturbance", (0, 0.05, 0.2))):
        curves[option] = {
            f"{option} = {value}": _curves("pole", {f"environment.options.{option}": value}, repeats)["velocity"]
            for value in values
        }
        _plot(findings, f"figure-{figure}", f"The pole's velocity, by {option}", _READ, curves[option])
    slow, usual, fast = curves["tau"].values()
    _compare(findings, "pole: with a longer time step it reads more, by", fast, usual)
    findings.claim("  the chance of a read then", 0.9, fast[:, -1].mean())
    _compare(findings, "pole: with a shorter one it reads less, by", usual, slow)
    findings.claim("  the chance of a read then", 0.4, slow[:, -1].mean())
    calm, _, rough = curves["disturbance"].values()
    _compare(findings, "pole: with an outside force it reads more, by", rough, calm)


def beside_other_policies(findings: Findings, repeats: int) -> None:
    rows = []
    for domain in _SHOWN:
        with new_pupils(domain) as pupils:
            full = pupils.changed(FULL).test(tests := _MANY * repeats // 20)
            period, every = pupils.best_period(tests, partial(_is_as_good if domain == "pole" else keeps_up, full=full))
            learned = pupils.practise(repeats, _RUNS)[0].test(tests)
            for policy, each in (("full", full), (f"every {period}", every), ("learned", learned)):
                worst = each.episodes["error"].max()
                rows.append((domain, policy, each.sensing_rate, each.mean_return, each.episodes["error"].mean(), worst))
    findings.table("learned", pandas.DataFrame(rows, columns=["domain", "policy", "reads", "score", "error", "worst"]))


def _is_as_good(result: Result, full: Result) -> bool:
    """No pole falls in so short a run, so its score says nothing."""
    return bool(result.episodes["error"].mean() <= 1.1 * full.episodes["error"].mean())


def _study(findings: Findings, domain: str, repeats: int) -> dict[str, Curves]:
    """Returns the curves of each lesion."""
    curves = {name: _curves(domain, lesion, repeats) for name, lesion in _LESIONS.items()}
    whole, figure, sensor = curves[_ALL], _FIGURES[domain], _LESIONED[domain]
    _plot(
        findings, f"{figure}a", f"Sensing in the {domain} domain", _READ, {each: whole[each] for each in _SHOWN[domain]}
    )
    _plot(
        findings, f"{figure}b", f"Error in the {domain} domain", f"Error ({_UNITS[domain]})", {"error": whole["error"]}
    )
    lesions = {name: each[sensor] for name, each in curves.items()}
    _plot(findings, f"figure-4-{domain}", f"The {domain}'s {sensor}, by what is learned", _READ, lesions)
    _compare(findings, f"{domain}: ten runs lower the chance of a read, by", whole["reads"][:, :1], whole["reads"])
    before, after = whole["error"][:, [0, -1]].mean(axis=0)
    findings.claim(f"{domain}: error stays within 1.1 times the first run's", 1, after / before, after <= 1.1 * before)
    return curves


def _curves(domain: str, overrides: Mapping[str, Any], repeats: int) -> Curves:
    tests = []
    with new_pupils(domain, overrides) as pupils:
        for runs in range(_RUNS + 1):
            pupils = pupils.practise(repeats, 1)[0] if runs else pupils
            episodes = pupils.test(repeats).episodes
            rates = episodes.filter(like="reads_").div(episodes["steps"], axis=0)
            rates = rates.rename(columns=lambda name: name.removeprefix("reads_")).assign(reads=rates.mean(axis=1))
            tests.append(rates.join(episodes[["error", "return"]]))
    return {name: np.column_stack([each[name] for each in tests]) for name in tests[0].columns}


def _compare(findings: Findings, claim: str, more: Array, less: Array) -> None:
    """After the last run. It holds if the interval of the paired difference is above 0."""
    difference, low, _ = interval(more[:, -1] - less[:, -1])
    findings.claim(claim, None, difference, low > 0)


def _plot(findings: Findings, name: str, title: str, up: str, curves: Curves) -> None:
    axes, rows = new_axes(title, "Practice runs", up), []
    for order, (label, curve) in enumerate(curves.items()):
        points = np.array([interval(values) for values in curve.T])
        runs, offset = np.arange(len(points)), 0.08 * (order - (len(curves) - 1) / 2)  # curves may coincide
        errors = np.abs(points[:, 1:] - points[:, :1]).T
        axes.errorbar(runs + offset, points[:, 0], errors, label=label, marker="os^"[order], markersize=4, capsize=2)
        rows += [(label, each, *point) for each, point in enumerate(points)]
    axes.set_ylim(0, 1.05 if up == _READ else 1.3 * axes.get_ylim()[1])
    axes.legend(loc="lower left", frameon=False, title="With 95% intervals", alignment="left")
    findings.plot(name, axes)
    table = pandas.DataFrame(rows, columns=["curve", "practice_runs", "mean", "low", "high"])
    findings.file(name, table)


PARTS = pole, truck, flight, time_step_and_outside_force, beside_other_policies
