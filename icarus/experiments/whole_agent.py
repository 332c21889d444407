"""Whole agents in the two worlds of Langley and others (1990, section 6.5): how they learn, and what each module adds.

They are measured on layouts and catalogues that no tuning has used, and those are the units of the intervals.
"""

from pathlib import Path
from tempfile import mkdtemp
from typing import Any, NamedTuple

import pandas

from icarus.charts import new_axes
from icarus.experiments.findings import Findings
from icarus.experiments.sharing import compare_memories
from icarus.intervals import interval, interval_of
from icarus.runtime.module import Array
from icarus.runtime.scratch import scratch_folder
from icarus.sweeps.lesions import LESIONS
from icarus.sweeps.sweep import sweep

_UNSEEN, _GROUP, _LENGTH, _EXPERIENCED = 1_000, 10, 500, 3
"""The first layout; the agents in each; the steps of an episode; and how many of the last count as experienced."""
_WHOLE = "whole"
_NO_DELIBERATION = LESIONS["goals"]["goals"]
_BASELINES = {"random-walker": 3.0, "reactive-forager": 1.5}


class Study(NamedTuple):
    world: str
    option: str
    episodes: int
    lesions: dict[str, dict[str, Any]]
    """Where a sweep's own do not suit this agent."""


_FORAGER = Study(
    "forager",
    "layout",
    8,
    {
        "goals": _NO_DELIBERATION | {f"drives.{each}.priority": 1 for each in range(3)},
        "motor": {"modules.motor": "icarus.experiments.clockwork:Clockwork", "planning.patience": 22},
        "memory": {"places.learn": False, "planning.learn": False},
    },
)
_WORKSHOP = Study(
    "workshop",
    "catalogue",
    6,
    {
        "goals": _NO_DELIBERATION | {"drives.0.priority": 1},
        "memory": {"recognition.learn": False, "arm.learn": False, "planning.learn": False},
    },
)


def forager(findings: Findings, repeats: int) -> None:
    with scratch_folder() as folder:
        curves = _lesions(findings, _FORAGER, repeats, folder)
        late, needed = curves[_WHOLE][:, -_EXPERIENCED:].mean(axis=1), 0.0
        for baseline, factor in _BASELINES.items():
            curves[baseline] = _measure(baseline, _FORAGER._replace(episodes=_EXPERIENCED), {}, repeats, folder)[
                _WHOLE
            ]["return"]
            theirs = curves[baseline].mean(axis=1).clip(0.01)
            ratio, low, _ = interval_of(lambda ours, theirs: ours.mean() / theirs.mean(), late, theirs)
            claim = f"Experienced foragers gather {factor:g} times the food of {baseline}"
            findings.claim(claim, None, ratio, ratio >= factor)
            findings.claim("  the low end of its 95% interval", None, low)
            findings.claim("  the share of layouts in which they do", None, (late >= factor * theirs).mean())
            needed = max(needed, factor * theirs.mean())
        _plot_curves(findings, _FORAGER, curves, "Food")
        compare_memories(findings, range(_UNSEEN, _UNSEEN + repeats), curves[_WHOLE], needed, folder)


def workshop(findings: Findings, repeats: int) -> None:
    with scratch_folder() as folder:
        _plot_curves(findings, _WORKSHOP, _lesions(findings, _WORKSHOP, -(-repeats // 2), folder), "Blocks shipped")


def _measure(
    agent: str, study: Study, lesions: dict[str, Any], groups: int, folder: Path
) -> dict[str, dict[str, Array]]:
    """For each lesion: the mean return, and the mean cost of sensing, by group and episode."""
    options = {"world": study.world, "option": study.option, "first": _UNSEEN, "group": _GROUP, "length": _LENGTH}
    episodes = sweep(
        agent,
        lesions=lesions,
        repeats=1,
        agents=groups * _GROUP,
        episodes=study.episodes,
        overrides={"environment": {"world": "icarus.experiments.variety:Variety", "options": options}},
        out=mkdtemp(dir=folder),
    ).episodes
    return {
        lesion: {
            name: own[name].to_numpy().reshape(groups, _GROUP, -1).mean(axis=1) for name in ("return", "sensing_cost")
        }
        for lesion, own in (
            episodes.replace({"lesion": {"none": _WHOLE}}).groupby("lesion", sort=False)
            if lesions
            else [(_WHOLE, episodes)]
        )
    }


def _lesions(findings: Findings, study: Study, groups: int, folder: Path) -> dict[str, Array]:
    """Returns the learning curves."""
    measured = _measure(study.world, study, {name: study.lesions.get(name) for name in LESIONS}, groups, folder)
    whole, rows = measured[_WHOLE]["return"], []
    gain, low, _ = interval(whole[:, -_EXPERIENCED:].mean(axis=1) - whole[:, 0])
    findings.claim(f"{study.world}: the score rises from the first episode to the last ones, by", None, gain, low > 0)
    for name, own in measured.items():
        score, cost = (own[each][:, -_EXPERIENCED:].mean(axis=1) for each in ("return", "sensing_cost"))
        rows.append((name, *interval(score), cost.mean()))
        if name != _WHOLE:
            judged, sign = ("sensing_cost", 1) if name == "sensing" else ("return", -1)
            harm, low, _ = interval(sign * (own[judged] - measured[_WHOLE][judged])[:, -_EXPERIENCED:].mean(axis=1))
            effect = "raises the cost of sensing" if name == "sensing" else "lowers the score"
            findings.claim(f"{study.world}: a lesion of {name} {effect}, by", None, harm, low > 0)
    findings.table(
        f"{study.world}-lesions", pandas.DataFrame(rows, columns=["lesion", "score", "low", "high", "sensing_cost"])
    )
    return {name: own["return"] for name, own in measured.items()}


def _plot_curves(findings: Findings, study: Study, curves: dict[str, Array], score: str) -> None:
    axes = new_axes(f"The {study.world}, whole and with each lesion", "Episode", f"{score} in {_LENGTH} steps")
    rows = []
    for name, curve in curves.items():
        if name in _BASELINES:
            axes.axhline(curve.mean(), color="grey", linestyle=":" if "random" in name else "--", label=name)
            continue
        points = [(name, episode, *interval(values)) for episode, values in enumerate(curve.T, 1)]
        episodes, means, lows, highs = list(zip(*points, strict=True))[1:]
        style = {"color": "black", "linewidth": 2.5, "zorder": 3} if name == _WHOLE else {}
        (line,) = axes.plot(episodes, means, label=name, **style)  # type: ignore[arg-type]
        axes.fill_between(episodes, lows, highs, color=line.get_color(), alpha=0.1, linewidth=0)
        rows += points
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, title="With 95% intervals", alignment="left")
    findings.plot(f"{study.world}-curves", axes)
    table = pandas.DataFrame(rows, columns=["lesion", "episode", "score", "low", "high"])
    findings.file(f"{study.world}-curves", table)


PARTS = forager, workshop
