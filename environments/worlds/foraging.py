"""How foragers move, eat, feel and see."""

from typing import Any, NamedTuple

import numpy as np

from icarus.environments.worlds.rooms import BED, BOULDER, CHOICES, DOOR, FOOD, POISON, POST, Rooms
from icarus.runtime.kernels import inlined, kernel
from icarus.runtime.module import Array
from icarus.runtime.randomness import uniform

BODY = np.dtype(
    [(name, "f8") for name in ("x", "y", "heading", "hunger", "fatigue")]
    + [(name, "i8") for name in ("room", "visit", "sick")]
)
SEEN = np.dtype(
    [("owner", "i8"), ("tag", "i8"), ("look", "i8", 3)]
    + [(name, "f8") for name in ("distance", "bearing", "size", "warmth", "touching")]
)
STEPS, AGE = 0, 1
_RADIUS, _SPEED, _TURN, _REACH, _DOORWAY, _WHISKER, _WHISKER_ANGLE = 0.25, 0.4, 0.8, 0.6, 0.8, 2.0, 0.9
_HUNGER, _MEAL, _TIRING, _REST, _SLEEP, _SICKNESS, _SCRAPING = 1 / 400, 0.2, 1 / 400, 0.003, 0.05, 20, 0.25
_START, _WHIM, _BLUR, _OVERSIGHT, _TAG, _LOOKS = (number << 56 for number in range(1, 7))
_THINGS, _TAGS, _TAG_STRIDE = 1 << 14, 1 << 31, 1_000_003
"""More than any world has; and tags tell a visit's objects apart, but say nothing of those of another visit."""


class Laws(NamedTuple):
    seed: int
    first_world: int
    foragers: int
    regrowth: int
    noise: float
    overlook: float


class Life(NamedTuple):
    bodies: Array
    clocks: Array
    """For each world: its steps, and those of its episode."""
    ripe_at: Array
    """For each world and thing, the step from which it is there."""


@inlined
def _chance(laws: Laws, stream: int, row: int, counter: int) -> float:
    return uniform(laws.seed, stream + laws.first_world * laws.foragers + row, counter)


@kernel
def begin(laws: Laws, rooms: Rooms, life: Life, worlds: Array) -> None:
    for row in range(len(life.bodies)):
        world, body = row // laws.foragers, life.bodies[row]
        if not worlds[world]:
            continue
        now = life.clocks[world, STEPS]
        life.clocks[world, AGE], body["sick"], body["visit"] = 0, 0, body["visit"] + 1
        for thing in range(len(rooms.things)):
            life.ripe_at[world, thing] = now
        room = body["room"] = int(_chance(laws, _START, row, 8 * now) * len(rooms.walls))
        walls, across = rooms.walls[room], _chance(laws, _START, row, 8 * now + 1)
        body["x"], body["y"] = walls[0] + (walls[2] - walls[0]) * across, walls[1] + _RADIUS
        body["heading"] = 2 * np.pi * _chance(laws, _START, row, 8 * now + 2)
        body["hunger"] = _chance(laws, _START, row, 8 * now + 3) / 2
        body["fatigue"] = _chance(laws, _START, row, 8 * now + 4) / 2


@kernel
def act(laws: Laws, rooms: Rooms, life: Life, actions: Array, active: Array, events: Array) -> None:
    """The events are food, poison and a bump. Of foragers that bite one plant, the first gets it."""
    for row in range(len(active)):
        world, body = row // laws.foragers, life.bodies[row]
        events[row, 0] = events[row, 1] = events[row, 2] = 0
        if not active[row]:
            continue
        body["hunger"] = min(body["hunger"] + _HUNGER, 1.0)
        plant = _touched(rooms, life, world, body) if actions[row, 2] > 0.5 else -1
        if body["sick"]:
            body["sick"] -= 1
        elif plant >= 0:
            life.ripe_at[world, plant] = life.clocks[world, STEPS] + 1 + laws.regrowth
            if rooms.things[plant]["role"] == FOOD:
                events[row, 0], body["hunger"] = 1, max(body["hunger"] - _MEAL, 0.0)
            else:
                events[row, 1], body["sick"] = 1, _SICKNESS
        else:
            events[row, 2] = _move(rooms, body, actions[row, 0], actions[row, 1])
        if row % laws.foragers == laws.foragers - 1:  # all of a world begin and end together
            life.clocks[world, STEPS] += 1
            life.clocks[world, AGE] += 1


@inlined
def _distance(body: Any, other: Any) -> float:
    return float(np.sqrt((other["x"] - body["x"]) ** 2 + (other["y"] - body["y"]) ** 2))


@inlined
def _is_solid(thing: Any) -> bool:
    return bool(thing["role"] == POST or thing["role"] == BOULDER)


@inlined
def _things_of(rooms: Rooms, body: Any) -> range:
    return range(rooms.first[body["room"]], rooms.first[body["room"] + 1])


@inlined
def _touched(rooms: Rooms, life: Life, world: int, body: Any) -> int:
    """The nearest ripe plant within reach, or -1."""
    plant, reach = -1, _REACH
    for index in _things_of(rooms, body):
        thing = rooms.things[index]
        is_ripe = thing["role"] >= POISON and life.ripe_at[world, index] <= life.clocks[world, STEPS]
        if is_ripe and _distance(body, thing) < reach:
            plant, reach = index, _distance(body, thing)
    return plant


