"""What Maynard and others (2013) plan: noting and typing anomalies, and what each way of choosing goals is worth."""

from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas

from icarus.api import run
from icarus.charts import OURS, THEIRS, new_axes
from icarus.environments.worlds.fire import TROUBLES
from icarus.experiments.findings import Findings
from icarus.intervals import interval
from icarus.result import Result
from icarus.runtime.scratch import scratch_folder
from icarus.sweeps.grid import SEED_SPACING

_AGENTS, _QUIET, _SPELL, _SPELLS, _IN_TIME = 10, 100, 50, 30, 20
_UNSTEADY = {"squares": 4, "failure": 0.05}
"""Slips make the streams of a quiet world vary."""
_CALIBRATED = {"anomalies.calibration": 1_000, "explanations": []}
_GENERATED: dict[str, Any] = {"explanations": [], "anomalies.calibration": 10**9}
_CONDITIONS: dict[str, dict[str, Any]] = {
    "given goals only": _GENERATED | {"generators": [], "environment.options.orders": True},
    "generated goals": _GENERATED | {"goals.interrupt": False},
    "interruption": {"explanations": []},
    "explanation": {},
}


class _Runs:
    """Each has a seed of its own, far from the others'."""

    def __init__(self, folder: Path, repeats: int) -> None:
        self._folder, self._count, self.agents = folder, 0, repeats * _AGENTS

    def __call__(self, steps: int, world: dict[str, Any], agent: dict[str, Any], **more: Any) -> Result:
        self._count += 1
        overrides = {"environment.options": {"length": steps, "quiet": _QUIET, **world}, **agent}
        options: dict[str, Any] = {
            "agents": self.agents,
            "seed": self._count * SEED_SPACING,
            "out": self._folder / str(self._count),
        }
        return run("firefighter", steps=steps, layout="inline", overrides=overrides, **options | more)


def anomalies(findings: Findings, repeats: int) -> None:
    with scratch_folder() as folder:
        runs, quiet = _Runs(folder, repeats), _UNSTEADY | {"chance": 0}
        memory = f"{runs(1_001, quiet, _CALIBRATED, agents=_AGENTS).folder}/memory"
        calm = runs(1_000, quiet, _CALIBRATED, memory=memory)
        rate = 1_000 * len(calm.anomalies) / calm.agent_steps
        findings.claim("At most one false alarm in 1,000 steps of building", None, rate, rate <= 1 and calm.mean_return)
        hasty = runs(1_000, quiet, {"explanations": []}).anomalies
        findings.claim(
            "The same after only 100 steps of an agent's own calibration", None, len(hasty) / runs.agents / 0.9
        )
        _detection(findings, runs(2 * _QUIET, _UNSTEADY, _CALIBRATED, memory=memory))
        troubled = _UNSTEADY | {"trouble": list(TROUBLES), "spell": _SPELL, "chance": 0.5}
        _typing(
            findings, runs(_SPELLS * (_QUIET + _SPELL), troubled, _CALIBRATED, memory=memory, agents=20 + 2 * repeats)
        )


def _detection(findings: Findings, result: Result) -> None:
    alarms = result.anomalies
    delays = alarms[alarms.step > _QUIET].groupby("agent").step.min() - _QUIET
    share = (delays <= _IN_TIME).sum() / result.agents
    findings.claim(f"95% of arson onsets are flagged within {_IN_TIME} steps", None, share, share >= 0.95)
    steps = np.arange(2 * _IN_TIME + 1)
    axes = new_axes("Noting arson", "Steps since the arsonist began", "Share of agents that have flagged it")
    axes.step(steps, [(delays <= step).sum() / result.agents for step in steps], where="post", color=OURS)
    axes.plot([_IN_TIME], [0.95], "x", color=THEIRS, label="The claim")
    axes.legend(loc="lower right", frameon=False)
    findings.plot("detection", axes)


def _typing(findings: Findings, result: Result) -> None:
    """Types are an agent's own. An alarm belongs to the spell in which it comes, or up to a window after which."""
    spells, moment = np.divmod(result.anomalies.step - _QUIET - 1, _QUIET + _SPELL)
    alarms = result.anomalies.assign(spell=spells, trouble=np.take(TROUBLES, spells % len(TROUBLES)))
    alarms = alarms[(moment < _SPELL + _IN_TIME) & (spells >= 0)]
    # A type for every alarm would be pure. So the first half gives each type its kind, and the second is scored.
    is_early, keys = alarms.spell < _SPELLS / 2, ["agent", "type"]
    kinds = alarms[is_early].groupby(keys).trouble.agg(lambda each: each.mode()[0]).rename("kind")
    late = alarms[~is_early].join(kinds, on=keys).assign(is_pure=lambda each: each.kind == each.trouble)
    purity, types = late.is_pure.mean(), alarms.groupby(keys).ngroups / result.agents
    findings.claim("Three kinds of anomaly are typed with 90% purity, on later spells", None, purity, purity >= 0.9)
    findings.claim(f"Types that an agent gives to its {_SPELLS} spells of those", None, types)
    spells_of_a_kind = result.agents * result.step / (_QUIET + _SPELL) / len(TROUBLES)
    flagged = alarms.drop_duplicates(["agent", "spell"]).groupby("trouble").size() / spells_of_a_kind
    table = pandas.DataFrame({"flagged": flagged, "purity": late.groupby("trouble").is_pure.mean()})
    findings.table("anomalies", table.reset_index())


def scores(findings: Findings, repeats: int) -> None:
    rows = []
    with scratch_folder() as folder:
        runs = _Runs(folder, repeats)
        for name, agent in _CONDITIONS.items():
            mean, low, high = interval(runs(1_000, {}, agent).episodes["return"].to_numpy())
            rows.append({"goals": name, "score": mean, "low": low, "high": high})
    findings.claim(f"Score in the fire world with {rows[0]['goals']}", None, rows[0]["score"])  # type: ignore[arg-type]
    findings.table("scores", table := pandas.DataFrame(rows))
    for before, after in pairwise(table.itertuples()):
        findings.claim(
            f"It rises with {after.goals}, beyond both 95% intervals", None, after.score, after.low > before.high
        )
    axes = new_axes(
        "The fire world", "Each condition adds to the one before", "Score in 1,000 steps, with 95% interval"
    )
    errors = [table.score - table.low, table.high - table.score]
    axes.bar_label(axes.bar(table.goals, table.score, yerr=errors, color=OURS, capsize=6), fmt="%.0f", padding=3)
    findings.plot("scores", axes)


PARTS = anomalies, scores
