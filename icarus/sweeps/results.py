"""What a sweep has found."""

import json
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas
import pyarrow
import pyarrow.parquet

from icarus.bench import by_agent
from icarus.charts import OURS, literal_text, new_axes
from icarus.intervals import interval
from icarus.pages import page, write_csv
from icarus.runtime.arguments import checked
from icarus.runtime.errors import Damaged, UsageError, did_you_mean, printable
from icarus.runtime.paths import user_path
from icarus.runtime.storage import Location, Place
from icarus.settings import Settings
from icarus.sweeps.grid import Grid, files_of_runs, read_grid

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_PLOTTED, _LETTERS = 200, 70


class Sweep:
    """The runs that are done. Opening one runs no code from it."""

    @checked
    def __init__(self, folder: Place) -> None:
        self.folder, location = user_path(folder), Location.of(folder)
        self._grid: Grid = read_grid(location)
        self._settings, self._conditions = Settings.read(location), self._grid.conditions()
        self._files = files_of_runs(self.folder)
        self.planned = len(self._conditions) * self._grid.repeats
        """How many runs there are to be."""

    @cached_property
    def table(self) -> pandas.DataFrame:
        """A row for each run."""
        return pandas.DataFrame([self._labels(number) | columns_of(found) for number, found in self._figures.items()])

    @cached_property
    def episodes(self) -> pandas.DataFrame:
        """A row for each episode of each run."""
        frames = []
        for number, file in self._files.items():
            if len(own := pandas.read_parquet(file)):
                own = by_agent(own)
                frames.append(pandas.DataFrame(self._labels(number), own.index).join(own))
        return pandas.concat(frames, ignore_index=True) if frames else pandas.DataFrame()

    @property
    def seconds(self) -> float:
        """Spent stepping, by all runs together."""
        return float(sum(found["seconds"] for found in self._figures.values()))

    @checked
    def compare(self, metric: str | None = None) -> pandas.DataFrame:
        """For each condition, the mean over its repeats and that mean's 95% interval."""
        metric, numbers = metric or self._grid.metric, np.array(list(self._files), int) // self._grid.repeats
        known = [name for name in self.table if name not in self._labels(0) and name != "fingerprint"]
        if self._files:
            check_metric(metric, known)
        rows = []
        for number, values in self.table[metric].astype(float).groupby(numbers) if self._files else ():
            found = interval(values.dropna().to_numpy())
            rows.append(
                self._conditions[number].labels
                | dict(zip((metric, "low", "high"), found, strict=True))
                | {"runs": values.count()}
            )
        return pandas.DataFrame(rows)

    def export(self) -> None:
        write_csv(self.table, self.folder / "table.csv")
        with literal_text():
            self._plot().get_figure(root=True).savefig(self.folder / "comparison.png", dpi=130)  # type: ignore[union-attr]

    def __repr__(self) -> str:
        text = self.compare().to_string(index=False, float_format="{:.4g}".format)
        lines = list(map(printable, text.splitlines()))
        if self._files and self._grid.metric == "mean_return" and not self.table["episodes"].all():
            lines.append("in some runs no episode has ended, so they have no return; give more steps, or episodes")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        from icarus.curves import picture

        with literal_text():
            plot = picture("Means, with 95% intervals", self._plot())
        return page("sweep.html", folder=self.folder, comparison=self.compare(), picture=plot)

    @cached_property
    def _figures(self) -> dict[int, dict[str, Any]]:
        return {number: figures_in(file) for number, file in self._files.items()}

    def _labels(self, number: int) -> dict[str, Any]:
        condition, repeat = self._conditions[number // self._grid.repeats], number % self._grid.repeats
        return condition.labels | {"repeat": repeat, "seed": self._grid.seed_of(self._settings, repeat)}

    def _plot(self) -> Axes:
        rows, keys = self.compare()[:_MOST_PLOTTED], list(self._conditions[0].labels)
        labels = [printable(", ".join(str(row[key]) for key in keys))[:_LETTERS] for row in rows.to_dict("records")]
        title = f"{Path(self._settings.agent).stem}{', by ' * bool(keys)}{', '.join(keys)}"
        axes = new_axes("", f"{self._grid.metric}, with its 95% interval", "", (7, 1.4 + 0.28 * len(rows)))
        axes.get_figure(root=True).suptitle(title, wrap=True)  # type: ignore[union-attr]
        if len(rows):
            mean, low, high = (rows[name].to_numpy() for name in (self._grid.metric, "low", "high"))
            axes.errorbar(mean, range(len(rows)), xerr=[mean - low, high - mean], fmt="o", color=OURS, capsize=3)
            axes.set_yticks(range(len(rows)), labels)
            axes.set_ylim(len(rows) - 0.5, -0.5)
            axes.grid(axis="x", alpha=0.3)
        return axes


def check_metric(metric: str, known: list[str]) -> None:
    if metric not in known:
        raise UsageError(f"metric: the runs have no {metric!r}{did_you_mean(metric, known)}")


def columns_of(figures: dict[str, Any]) -> dict[str, Any]:
    """A run's time is left out, so that the table is the same whenever it is made."""
    kept = {
        name.removeprefix("finished_"): each for name, each in figures.items() if name not in ("metrics", "seconds")
    }
    return kept | dict(figures["metrics"])


def figures_in(file: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(pyarrow.parquet.read_schema(file).metadata[b"figures"]))
    except OSError, pyarrow.ArrowException, KeyError, TypeError, ValueError:
        raise Damaged(f"{file}: damaged; `icarus resume` does that run again") from None
