"""What an experiment finds, and how that is written down."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from icarus.pages import write_csv

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes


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
    tables: dict[str, pandas.DataFrame] = field(default_factory=dict)

    def claim(self, claim: str, paper: float | None, measured: float, holds: object = None) -> None:
        self.claims.append(Claim(claim, paper, float(f"{measured:.4g}"), None if holds is None else bool(holds)))

    def table(self, name: str, table: pandas.DataFrame) -> None:
        self.tables[name] = table
        self.file(name, table)

    def file(self, name: str, table: pandas.DataFrame) -> None:
        """For a table that is too long to print."""
        write_csv(table, self.folder / f"{name}.csv")

    def plot(self, name: str, axes: Axes) -> None:
        axes.get_figure(root=True).savefig(self.folder / f"{name}.png", dpi=130)  # type: ignore[union-attr]
