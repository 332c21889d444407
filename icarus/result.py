"""The results of a run, as of its latest checkpoint."""

import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from icarus.runtime.checkpoints import Checkpoints
from icarus.runtime.errors import Damaged, UsageError
from icarus.runtime.roles import of_role, split_role
from icarus.runtime.run_folder import RunFolder, State
from icarus.runtime.storage import Location
from icarus.runtime.tables import read_table
from icarus.settings import Settings

if TYPE_CHECKING:
    import pandas

    from icarus.concepts.contents import Memory


@dataclass(frozen=True)
class Result:
    folder: Path | str
    """Text if it is a URL."""
    state: State
    step: int
    agents: int
    agent_steps: int
    finished_episodes: int
    mean_return: float | None
    sensing_rate: float | None
    seconds: float
    fingerprint: str
    metrics: dict[str, float | None]
    actors: list[dict[str, Any]] = field(repr=False)
    _lineage: dict[int, int] = field(repr=False)

    @cached_property
    def episodes(self) -> pandas.DataFrame:
        """A row for each episode that has ended, by agent and then by episode."""
        episodes = self._table("episodes", "episode").drop(columns="hash", errors="ignore")
        if len(episodes) < self.finished_episodes:
            raise UsageError(f"{self.folder}/episodes: some of the run's files are missing")
        return episodes

    @cached_property
    def goals(self) -> pandas.DataFrame:
        """A row for each change to an agent's goals, with its reason, by agent and then in order."""
        return self._table("goals", "step")

    @cached_property
    def anomalies(self) -> pandas.DataFrame:
        """A row for the onset of each anomaly, by agent and then in order."""
        return self._table("anomalies", "step")

    @cached_property
    def timing(self) -> pandas.DataFrame:
        """In real time, a row for each step of each cohort: whether it met its deadline, and the latency."""
        return self._table("timing", "step")

    @cached_property
    def memory(self) -> Memory:
        """What was learned, for showing. For a team, open each role's with `Memory`."""
        from icarus.concepts.contents import Memory

        return Memory(f"{self.folder}/memory")

    def _repr_html_(self) -> str:
        from icarus.curves import curve_pictures
        from icarus.pages import page

        run = Location.of(self.folder)
        pictures = [
            each for role in Settings.read(run).agents_by_role for each in curve_pictures(run, self._lineage, role)
        ]
        return page("result.html", result=self, pictures=pictures)

    def summary(self) -> dict[str, Any]:
        """What `icarus run --json` prints."""
        summary = {each.name.removeprefix("finished_"): getattr(self, each.name) for each in fields(self)[:-1]}
        return summary | {"folder": str(self.folder)}

    def _table(self, name: str, order: str) -> pandas.DataFrame:
        """A team's has the column `role` first."""
        import pandas

        frames, run = [], Location.of(self.folder)
        for folder in (run / each for each in run.names() if split_role(each)[0] == name):
            if (table := read_table(folder, self._lineage)) is not None:
                frames.append(table.sort_by([("agent", "ascending"), (order, "ascending")]).to_pandas())
                if role := split_role(folder.name)[1]:
                    frames[-1].insert(0, "role", role)
        return pandas.concat(frames, ignore_index=True) if frames else pandas.DataFrame()


def result_of(folder: RunFolder) -> Result:
    folder.refuse_a_sweep()
    checkpoints = Checkpoints(folder.location)
    status, step = folder.status(), checkpoints.latest()
    if step is None:
        raise UsageError(f"{folder.location}: the run has no checkpoint yet, and so no results")
    try:
        by_role, (seconds, lineage, *_) = checkpoints.totals(step), checkpoints.manifest(step)
    except Damaged as error:
        raise Damaged(f"{error}; `icarus resume` tries the checkpoints before it") from None

    found = figures(by_role)
    found["metrics"] |= _punctuality(folder.location, lineage)
    return Result(
        folder=folder.location.absolute().for_users,
        state=status.state,
        step=step,
        seconds=seconds,
        **found,
        actors=status.actors,
        _lineage=lineage,
    )


def figures(by_role: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """Those of a `Result`, from the modules' totals."""

    def sums(name: str) -> Any:
        return sum(totals[name].sum() for totals in by_role.values())

    reads = [(own[name].sum(), own["steps"].sum()) for own in by_role.values() for name in own if name[:6] == "reads."]
    metrics = {name: value for role, totals in by_role.items() for name, value in _metrics(role, totals).items()}
    traces = b"".join(totals["trace"].astype("<u8").tobytes() for totals in by_role.values())
    return {
        "agents": sum(len(totals["steps"]) for totals in by_role.values()),
        "agent_steps": int(sums("steps")),
        "finished_episodes": int(sums("finished")),
        "mean_return": _ratio(sums("finished_return"), sums("finished")),
        "sensing_rate": _ratio(sum(count for count, _ in reads), sum(steps for _, steps in reads)),
        "fingerprint": hashlib.sha256(traces).hexdigest()[:32],
        "metrics": metrics | {"interrupted_episodes": int(sums("interrupted"))},
    }


def _metrics(role: str, totals: Mapping[str, Any]) -> dict[str, float | None]:
    def named(prefix: str) -> list[tuple[str, Any]]:
        return [(name.removeprefix(prefix), rows.sum()) for name, rows in totals.items() if name.startswith(prefix)]

    steps = totals["steps"].sum()
    metrics = {
        **({"mean_return": _ratio(totals["finished_return"].sum(), totals["finished"].sum())} if role else {}),
        **{f"sensing_rate_{name}": _ratio(reads, steps) for name, reads in named("reads.")},
        **{name: _ratio(total, steps) for name, total in named("mean.")},
        **{name: int(total) for name, total in named("total.")},
    }
    return {of_role(name, role): value for name, value in metrics.items()}


def _punctuality(run: Location, lineage: dict[int, int]) -> dict[str, float | None]:
    """Of a run in real time."""
    if (timing := read_table(run / "timing", lineage)) is None:
        return {}
    import numpy as np

    quantiles = np.nanquantile(timing["latency"].to_numpy(), [0.5, 0.99, 1]).tolist()
    latencies = dict(zip(("latency_median", "latency_99th", "latency_most"), quantiles, strict=True))
    return {"deadlines": len(timing), "missed_deadlines": int((~timing["met"].to_numpy()).sum()), **latencies}


def _ratio(total: float, count: int) -> float | None:
    """None where JSON has no number for it."""
    return float(total / count) if count and math.isfinite(total) else None
