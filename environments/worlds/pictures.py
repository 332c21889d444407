"""Pictures of the built-in worlds. They show the truth, of which an agent may know little."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from icarus.environments.worlds.canvas import BAD, FAINT, GOOD, INK, OURS, WARM, Canvas
from icarus.environments.worlds.rooms import BED, BOULDER, DOOR, FOOD, POISON, POST, Rooms
from icarus.runtime.module import Array

THINGS = {DOOR: "white", POST: FAINT, BOULDER: FAINT, BED: WARM, POISON: BAD, FOOD: GOOD}
_WOOD, _SKY, _LAND = "#e8d8b0", "#dcebf7", "#cfe3c3"


def pole(angle: float) -> Array:
    canvas = Canvas(-1.2, -0.25, 1.2, 1.15)
    canvas.line([(-1.2, -0.15), (1.2, -0.15)])
    canvas.line([(0, 0), (0, 1.1)], FAINT)
    canvas.box(-0.2, -0.14, 0.2, 0, OURS)
    canvas.line([(0, 0), (np.sin(angle), np.cos(angle))], BAD, 6)
    return canvas.pixels()


def truck(x: float, y: float, trailer: float, hitch: float, wheel: float) -> Array:
    canvas, rear = Canvas(-6, -32, 94, 20), np.array([x, y])
    joint = rear + 14 * _towards(trailer)
    front = joint + 6 * _towards(trailer + hitch)
    canvas.box(-5, -31, 0, 19, FAINT)
    canvas.line([rear, joint], OURS, 14)
    canvas.line([joint, front], BAD, 12)
    canvas.line([front + side * _towards(trailer + hitch + wheel) for side in (-2, 2)], INK, 3)
    return canvas.pixels()


def slalom(roll: float, pitch: float, gates: Array) -> Array:
    """The view ahead, in degrees."""
    canvas = Canvas(-24, -15, 24, 15)
    canvas.box(-25, -16, 25, 16, _SKY)
    canvas.box(-25, -100, 25, -pitch, _LAND, _LAND)
    for (left, right, top, bottom, distance), colour in zip(gates[::-1], (WARM, BAD), strict=True):
        if distance > 0:
            canvas.line([(left, top), (right, top), (right, bottom), (left, bottom), (left, top)], colour, 3)
    canvas.line([3 * _towards(-roll), -3 * _towards(-roll)], OURS, 3)
    canvas.line([(0, 0), _towards(90 - roll)], OURS, 3)
    return canvas.pixels()


def rooms(layout: Rooms, is_there: Array, bodies: Array, own: int) -> Array:
    canvas = Canvas(-1, -1, *layout.walls[:, 2:].max(axis=0) + 1)
    for left, bottom, right, top in layout.walls:
        canvas.box(left, bottom, right, top, None)
    for thing in layout.things[is_there]:
        canvas.disc(
            (thing["x"], thing["y"]), 1 if thing["role"] == DOOR else max(thing["size"], 0.4), THINGS[thing["role"]]
        )
    for row, body in enumerate(bodies):
        at, heading = np.array([body["x"], body["y"]]), np.degrees(body["heading"])
        canvas.shape(
            [at + size * _towards(heading + turn) for size, turn in ((1.1, 0), (0.8, 135), (0.8, -135))],
            OURS if row == own else INK,
        )
    return canvas.pixels()


def workshop(spots: Mapping[str, Array], height: float, hand: Array, blocks: Sequence[tuple[Any, ...]]) -> Array:
    """As the arm's shoulder sees it: the bearing across, and the height up. A held block's place is below 0."""
    canvas, bearings = Canvas(-1.45, -0.2, 1.0, 1.3), [np.arctan2(y, x) for x, y in spots.values()]
    across, up = np.arctan2(hand[1], hand[0]), hand[2]
    canvas.line([(-1.45, 0), (1.0, 0)])
    for name, bearing in zip(spots, bearings, strict=True):
        canvas.text((bearing, -0.08), name)
    canvas.line([(across, 1.3), (across, up + 0.02)], OURS, 3)
    canvas.box(across - 0.09, up, across + 0.09, up + 0.03, OURS, OURS)
    for name, place, level, is_burning, is_flawed in blocks:
        x, top = (across, up) if place < 0 else (bearings[place], (level + 1) * height)
        canvas.box(
            x - height / 2, top - height, x + height / 2, top, BAD if is_burning else FAINT if is_flawed else _WOOD
        )
        canvas.text((x, top - height / 2), name)
    return canvas.pixels()


def towers(blocks: Sequence[str], below: Array, burning: Array, free: Mapping[str, bool]) -> Array:
    """The last block is the triangle. -1 is below one on the table, and -2 below one in the hand."""
    count = len(blocks)
    canvas = Canvas(-1, -1, right := max(1.5 * count + 3, 9), count + 1.5)
    canvas.line([(-1, 0), (right, 0)])
    for index, name in enumerate(blocks):
        base, level = index, 0.0
        while below[base] >= 0:
            base, level = below[base], level + 1
        x, y = 1.5 * base, level if below[base] == -1 else count
        colour = BAD if burning[index] else _WOOD
        if index == count - 1:
            canvas.shape([(x - 0.5, y), (x + 0.5, y), (x, y + 0.9)], colour)
        else:
            canvas.box(x - 0.5, y, x + 0.5, y + 1, colour)
            canvas.text((x, y + 0.5), name)
    for number, (name, is_free) in enumerate(free.items()):
        canvas.text(
            (right - 1.6, count + 1 - number * right / 24),
            f"{name}: {'free' if is_free else 'in jail'}",
            INK if is_free else BAD,
        )
    return canvas.pixels()


def conveyor(looks: Mapping[str, Any], is_safe: bool) -> Array:
    canvas = Canvas(0, 0, 10, 6)
    canvas.line([(0, 1), (5, 1)], INK, 4)
    canvas.box(1.5, 1.05, 3.5, 3, GOOD if is_safe else BAD)
    canvas.text((2.5, 2), "safe" if is_safe else "unsafe", "white")
    for number, (name, value) in enumerate(looks.items()):
        canvas.text((7.3, 5.5 - 0.45 * number), f"{name}: {value if isinstance(value, str) else f'{value:.1f}'}")
    return canvas.pixels()


def _towards(degrees: float) -> Array:
    return np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
