"""What plots have in common."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes

OURS, THEIRS = "#3b6ea5", "#c8553d"


@contextmanager
def literal_text() -> Iterator[None]:
    """Names are no mathematics, and may have letters that the font lacks."""
    import matplotlib

    with matplotlib.rc_context({"text.parse_math": False, "svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        yield


def new_axes(title: str, across: str, up: str, size: tuple[float, float] = (7, 4.4)) -> Axes:
    from matplotlib.figure import Figure

    axes = Figure(figsize=size, layout="constrained").add_subplot(title=title, xlabel=across, ylabel=up)
    axes.spines[["top", "right"]].set_visible(False)
    return axes
