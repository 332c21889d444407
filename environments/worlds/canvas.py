"""A picture that is drawn in a world's own coordinates, with y upwards."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from icarus.runtime.module import Array

INK, FAINT, OURS, BAD, GOOD, WARM = "#333333", "#aaaaaa", "#3b6ea5", "#c8553d", "#2e8b57", "#e6b800"
_WIDTH, _FINER = 480, 2
"""It is drawn finer and then reduced, which smooths the edges."""
Point = Sequence[float] | Array


@cache
def font(size: int) -> Any:
    return ImageFont.load_default(size)


class Canvas:
    def __init__(self, left: float, bottom: float, right: float, top: float) -> None:
        self._left, self._top, self._scale = left, top, _WIDTH * _FINER / max(right - left, top - bottom)
        size = (round(extent * self._scale / _FINER) * _FINER for extent in (right - left, top - bottom))
        self._image = Image.new("RGB", (next(size), next(size)), "white")
        self._draw = ImageDraw.Draw(self._image)

    def line(self, points: Sequence[Point], colour: str = INK, width: int = 1) -> None:
        self._draw.line(list(map(self._at, points)), colour, width * _FINER, "curve")

    def shape(self, points: Sequence[Point], colour: str) -> None:
        self._draw.polygon(list(map(self._at, points)), colour)

    def box(self, left: float, bottom: float, right: float, top: float, colour: str | None, edge: str = INK) -> None:
        self._draw.rectangle([self._at((left, top)), self._at((right, bottom))], colour, edge, _FINER)

    def disc(self, centre: Point, radius: float, colour: str) -> None:
        self._draw.circle(self._at(centre), radius * self._scale, colour)

    def text(self, centre: Point, text: str, colour: str = INK) -> None:
        self._draw.text(self._at(centre), text, colour, font(13 * _FINER), "mm")

    def pixels(self) -> Array:
        return np.asarray(self._image.reduce(_FINER))

    def _at(self, point: Point) -> tuple[float, float]:
        return float((point[0] - self._left) * self._scale), float((self._top - point[1]) * self._scale)
