"""MIDCA's blocks world, with a triangle, fire and an arsonist (Maynard, Cox, Paisner and Perlis, 2013)."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from icarus.environments.protocol import Environment, Outcome, Scene
from icarus.environments.spaces import ActionSpace
from icarus.environments.worlds.options import LARGE, require, require_shares, require_wholes
from icarus.runtime.module import Array, Rows, restore_arrays
from icarus.runtime.randomness import draws

TABLE, HAND = -1, -2
PICK_UP, PUT_DOWN, STACK, UNSTACK, PUT_OUT, APPREHEND = range(6)
TROUBLES = ("arson", "tremor", "grease")
_LAYOUT_STREAM = 1 << 61


class Fire(Environment):
    """Squares a, b, ... and a triangle, on which nothing can stand; and suspects, of whom one is the arsonist.

    Observation: no sensors; a scene with on, on-table, clear, holding, hand-empty, square, triangle, burning and free.
    Actions: pick-up, put-down, stack, unstack, put-out, apprehend, or -1 to wait; then two objects, by their places.
    Reward: when the triangle is stacked on a tower of squares, 1 for each block of it that is not burning.
    Measures: `fires`, the blocks that are burning.
    Episodes: truncated after `length` steps.
    Options: `squares`, `suspects`, `length`. `failure` is the chance that a move does nothing. After `quiet` steps
    comes a `spell` of `trouble`, which strikes at each step with some `chance`; and so on, through a list of troubles.
    In "arson" a block catches fire, unless the arsonist is serving his `sentence`; in a "tremor" the top of a tower
    falls; with "grease" a move does nothing. With `orders`, the scene has the goals of a builder who heeds no fire.
    """

    observation_size = 0
    measures = ("fires",)

    def __init__(
        self,
        worlds: range,
        seed: int,
        squares: int = 3,
        suspects: int = 2,
        length: int = 1_000,
        failure: float = 0.0,
        trouble: str | list[str] = "arson",
        chance: float = 0.3,
        quiet: int = 100,
        spell: int = 10**9,
        sentence: int = 100,
        orders: bool = False,
    ) -> None:
        require_wholes(squares=(squares, 3, 26), suspects=(suspects, 1, 100), quiet=(quiet, 0, LARGE))
        require_wholes(length=(length, 1, LARGE), spell=(spell, 1, LARGE), sentence=(sentence, 1, LARGE))
        require_shares(failure=failure, chance=chance)
        troubles = trouble if isinstance(trouble, list) else [trouble]
        require(troubles and all(each in TROUBLES for each in troubles), "trouble", f"among {', '.join(TROUBLES)}")
        require(type(orders) is bool, "orders", "true or false")
        self._worlds, self._seed, self._squares, self._gives_orders = np.array(worlds), seed, squares, orders
        self._length, self._failure, self._chance, self._sentence = length, failure, chance, sentence
        self._troubles, self._quiet, self._spell = np.array(list(map(TROUBLES.index, troubles))), quiet, spell
        self._blocks = [*(chr(ord("a") + each) for each in range(squares)), "roof"]
        self._people = [f"suspect{number}" for number in range(1, suspects + 1)]
        self._objects = dict.fromkeys(self._blocks, "block") | dict.fromkeys(self._people, "person")
        self.actions = ActionSpace.box([-1] * 3, [APPREHEND, *[len(self._objects) - 1] * 2], np.int64)
        count, self._rows = len(worlds), np.arange(len(worlds))
        self._below, self._burning = np.zeros((count, squares + 1), np.int8), np.zeros((count, squares + 1), bool)
        self._jail, self._order = np.zeros((count, suspects), np.int64), np.zeros((count, 2), np.int8)
        self._age, self._steps = np.zeros((2, count), np.int64)
        self._arsonist = (draws(seed, self._worlds + _LAYOUT_STREAM, self._steps - 1, 1)[:, 0] * suspects).astype(int)
        self._scene = lru_cache(1 << 14)(self._scene_of)

    def reset(self, worlds: Array) -> None:
        """The squares are shuffled. Two are a tower under the triangle, and the others are on the table."""
        rows = np.flatnonzero(worlds)
        drawn = draws(self._seed, self._worlds[rows] + _LAYOUT_STREAM, self._steps[rows], self._squares)
        lower, upper = drawn.argsort(axis=1)[:, :2].T
        self._below[rows], self._burning[rows], self._jail[rows], self._age[rows] = TABLE, False, 0, 0
        self._below[rows, upper], self._below[rows, -1] = lower, upper
        self._give_orders(rows)

    def observe(self) -> Array:
        return np.zeros((len(self._worlds), 0))

    def scenes(self) -> Sequence[Scene]:
        states = np.hstack([self._order, self._below, self._burning, self._jail == 0], dtype=np.int8)
        return list(map(self._scene, states.view(f"V{states.shape[1]}").ravel().tolist()))

    def step(self, actions: Array, active: Array) -> Outcome:
        slip, strike, victim = draws(self._seed, self._worlds, self._steps, 3).T
        spells, moment = np.divmod(self._age, self._quiet + self._spell)
        strikes = active & (moment >= self._quiet) & (strike < self._chance)
        arson, tremor, grease = (self._troubles[spells % len(self._troubles)] == np.arange(3)[:, None]) & strikes
        operator, first, second = np.where(active, actions.T, -1).astype(int)
        reward = self._move(np.where((slip < self._failure) | grease, -1, operator), first, second)
        self._jail -= active[:, None] & (self._jail > 0)
        self._burning &= (operator[:, None] != PUT_OUT) | (first[:, None] != np.arange(len(self._blocks)))
        suspect = first[:, None] - len(self._blocks) == np.arange(len(self._people))
        self._jail[(operator == APPREHEND)[:, None] & suspect & (self._jail == 0)] = self._sentence
        self._burning |= (
            _one_of(~self._burning, victim) & (arson & (self._jail[self._rows, self._arsonist] == 0))[:, None]
        )
        self._below[_one_of((self._below >= 0) & ~self._covered(), victim) & tremor[:, None]] = TABLE
        self._give_orders(np.flatnonzero(active & (self._below[self._rows, self._order[:, 0]] == self._order[:, 1])))
        self._age += active
        self._steps += active
        return Outcome(reward, np.zeros_like(active), self._age >= self._length, self._burning.sum(axis=1)[:, None])

    def render(self, agent: int) -> Array:
        from icarus.environments.worlds import pictures

        free = dict(zip(self._people, self._jail[agent] == 0, strict=True))
        return pictures.towers(self._blocks, self._below[agent], self._burning[agent], free)

    def save(self) -> Rows:
        return {name: getattr(self, f"_{name}") for name in ("below", "burning", "jail", "order", "age", "steps")}

    def restore(self, saved: Rows) -> None:
        restore_arrays(self.save(), saved)

    def _covered(self) -> Array:
        return np.asarray((self._below[:, :, None] == np.arange(len(self._blocks))).any(axis=1))

    def _move(self, operator: Array, first: Array, second: Array) -> Array:
        """Returns the reward."""
        rows, below, triangle = self._rows, self._below, self._squares
        block, onto = first.clip(0, triangle), second.clip(0, triangle)
        clear, place = ~self._covered() & (below != HAND), below[rows, block]
        can_take = (block == first) & clear[rows, block] & (below != HAND).all(axis=1)
        takes = can_take & np.where(place == TABLE, operator == PICK_UP, (operator == UNSTACK) & (place == second))
        holds = (block == first) & (place == HAND)
        stacks = holds & (operator == STACK) & (onto == second) & (onto != triangle) & clear[rows, onto]
        below[rows, block] = np.select([takes, holds & (operator == PUT_DOWN), stacks], [HAND, TABLE, onto], place)
        reward, level = (
            np.zeros(len(rows)),
            np.where(stacks & (block == triangle) & (below[rows, onto] >= 0), block, -1),
        )
        while (level >= 0).any():
            reward += (level >= 0) & ~self._burning[rows, level]
            level = np.where(level >= 0, below[rows, level], TABLE)
        return reward

    def _give_orders(self, rows: Array) -> None:
        """Add a square under the triangle, roof the tower again, and when all are used, begin anew from two."""
        for row in rows.tolist() if self._gives_orders else ():
            below, triangle = self._below[row].tolist(), self._squares
            tops = [block for block in range(triangle) if block not in below]
            if below[triangle] < 0:
                tower = max(tops, key=lambda block: below[block] >= 0)
                self._order[row] = triangle if below[tower] >= 0 else tops[-1], tower
            elif tops:
                self._order[row] = tops[0], below[triangle]
            else:
                self._order[row] = triangle, below.index(below.index(TABLE))

    def _scene_of(self, state: bytes) -> Scene:
        upper, lower, *values = np.frombuffer(state, np.int8).tolist()
        blocks, below, flags = self._blocks, values[: len(self._blocks)], values[len(self._blocks) :]
        facts: list[tuple[str, ...]] = [("hand-empty",)] * (HAND not in below)
        for number, (name, place) in enumerate(zip(blocks, below, strict=True)):
            facts += [("triangle" if number == self._squares else "square", name)]
            facts += [("on", name, blocks[place]) if place >= 0 else ("holding" if place == HAND else "on-table", name)]
            facts += [("clear", name)] * (number not in below and place != HAND)
        marks = [*(("burning", name) for name in blocks), *(("free", name) for name in self._people)]
        facts += [fact for fact, flag in zip(marks, flags, strict=True) if flag]
        goal = f"(on {blocks[upper]} {blocks[lower]})" if self._gives_orders else None
        return Scene(frozenset(facts), self._objects, goal)


def _one_of(flags: Array, drawn: Array) -> Array:
    """Keeps one flag in each row."""
    return np.asarray(flags & (flags.cumsum(axis=1) == (drawn * flags.sum(axis=1)).astype(int)[:, None] + 1))
