"""Lays out the forager's rooms, and what stands in them."""

from itertools import product
from typing import NamedTuple

import numpy as np

from icarus.runtime.module import Array

FORMS = np.array(["ball", "cone", "cube", "fan", "rod", "star"])
COLOURS = np.array(["blue", "brown", "green", "grey", "lime", "pink", "red", "white"])
GRAINS = np.array(["dots", "lines", "plain", "rings"])
CHOICES = len(FORMS), len(COLOURS), len(GRAINS)
DOOR, POST, BOULDER, BED, POISON, FOOD = range(6)
SIZES = {DOOR: 0.0, POST: 0.3, BOULDER: 0.8, BED: 0.5, POISON: 0.1, FOOD: 0.1}
THING = np.dtype([("x", "f8"), ("y", "f8"), ("size", "f8"), ("role", "i8"), ("beyond", "i8"), ("look", "i8", 3)])
"""`beyond` is the room behind a door. A look is a form, a colour and a grain, and a door has only a colour."""
_NARROWEST, _WIDEST, _MARGIN, _GAP, _POSTS = 9.0, 13.0, 1.5, 0.9, 3


class Rooms(NamedTuple):
    walls: Array
    """For each room: its least x and y, and its greatest."""
    first: Array
    """Where each room's things begin, and then their number."""
    things: Array


def lay_out(layout: int, columns: int, rows: int, loops: int, kinds: int) -> Rooms:
    """A quarter of the rooms are gardens, as many have only poisonous plants, and a sixth have a bed."""
    random, count = np.random.default_rng(layout), columns * rows
    xs, ys = (np.cumsum([0, *random.uniform(_NARROWEST, _WIDEST, each)]) for each in (columns, rows))
    walls = np.array([[xs[x], ys[y], xs[x + 1], ys[y + 1]] for y, x in product(range(rows), range(columns))])
    things = _doors(random, walls, columns, loops)
    boulder, bed, *species = random.permutation(list(product(*map(range, CHOICES))))[: 2 + kinds].tolist()
    gardens, beds = max(1, count // 4), random.permutation(count)[: max(1, count // 6)]
    for order, room in enumerate(random.permutation(count).tolist()):
        plants = [FOOD] * 3 + [POISON] if order < gardens else [POISON] * 3 * (order < 2 * gardens)
        wanted = [(BOULDER, boulder)] + [(BED, bed)] * (room in beds)
        wanted += [(POST, random.integers(CHOICES)) for _ in range(_POSTS)]
        wanted += [(role, random.choice(species[role == FOOD :: 2])) for role in plants]
        for role, look in wanted:
            things[room].append((*_free_spot(random, walls[room], things[room], SIZES[role]), role, -1, look))
    shuffled = [own[place] for own in things for place in random.permutation(len(own))]
    return Rooms(walls, np.cumsum([0, *map(len, things)]), np.array(shuffled, THING))


def _doors(random: np.random.Generator, walls: Array, columns: int, loops: int) -> list[list[tuple[object, ...]]]:
    """Those of a random spanning tree, and some more. No room has two of one colour."""
    count = len(walls)
    pairs = [(room, room + 1) for room in range(count) if (room + 1) % columns]
    pairs += [(room, room + columns) for room in range(count - columns)]
    doors: list[list[tuple[object, ...]]] = [[] for _ in walls]
    regions, taken = np.arange(count), [set[int]() for _ in walls]
    for one, other in random.permutation(pairs).tolist():
        if regions[one] == regions[other] and (loops := loops - 1) < 0:
            continue
        regions[regions == regions[one]] = regions[other]
        low, high = walls[other, :2], walls[one, 2:]
        spot = low + (high - low) * random.uniform(0.25, 0.75)
        colour = random.choice(sorted({*range(len(COLOURS))} - taken[one] - taken[other]))
        for room, beyond in ((one, other), (other, one)):
            doors[room].append((*spot, SIZES[DOOR], DOOR, beyond, (-1, colour, -1)))
            taken[room].add(colour)
    return doors


def _free_spot(
    random: np.random.Generator, walls: Array, others: list[tuple[object, ...]], size: float
) -> tuple[float, float, float]:
    """Of many, the first that leaves a way past the other things, or else the one that comes closest to that."""
    spots = random.uniform(walls[:2] + _MARGIN, walls[2:] - _MARGIN, (200, 2))
    there = np.array([each[:3] for each in others], float).reshape(-1, 3)
    gaps = np.linalg.norm(spots[:, None] - there[:, :2], axis=2) - there[:, 2] - size
    x, y = spots[gaps.min(axis=1, initial=_GAP).argmax()]
    return x, y, size
