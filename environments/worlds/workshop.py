"""A robot hand in the blocks world (Langley and others, 1990, section 6.5)."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from icarus.environments.protocol import Environment, Objects, Outcome, Scene
from icarus.environments.spaces import ActionSpace
from icarus.environments.worlds.options import LARGE, require_shares, require_wholes
from icarus.runtime.module import Array, Rows, restore_arrays
from icarus.runtime.randomness import draws

BLOCKS, PLACES = ("a", "b", "c", "d"), ("left", "middle", "right", "platform", "bin")
SPOTS = np.array([[1.0, -0.8], [1.25, -0.35], [1.25, 0.2], [0.95, 0.85], [0.45, -1.1]])
HAND, GONE, PLATFORM, BIN = -1, -2, 3, 4
GRAB, RELEASE, SPRAY = 1, 2, 3
HEIGHT, TOWER, PARTS = 0.15, 3, 2
_SHOULDER, _REACH, _FASTEST, _DELIVERY = 0.4, 0.02, 0.35, 3
_LOOKS_STREAM, _BUILD_STREAM = 1 << 60, 1 << 61
_SHAPES, _GRAINS = np.array(["bar", "rod", "cap", "peg"]), np.array(["oak", "ash", "elm", "fir"])


class Workshop(Environment):
    """Blocks are delivered onto three piles. Half of their kinds are flawed, and nothing shows which.

    Observation: the three joints' angles. The blocks as objects with a `name`, a `tag` that is new at each delivery,
    the `x`, `y` and `z` of their tops, and `held`; each has two parts with a noisy `shape`, `grain` and `size`.
    A scene with on, clear, built (the platform and its tower), holding, hand-empty, burning and gone.
    Actions: the angles, from which the servos sag; and 0, or 1 to grab, 2 to release or 3 to spray, within 0.02.
    Reward: when three blocks stand on the platform, 1 for each that is not burning. They are then taken away.
    A flawed block that is put there brings the tower down. Nothing burning can be grabbed or built on.
    Measures: `rings` and `thuds`, as a sound or a flawed block is released; `slips`; `fires`.
    Episodes: truncated after `length` steps.
    Options: `length`; `kinds`, which `catalogue` picks; the `noise` of their looks; the most `sag`; and the chances
    in each step that a held block will `slip` back onto a pile, and that a `fire` breaks out.
    """

    observation_size = 3
    actions = ActionSpace.box([-np.pi] * 3 + [0], [np.pi] * 3 + [SPRAY])
    measures = ("rings", "thuds", "slips", "fires")

    def __init__(
        self,
        worlds: range,
        seed: int,
        length: int = 1_000,
        kinds: int = 8,
        catalogue: int = 0,
        noise: float = 0.1,
        sag: float = 0.08,
        slip: float = 0.003,
        fire: float = 0.002,
    ) -> None:
        require_wholes(length=(length, 1, LARGE), kinds=(kinds, 2, 10_000), catalogue=(catalogue, 0, LARGE))
        require_shares(noise=noise, sag=sag, slip=slip, fire=fire)
        self._worlds, self._seed, self._length = np.array(worlds), seed, length
        self._noise, self._slip, self._fire, count = noise, slip, fire, len(worlds)
        self._kinds = draws(catalogue, np.arange(kinds), np.zeros(kinds), 3 * PARTS).reshape(kinds, PARTS, 3)
        self._sag = sag * (0.5 + draws(seed, self._worlds + _BUILD_STREAM, np.zeros(count), 2) / 2)
        self._rows, blocks = np.arange(count), (count, len(BLOCKS))
        self._angles, self._looks = np.zeros((count, 3)), np.zeros((*blocks, PARTS, 3))
        self._place, self._level = np.zeros((2, *blocks), np.int8)
        self._burning, self._is_flawed = np.zeros((2, *blocks), bool)
        self._tag, self._due = np.zeros((2, *blocks), np.int64)
        self._age, self._steps, self._delivered = np.zeros((3, count), np.int64)
        self._scene = lru_cache(1 << 14)(_scene_of)

    def reset(self, worlds: Array) -> None:
        self._angles[worlds], self._age[worlds], self._place[worlds] = [0, -0.9, 1.7], 0, GONE
        for block in range(len(BLOCKS)):
            self._deliver(np.flatnonzero(worlds), block)

    def observe(self) -> Array:
        return self._angles

    def objects(self) -> Objects:
        rows, blocks = np.nonzero(self._place != GONE)
        place, looks, count = self._place[rows, blocks], self._looks[rows, blocks].reshape(-1, 3), len(rows)
        tops = np.column_stack([SPOTS[place], (self._level[rows, blocks] + 1) * HEIGHT])
        tops[place == HAND] = self._hands()[rows[place == HAND]]
        own = {"name": np.array(BLOCKS)[blocks], "tag": self._tag[rows, blocks], "held": 1.0 * (place == HAND)}
        own |= dict(zip("xyz", tops.T, strict=True))
        parts = {
            "shape": _SHAPES[looks[:, 0].astype(int)],
            "grain": _GRAINS[looks[:, 1].astype(int)],
            "size": looks[:, 2],
        }
        attributes = {name: np.concatenate([each, _lacking(each, PARTS * count)]) for name, each in own.items()}
        attributes |= {name: np.concatenate([_lacking(each, count), each]) for name, each in parts.items()}
        whole = np.concatenate([np.full(count, -1), np.arange(count).repeat(PARTS)])
        return {"owner": np.concatenate([rows, rows.repeat(PARTS)]), "whole": whole, "attributes": attributes}

    def scenes(self) -> Sequence[Scene]:
        states = np.hstack([self._place, self._level * (self._place >= 0), self._burning], dtype=np.int8)
        return list(map(self._scene, states.view(f"V{states.shape[1]}").ravel().tolist()))

    def step(self, actions: Array, active: Array) -> Outcome:
        slip, pile, spark, victim = draws(self._seed, self._worlds, self._steps, 4).T
        reward = self._ship(active)
        for block in range(len(BLOCKS)):
            self._deliver(
                np.flatnonzero(active & (self._place[:, block] == GONE) & (self._due[:, block] <= self._steps)), block
            )
        aim = actions[:, :3].copy()
        aim[:, 1:] += self._sag * np.cos(np.cumsum(aim[:, 1:], axis=1))
        self._angles += active[:, None] * (aim - self._angles).clip(-_FASTEST, _FASTEST)
        slips = (self._place == HAND) & (active & (slip < self._slip))[:, None]
        self._put(slips, (pile * PLATFORM).astype(int))
        released = self._handle(np.where(active, np.rint(actions[:, 3]), 0))
        is_victim = (np.arange(len(BLOCKS)) == (victim * len(BLOCKS)).astype(int)[:, None]) & (self._place >= 0)
        self._burning |= is_victim & (active & (spark < self._fire))[:, None]
        self._age += active
        self._steps += active
        flags = released & ~self._is_flawed, released & self._is_flawed, slips, self._burning
        return Outcome(reward, np.zeros_like(active), self._age >= self._length, np.sum(flags, axis=2).T)

    def render(self, agent: int) -> Array:
        from icarus.environments.worlds import pictures

        blocks = zip(
            BLOCKS, self._place[agent], self._level[agent], self._burning[agent], self._is_flawed[agent], strict=True
        )
        return pictures.workshop(
            dict(zip(PLACES, SPOTS, strict=True)),
            HEIGHT,
            self._hands()[agent],
            [each for each in blocks if each[1] != GONE],
        )

    def save(self) -> Rows:
        names = "angles", "looks", "place", "level", "burning", "is_flawed", "tag", "due", "age", "steps", "delivered"
        return {name: getattr(self, f"_{name}") for name in names}

    def restore(self, saved: Rows) -> None:
        restore_arrays(self.save(), saved)

    def _hands(self) -> Array:
        turn, pitches = self._angles[:, 0], np.cumsum(self._angles[:, 1:], axis=1)
        reach = np.cos(pitches).sum(axis=1)
        return np.column_stack([reach * np.cos(turn), reach * np.sin(turn), _SHOULDER - np.sin(pitches).sum(axis=1)])

    def _handle(self, deed: Array) -> Array:
        """Returns the blocks that are released."""
        hands, held = self._hands(), self._place == HAND
        spot = ((hands[:, None, :2] - SPOTS) ** 2).sum(axis=2).argmin(axis=1)
        in_pile, is_holding = self._place == spot[:, None], held.any(axis=1)
        height = in_pile.sum(axis=1)
        gaps = hands - np.column_stack([SPOTS[spot], (height + is_holding) * HEIGHT])
        deed = deed * (np.sqrt((gaps**2).sum(axis=1)) <= _REACH)
        top = in_pile & (self._level == height[:, None] - 1)
        is_safe = ~(top & self._burning).any(axis=1)
        self._place[top & ((deed == GRAB) & is_safe & ~is_holding)[:, None]] = HAND
        self._burning &= ~(top & ((deed == SPRAY) & ~is_holding)[:, None])
        self._put(released := held & ((deed == RELEASE) & is_safe)[:, None], spot)
        collapses = (released & self._is_flawed).any(axis=1) & (spot == PLATFORM)
        self._remove((self._place == BIN) | ((self._place == PLATFORM) & collapses[:, None]))
        return np.asarray(released)

    def _put(self, blocks: Array, places: Array) -> None:
        rows, which = np.nonzero(blocks)
        self._level[rows, which] = (self._place[rows] == places[rows, None]).sum(axis=1)
        self._place[rows, which] = places[rows]

    def _ship(self, active: Array) -> Array:
        tower = self._place == PLATFORM
        tower &= (active & (tower.sum(axis=1) >= TOWER))[:, None]
        reward = (tower & ~self._burning).sum(axis=1)
        self._remove(tower)
        return np.asarray(reward, float)

    def _remove(self, blocks: Array) -> None:
        self._place[blocks], self._burning[blocks] = GONE, False
        self._due = np.where(blocks, self._steps[:, None] + _DELIVERY, self._due)

    def _deliver(self, rows: Array, block: int) -> None:
        if not len(rows):
            return
        drawn = draws(self._seed, self._worlds[rows] + _LOOKS_STREAM, self._delivered[rows], 2 + 6 * PARTS)
        kinds, places = (drawn[:, 0] * len(self._kinds)).astype(int), (drawn[:, 1] * PLATFORM).astype(int)
        chances, others = drawn[:, 2:].reshape(-1, 2, PARTS, 3).transpose(1, 0, 2, 3)
        looks = np.floor(len(_SHAPES) * np.where(chances < self._noise, others, self._kinds[kinds]))
        looks[..., 2] = self._kinds[kinds, :, 2] + self._noise * (others[..., 2] - 0.5)
        self._level[rows, block] = (self._place[rows] == places[:, None]).sum(axis=1)
        self._place[rows, block], self._looks[rows, block], self._is_flawed[rows, block] = places, looks, kinds % 2
        self._tag[rows, block], self._burning[rows, block] = self._delivered[rows], False
        self._delivered[rows] += 1


def _lacking(like: Array, count: int) -> Array:
    return np.zeros(count, like.dtype) if like.dtype.kind == "U" else np.full(count, np.nan)


_OBJECTS = dict.fromkeys(BLOCKS, "block") | dict.fromkeys(PLACES[:BIN], "support")


def _scene_of(state: bytes) -> Scene:
    places, levels, burning = np.frombuffer(state, np.int8).reshape(3, -1).tolist()
    facts: list[tuple[str, ...]] = [("hand-empty",)] * (HAND not in places)
    for place, name in enumerate(PLACES[:BIN]):
        pile = [name, *(block for _, block, at in sorted(zip(levels, BLOCKS, places, strict=True)) if at == place)]
        facts += [("clear", pile[-1]), *(("on", *pair) for pair in zip(pile[1:], pile, strict=False))]
        facts += [("built", each) for each in pile if place == PLATFORM]
    for block, place, is_burning in zip(BLOCKS, places, burning, strict=True):
        facts += [("holding" if place == HAND else "gone", block)] * (place < 0) + [("burning", block)] * is_burning
    return Scene(frozenset(facts), _OBJECTS)
