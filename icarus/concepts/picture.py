"""Draws the top of a hierarchy from left to right. A branch is as thick as its share of the instances."""

import io
from pathlib import Path
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch, PathPatch
from matplotlib.path import Path as Curve

from icarus.charts import literal_text
from icarus.concepts.outline import Entry
from icarus.runtime.errors import UsageError
from icarus.runtime.storage import Location

MAX_LINES = 2_000
_FORMATS = (".svg", ".png", ".pdf")
# In points.
_FONT, _CHARACTER, _LINE, _PADDING, _BRANCH = 8, 4.85, 11, 5, 40
_INK, _ACCENT, _PAPER = "#1f2933", "#3b6ea5", "#f3f6fa"


class _Box(NamedTuple):
    entry: Entry
    level: int
    middle: float
    children: list[_Box]


def draw(trees: dict[str, Entry], path: Path) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise UsageError(f"{path}: a picture's name must end in one of {', '.join(_FORMATS)}")
    if path.is_dir():
        raise UsageError(f"{path}: is a folder")
    boxes: list[tuple[_Box, int]] = []
    bottom = 0.0
    for top in trees.values():
        placed: list[_Box] = []
        bottom = _place(top, 0, bottom, placed)[1] + 2 * _LINE
        boxes += [(box, top.concept.count) for box in placed]
    if not boxes or bottom > MAX_LINES * _LINE:
        raise UsageError(
            f"{path}: " + ("too much for one picture; lower the depth" if boxes else "no concepts to draw")
        )
    lefts = [float(_PADDING)]
    for level in range(max(box.level for box, _ in boxes) + 1):
        longest = max(len(line) for box, _ in boxes if box.level == level for line in _lines(box.entry))
        lefts.append(lefts[-1] + longest * _CHARACTER + 2 * _PADDING + _BRANCH)
    width = lefts[-1] - _BRANCH + _PADDING
    figure = Figure((width / 72, bottom / 72))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(bottom - _LINE, -_LINE))
    axes.set_axis_off()
    for box, total in boxes:
        _draw_box(axes, box, lefts, total)
    with literal_text():
        figure.savefig(content := io.BytesIO(), format=path.suffix[1:].lower(), dpi=130)
    Location.of(path).write(content.getvalue())


def _lines(entry: Entry) -> list[str]:
    kind = "part" if entry.name[0] == "p" else "object"
    heading = f"{entry.name}  {entry.concept.count:,} {kind}{'s' * (entry.concept.count > 1)}"
    return [heading + f", {entry.hidden} kinds" * bool(entry.hidden), *entry.lines]


def _height(entry: Entry) -> float:
    return len(_lines(entry)) * _LINE + _PADDING


def _place(entry: Entry, level: int, top: float, placed: list[_Box]) -> tuple[_Box, float]:
    """Also returns where the next box may begin."""
    children, bottom = [], top
    for child in entry.children:
        box, bottom = _place(child, level + 1, bottom, placed)
        children.append(box)
    middle = max((children[0].middle + children[-1].middle) / 2 if children else 0, top + _height(entry) / 2)
    placed.append(_Box(entry, level, middle, children))
    return placed[-1], max(bottom, middle + _height(entry) / 2 + _PADDING)


def _draw_box(axes: Axes, box: _Box, lefts: list[float], total: int) -> None:
    left, right, height = lefts[box.level], lefts[box.level + 1] - _BRANCH, _height(box.entry)
    top = box.middle - height / 2
    for child in box.children:
        bend, end = right + _BRANCH / 2, right + _BRANCH
        points = [(right, box.middle), (bend, box.middle), (bend, child.middle), (end, child.middle)]
        curve, thickness = (
            Curve(points, [Curve.MOVETO, *[Curve.CURVE4] * 3]),
            0.7 + 9 * child.entry.concept.count / total,
        )
        axes.add_patch(PathPatch(curve, fill=False, edgecolor=_ACCENT, alpha=0.55, linewidth=thickness))
    style = "round,pad=0,rounding_size=3"
    axes.add_patch(FancyBboxPatch((left, top), right - left, height, style, fc=_PAPER, ec=_ACCENT, lw=0.7, zorder=2))
    for number, line in enumerate(_lines(box.entry)):
        axes.text(
            left + _PADDING,
            top + (number + 1) * _LINE - 1,
            line,
            color=_INK if number else _ACCENT,
            weight="normal" if number else "bold",
            size=_FONT,
            family="monospace",
            parse_math=False,
            usetex=False,
        )
