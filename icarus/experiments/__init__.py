"""The papers' experiments."""

import importlib
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from icarus.runtime.arguments import checked
from icarus.runtime.errors import UsageError, did_you_mean

if TYPE_CHECKING:
    from icarus.experiments.findings import Findings

EXPERIMENTS = {
    "goal-generation": ("goal_trees", "fire_world"),
    "motor-skills": ("motor_skills",),
    "selective-sensing": ("learned_sensing", "future_sensing"),
    "whole-agent": ("whole_agent", "tracks"),
}
"""Each is some modules with `PARTS`: functions of the findings and the number of repeats."""
REPEATS = 20


@checked
def reproduce(
    name: str,
    *,
    out: str | PathLike[str] | None = None,
    repeats: int = REPEATS,
    on_part: Callable[[str], object] = lambda _: None,
) -> Findings:
    """Runs a paper's experiments, and writes their claims, tables and plots to a new or empty folder."""
    import pandas

    from icarus.experiments.findings import Findings
    from icarus.runtime.run_folder import RunFolder

    if name not in EXPERIMENTS:
        raise UsageError(f"there is no experiment {name!r}{did_you_mean(name, EXPERIMENTS)}")
    if not 1 <= repeats <= 1_000:
        raise UsageError(f"repeats: should be from 1 to 1,000, not {repeats!r}")
    folder = RunFolder.create(None if out is None else Path(out), name)
    findings = Findings(Path(folder.location.path))
    for module in EXPERIMENTS[name]:
        for part in importlib.import_module(f"{__name__}.{module}").PARTS:
            on_part(part.__name__.replace("_", " "))
            part(findings, repeats)
    findings.file("claims", pandas.DataFrame(findings.claims))
    return findings
