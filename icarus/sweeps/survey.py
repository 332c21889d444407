"""Plans every condition of a sweep, and so finds their mistakes before any is run."""

import hashlib
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from icarus.bench import Bench
from icarus.named_files import named_files
from icarus.result import figures
from icarus.run_plan import RunPlan, planned_from, resolved
from icarus.runtime.errors import UsageError
from icarus.runtime.storage import Location
from icarus.settings import Settings
from icarus.sweeps.grid import NO_LESION, Grid
from icarus.sweeps.lesions import overrides_for
from icarus.sweeps.results import check_metric, columns_of


class Survey:
    """The user's own Python must stay importable for as long as this is used."""

    def __init__(self, grid: Grid, settings: Settings, text: str, memory: Location | None) -> None:
        self.grid, self.plans, self.files = grid, list[RunPlan](), set[Path]()
        settings.changed(seed=grid.seed_of(settings, grid.repeats - 1))
        unused: list[UsageError] = []
        for condition in grid.conditions():
            own = settings.changed(overrides=settings.overrides | condition.overrides)
            try:
                with planned_from(memory, own, text, unused) as (plan, self.starts):
                    self.plans.append(plan)
                    self.files.update(*(named_files(each.agent) for each in plan.bindings.values()))
            except UsageError as error:
                raise UsageError(f"with {condition}: {error}" if condition.labels else str(error)) from None
        if len(unused) == len(self.plans):  # a baseline may well do without it
            raise unused[0]
        if grid.metric not in ("mean_return", "sensing_rate"):
            self._check_metric(self.plans[0].remembering(memory) if memory else self.plans[0])

    @property
    def digest(self) -> str:
        """Of the files that the agent names."""
        return hashlib.sha256(b"".join(sorted(file.read_bytes() for file in self.files))).hexdigest()

    def _check_metric(self, plan: RunPlan) -> None:
        """Only an agent's modules know what they count."""
        with closing(Bench(plan, range(plan.worlds if plan.binding.extent.is_one_batch else 1))) as bench:
            known = sorted(columns_of(figures(bench.totals())).keys() - {"fingerprint"})
        check_metric(self.grid.metric, known)


def spelled_out(lesions: Mapping[str, Any], settings: Settings, text: str) -> dict[str, Any]:
    """The overrides of each lesion, where they are None."""
    if NO_LESION in lesions:
        raise UsageError(f"lesion: {NO_LESION!r} stands for the whole agent, which is always run")
    found = dict(lesions)
    for name in (name for name, own in lesions.items() if own is None):
        with resolved(settings, text) as agents:
            found[name] = {
                key: value for role, each in agents.items() for key, value in overrides_for(name, each, role).items()
            }
        if not found[name]:
            raise UsageError(f"lesion: this agent has nothing that a lesion of {name} would change")
    return found
