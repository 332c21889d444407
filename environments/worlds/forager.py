"""A mobile agent in a continuous world of rooms (Langley and others, 1990, section 6.5)."""

import numpy as np

from icarus.environments.protocol import Environment, Objects, Outcome
from icarus.environments.spaces import ActionSpace
from icarus.environments.worlds import foraging
from icarus.environments.worlds.foraging import BODY, SEEN, Laws, Life
from icarus.environments.worlds.options import LARGE, require_shares, require_wholes
from icarus.environments.worlds.rooms import COLOURS, FORMS, GRAINS, lay_out
from icarus.runtime import kernels
from icarus.runtime.module import Array, Rows, restore_arrays

_WORDS = {"form": np.append(FORMS, ""), "colour": np.append(COLOURS, ""), "grain": np.append(GRAINS, "")}


class Forager(Environment):
    """Rooms that doors join, with posts, boulders, beds and plants. Half of the kinds of plant are food.

    Observation: hunger and fatigue, from 0 to 1; the way that is free of posts and boulders to the left, ahead and to
    the right, up to 2; and a random number. The objects of the room, and nothing beyond its walls: each with a noisy
    `distance` and `bearing`, a `size`, `warmth`, `form`, `colour` and `grain`, `touching` if a bite would take it, and
    a `tag` that is new at each visit. A door has the size 0 and only a colour.
    Actions: the bearing to turn to, by at most 0.8 a step; the pace, from 0 to 1; and 1 to bite.
    Reward: 1 for each plant of food. A poisonous one stops the forager for 20 steps.
    Hunger takes up to a quarter off its speed and fatigue up to half. It rests by standing, best on a warm bed.
    Measures: `food` and `poison`, as they are bitten; `bumps`.
    Episodes: begin anywhere, with all plants ripe; truncated after `length` steps.
    Options: `length`; `foragers` in a world; `columns` and `rows` of rooms, `loops` among them and `kinds` of plant,
    which `layout` arranges; the steps of `regrowth`; the `noise` of plants' looks and of distances and bearings; and
    the chance to `overlook` a post throughout a visit.
    """

    observation_size = 6
    actions = ActionSpace.box([-np.pi, 0, 0], [np.pi, 1, 1])
    measures = ("food", "poison", "bumps")

    def __init__(
        self,
        worlds: range,
        seed: int,
        length: int = 500,
        foragers: int = 1,
        layout: int = 0,
        columns: int = 4,
        rows: int = 3,
        loops: int = 1,
        kinds: int = 6,
        regrowth: int = 250,
        noise: float = 0.05,
        overlook: float = 0.1,
    ) -> None:
        require_wholes(length=(length, 1, LARGE), foragers=(foragers, 1, 100), layout=(layout, 0, LARGE))
        require_wholes(columns=(columns, 2, 20), rows=(rows, 1, 20), loops=(loops, 0, LARGE), kinds=(kinds, 2, 100))
        require_wholes(regrowth=(regrowth, 1, LARGE))
        require_shares(noise=noise, overlook=overlook)
        self.agents_per_world, self._length, count = foragers, length, len(worlds) * foragers
        self.rooms = lay_out(layout, columns, rows, loops, kinds)
        self._laws = Laws(seed, worlds.start, foragers, regrowth, float(noise), float(overlook))
        clocks, ripe_at = np.zeros((len(worlds), 2), np.int64), np.zeros((len(worlds), len(self.rooms.things)), int)
        self.life = Life(np.zeros(count, BODY), clocks, ripe_at)
        self._senses = np.zeros((count, self.observation_size))
        self._seen = np.zeros(count * (np.diff(self.rooms.first).max() + foragers - 1), SEEN)
        self._events, self._all = np.zeros((count, len(self.measures))), (self._laws, self.rooms, self.life)
        kernels.load(foraging.feel, *self._all, self._senses)
        kernels.load(foraging.see, *self._all, self._seen)
        kernels.load(foraging.act, *self._all, self._events, np.zeros(0, bool), self._events)

    def reset(self, worlds: Array) -> None:
        foraging.begin(*self._all, worlds)

    def observe(self) -> Array:
        foraging.feel(*self._all, self._senses)
        return self._senses

    def objects(self) -> Objects:
        seen = self._seen[: foraging.see(*self._all, self._seen)]
        attributes = {name: seen[name].copy() for name in ("tag", "distance", "bearing", "size", "warmth", "touching")}
        attributes |= {name: _WORDS[name].take(column) for name, column in zip(_WORDS, seen["look"].T, strict=True)}
        return {"owner": seen["owner"].copy(), "whole": np.full(len(seen), -1), "attributes": attributes}

    def step(self, actions: Array, active: Array) -> Outcome:
        foraging.act(*self._all, actions, active, self._events)
        is_over = (self.life.clocks[:, foraging.AGE] >= self._length).repeat(self.agents_per_world)
        return Outcome(self._events[:, 0], np.zeros_like(active), is_over, self._events)

    def render(self, agent: int) -> Array:
        from icarus.environments.worlds import pictures

        world, size = agent // self.agents_per_world, self.agents_per_world
        is_there = self.life.ripe_at[world] <= self.life.clocks[world, foraging.STEPS]
        return pictures.rooms(self.rooms, is_there, self.life.bodies[world * size :][:size], agent % size)

    def save(self) -> Rows:
        bodies = {name: self.life.bodies[name] for name in BODY.names or ()}
        return {**bodies, "clocks": self.life.clocks, "ripe_at": self.life.ripe_at}

    def restore(self, saved: Rows) -> None:
        restore_arrays(self.save(), saved)