@inlined
def _move(rooms: Rooms, body: Any, bearing: float, pace: float) -> bool:
    """It walks only as far as it has come to face the bearing. Says whether it scrapes past an obstacle."""
    turn = min(max(bearing, -_TURN), _TURN)
    body["heading"] = (body["heading"] + turn) % (2 * np.pi)
    stride = _SPEED * pace * max(np.cos(bearing - turn), 0.0) * (1 - body["hunger"] / 4 - body["fatigue"] / 2)
    rest, is_bumped = _REST, False
    for index in _things_of(rooms, body):
        thing = rooms.things[index]
        if thing["role"] == BED and _distance(body, thing) < thing["size"] + _RADIUS:
            rest = _SLEEP
    if _free_way(rooms, body, body["heading"]) < stride:
        stride, is_bumped = stride * _SCRAPING, True
    body["fatigue"] = min(max(body["fatigue"] + (_TIRING * pace if pace else -rest), 0.0), 1.0)
    body["x"] += stride * np.cos(body["heading"])
    body["y"] += stride * np.sin(body["heading"])
    _keep_in_bounds(rooms, body)
    return is_bumped


@inlined
def _keep_in_bounds(rooms: Rooms, body: Any) -> None:
    walls = rooms.walls[body["room"]]
    is_outside = not (walls[0] <= body["x"] <= walls[2] and walls[1] <= body["y"] <= walls[3])
    for index in _things_of(rooms, body):
        thing = rooms.things[index]
        distance = _distance(body, thing)
        if thing["role"] == DOOR and is_outside and distance < _DOORWAY:
            body["room"], body["visit"] = thing["beyond"], body["visit"] + 1
            return
        if _is_solid(thing) and 0 < distance < thing["size"] + _RADIUS:
            push = (thing["size"] + _RADIUS) / distance
            body["x"] = thing["x"] + (body["x"] - thing["x"]) * push
            body["y"] = thing["y"] + (body["y"] - thing["y"]) * push
    body["x"], body["y"] = min(max(body["x"], walls[0]), walls[2]), min(max(body["y"], walls[1]), walls[3])


@inlined
def _free_way(rooms: Rooms, body: Any, direction: float) -> float:
    way, cosine, sine = _WHISKER, np.cos(direction), np.sin(direction)
    for index in _things_of(rooms, body):
        thing = rooms.things[index]
        x, y = thing["x"] - body["x"], thing["y"] - body["y"]
        along, overlap = x * cosine + y * sine, (thing["size"] + _RADIUS) ** 2 - (x * sine - y * cosine) ** 2
        if _is_solid(thing) and along > 0 and overlap > 0:
            way = min(way, max(along - np.sqrt(overlap), 0.0))
    return way


@kernel
def feel(laws: Laws, rooms: Rooms, life: Life, senses: Array) -> None:
    for row in range(len(senses)):
        body = life.bodies[row]
        senses[row, 0], senses[row, 1] = body["hunger"], body["fatigue"]
        for side in range(3):
            senses[row, 2 + side] = _free_way(rooms, body, body["heading"] + (1 - side) * _WHISKER_ANGLE)
        senses[row, 5] = _chance(laws, _WHIM, row, life.clocks[row // laws.foragers, STEPS])


@kernel
def see(laws: Laws, rooms: Rooms, life: Life, seen: Array) -> int:
    """Returns how many objects all see."""
    count = 0
    for row in range(len(life.bodies)):
        world, body = row // laws.foragers, life.bodies[row]
        now, touched = life.clocks[world, STEPS], _touched(rooms, life, world, body)
        first_tag = int(_chance(laws, _TAG, row, body["visit"]) * _TAGS)
        for index in _things_of(rooms, body):
            thing, ripe_at = rooms.things[index], life.ripe_at[world, index]
            if ripe_at > now or (
                thing["role"] == POST
                and _chance(laws, _OVERSIGHT, row, body["visit"] * _THINGS + index) < laws.overlook
            ):
                continue
            sight, count = seen[count], count + 1
            _place(laws, row, now * _THINGS + index, body, thing, sight)
            sight["tag"] = (first_tag + (ripe_at * _THINGS + index) * _TAG_STRIDE) % _TAGS
            sight["size"], sight["warmth"], sight["touching"] = thing["size"], thing["role"] == BED, index == touched
            for part in range(len(CHOICES)):
                sight["look"][part] = thing["look"][part]
                if thing["role"] >= POISON:
                    chance = _chance(laws, _LOOKS, world * laws.foragers, 3 * (ripe_at * _THINGS + index) + part)
                    if chance < laws.noise:
                        sight["look"][part] = int(chance / laws.noise * CHOICES[part])
        for other in range(world * laws.foragers, (world + 1) * laws.foragers):
            if other != row and life.bodies[other]["room"] == body["room"]:
                sight, count, index = seen[count], count + 1, len(rooms.things) + other % laws.foragers
                _place(laws, row, now * _THINGS + index, body, life.bodies[other], sight)
                sight["tag"] = (first_tag + index * _TAG_STRIDE) % _TAGS
                sight["size"], sight["warmth"], sight["touching"] = _RADIUS, 0, 0
                sight["look"][0] = sight["look"][1] = sight["look"][2] = 0
    return count


@inlined
def _place(laws: Laws, row: int, counter: int, body: Any, other: Any, sight: Any) -> None:
    blur = _chance(laws, _BLUR, row, counter) * 1024  # its whole part and the rest serve as two draws
    sight["owner"], sight["distance"] = row, _distance(body, other) * (1 + laws.noise * (blur / 512 - 1))
    bearing = np.arctan2(other["y"] - body["y"], other["x"] - body["x"]) - body["heading"]
    bearing += laws.noise * (2 * (blur - np.floor(blur)) - 1)
    sight["bearing"] = bearing - 2 * np.pi * np.rint(bearing / (2 * np.pi))
