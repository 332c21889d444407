"""A run's learning curves, from one pass over its table of episodes."""

import base64
import io
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from icarus.charts import OURS, literal_text, new_axes
from icarus.environments.ledger import FIXED_COLUMNS
from icarus.intervals import t_factor
from icarus.runtime.module import Array
from icarus.runtime.roles import of_role
from icarus.runtime.storage import Location
from icarus.runtime.tables import pieces

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SIZE = 4.6, 3.0
"""Inches. So narrow a plot can still be read on a phone."""
_POINTS, _MOST_CURVES, _MOST_SENSORS = 100, 6, 8


class Picture(NamedTuple):
    title: str
    url: str


def curve_pictures(run: Location, lineage: Mapping[int, int], role: str) -> list[Picture]:
    """They go as far as half of the agents have got, since only the quickest have had more episodes."""
    counts, sums = _sums(run / of_role("episodes", role), lineage)
    if (length := int((counts >= max(counts.max(initial=0) / 2, 1)).sum())) < 1:
        return []
    starts = np.arange(0, length, size := -(-length // _POINTS))
    counts, episodes = np.add.reduceat(counts[:length], starts), starts
    sums = {name: np.add.reduceat(each[:, :length], starts, axis=1) for name, each in sums.items()}
    across, pictures = "Episode" + f" (means of {size:,})" * (size > 1), []
    reads = {
        name.removeprefix("reads_"): each[0] / sums["steps"][0]
        for name, each in sums.items()
        if name.startswith("reads_")
    }
    measures = [name for name in sums if name not in FIXED_COLUMNS and not name.startswith("reads_")]
    with literal_text(), np.errstate(all="ignore"):
        for name in ["return", *measures][:_MOST_CURVES]:
            axes, (total, squares) = new_axes("", across, "", SIZE), sums[name]
            mean = total / counts
            margin = t_factor(counts) * np.sqrt((squares / counts - mean**2).clip(0) / (counts - 1))
            axes.plot(episodes, mean, color=OURS, marker="o" if len(episodes) < 25 else "", markersize=4)
            if len(episodes) > 1:
                axes.fill_between(episodes, mean - margin, mean + margin, color=OURS, alpha=0.2, linewidth=0)
            else:
                axes.errorbar(episodes, mean, margin, color=OURS, capsize=3)
            pictures.append(_of_episodes(f"Mean {name}, with its 95% interval", axes))
        if reads and len(episodes) > 1:
            axes, names = new_axes("", across, "", SIZE), list(reads)[:_MOST_SENSORS]
            lines = [axes.plot(episodes, reads[name])[0] for name in names]
            axes.legend(
                lines,
                [name[:20] for name in names],
                frameon=False,
                fontsize="small",
                loc="upper left",
                bbox_to_anchor=(1, 1),
            )
            axes.set_ylim(0, 1.03)
            pictures.append(_of_episodes("Share of steps at which a sensor was read", axes))
    return pictures


def picture(title: str, axes: Axes) -> Picture:
    """As an image, in which nothing can run."""
    axes.get_figure(root=True).savefig(content := io.BytesIO(), format="svg", metadata={"Date": None})  # type: ignore[union-attr]
    return Picture(title, data_url("svg+xml", content.getvalue()))


def data_url(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _of_episodes(title: str, axes: Axes) -> Picture:
    axes.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)  # type: ignore[call-arg]
    return picture(title, axes)


def _sums(folder: Location, lineage: Mapping[int, int]) -> tuple[Array, dict[str, Array]]:
    """By the number of the episode: how many have finished; and of each column, the sum and that of the squares."""
    counts, sums = np.zeros(0, np.int64), dict[str, Array]()
    for table in pieces(folder, lineage):
        is_finished = ~table["interrupted"].to_numpy()
        episodes = table["episode"].to_numpy()[is_finished]
        length = max(len(counts), episodes.max(initial=-1) + 1)
        counts = np.bincount(episodes, minlength=length) + np.pad(counts, (0, length - len(counts)))
        for name in (name for name in table.column_names if name in ("steps", "return") or name not in FIXED_COLUMNS):
            values, before = table[name].to_numpy()[is_finished].astype(float), sums.get(name, np.zeros((2, 0)))
            sums[name] = np.array([np.bincount(episodes, each, length) for each in (values, values * values)], float)
            sums[name][:, : before.shape[1]] += before
    return counts, sums
