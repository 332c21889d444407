"""The results of a run, as of its latest checkpoint."""

import hashlib
import math
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from icarus.runtime.checkpoints import Checkpoints
from icarus.runtime.errors import UsageError
from icarus.runtime.run_folder import RunFolder, State
from icarus.runtime.tables import files_up_to

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True)
class Result:
    folder: Path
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

    @classmethod
    def read(cls, folder: RunFolder) -> Self:
        checkpoints = Checkpoints(folder.path)
        status, step = folder.status(), checkpoints.latest()
        if step is None:
            raise UsageError(f"{folder.path}: the run has no checkpoint yet, and so no results")
        totals = checkpoints.totals(step)
        agent_steps, episodes = int(totals["steps"].sum()), int(totals["finished"].sum())

        def means(prefix: str) -> dict[str, float | None]:
            named = {name.removeprefix(prefix): sums for name, sums in totals.items() if name.startswith(prefix)}
            return {name: _ratio(sums.sum(), agent_steps) for name, sums in named.items()}

        reads = [counts.sum() for name, counts in totals.items() if name.startswith("reads.")]
        return cls(
            folder=folder.path.absolute(),
            state=status.state,
            step=step,
            agents=len(totals["steps"]),
            agent_steps=agent_steps,
            finished_episodes=episodes,
            mean_return=_ratio(totals["finished_return"].sum(), episodes),
            sensing_rate=_ratio(sum(reads), len(reads) * agent_steps),
            seconds=checkpoints.seconds(step),
            fingerprint=hashlib.sha256(totals["trace"].astype("<u8").tobytes()).hexdigest()[:32],
            metrics={
                **{f"sensing_rate_{name}": rate for name, rate in means("reads.").items()},
                **means("mean."),
                **{name[6:]: int(counts.sum()) for name, counts in totals.items() if name.startswith("total.")},
                "interrupted_episodes": int(totals["interrupted"].sum()),
            },
            actors=status.actors,
        )

    @cached_property
    def episodes(self) -> "pandas.DataFrame":
        """A row for each episode that has ended, by agent and then by episode."""
        episodes = self._table("episodes", "episode")
        if len(episodes) < self.finished_episodes:
            raise UsageError(f"{self.folder / 'episodes'}: some of the run's files are missing")
        return episodes

    @cached_property
    def goals(self) -> "pandas.DataFrame":
        """A row for each change to an agent's goals, with its reason, by agent and then in order."""
        return self._table("goals", "step")

    @cached_property
    def anomalies(self) -> "pandas.DataFrame":
        """A row for the onset of each anomaly, by agent and then in order."""
        return self._table("anomalies", "step")

    def summary(self) -> dict[str, Any]:
        """What `icarus run --json` prints."""
        summary = {each.name.removeprefix("finished_"): getattr(self, each.name) for each in fields(self)}
        return summary | {"folder": str(self.folder)}

    def _table(self, name: str, order: str) -> "pandas.DataFrame":
        import pandas
        import pyarrow
        import pyarrow.parquet

        tables = []
        for path in files_up_to(self.folder / name, self.step):
            try:
                tables.append(pyarrow.parquet.read_table(path))
            except (OSError, pyarrow.ArrowException) as error:
                raise UsageError(f"{path}: damaged: {error}") from None
        if not tables:
            return pandas.DataFrame()
        return pyarrow.concat_tables(tables).sort_by([("agent", "ascending"), (order, "ascending")]).to_pandas()


def _ratio(total: float, count: int) -> float | None:
    """None where JSON has no number for it."""
    return float(total / count) if count and math.isfinite(total) else None
