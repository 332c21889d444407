"""What an experiment finds, and how that is written down."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from icarus.runtime.module import Array

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes

SEED_SPACING = 1_000_000
"""Between repeats. Agent i of a Gymnasium world starts from seed + i, so closer seeds could share worlds."""
OURS, THEIRS = "#3b6ea5", "#c8553d"


class Claim(NamedTuple):
    claim: str
    paper: float | None
    """None if the paper gives no figure."""
    measured: float
    holds: bool | None
    """None for a figure that is only reported."""


@dataclass
class Findings:
    folder: Path
    claims: list[Claim] = field(default_factory=list)
    tables: dict[str, "pandas.DataFrame"] = field(default_factory=dict)

    def claim(self, claim: str, paper: float | None, measured: float, holds: object = None) -> None:
        self.claims.append(Claim(claim, paper, float(f"{measured:.4g}"), None if holds is None else bool(holds)))

    def table(self, name: str, table: "pandas.DataFrame") -> None:
        self.tables[name] = table
        table.to_csv(self.folder / f"{name}.csv", index=False)

    def plot(self, name: str, axes: "Axes") -> None:
        axes.get_figure(root=True).savefig(self.folder / f"{name}.png", dpi=130)  # type: ignore[union-attr]


def new_axes(title: str, across: str, up: str) -> "Axes":
    from matplotlib.figure import Figure

    axes = Figure(figsize=(7, 4.4), layout="constrained").add_subplot(title=title, xlabel=across, ylabel=up)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def interval(values: Array) -> tuple[float, float, float]:
    """The mean, and its 95% confidence interval by the bootstrap."""
    return interval_of(np.mean, values)


def interval_of(statistic: Callable[..., Any], *samples: Array) -> tuple[float, float, float]:
    """The same for any function of samples whose rows are paired."""
    value, count = float(statistic(*samples)), len(samples[0])
    resampled = np.random.default_rng(0).choice(count, (2_000, count))
    low, high = np.quantile([statistic(*(each[rows] for each in samples)) for rows in resampled], [0.025, 0.975])
    return value, float(min(low, value)), float(max(high, value))
