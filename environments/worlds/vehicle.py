"""What the truck and the plane have in common: a row of numbers for each world, and two kernels."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from icarus.environments.protocol import Environment, Outcome
from icarus.environments.worlds.options import LARGE, require_wholes
from icarus.runtime import kernels
from icarus.runtime.kernels import inlined
from icarus.runtime.module import Array, Rows, restore_arrays
from icarus.runtime.randomness import uniform


class Fleet(NamedTuple):
    motion: Array
    shown: Array
    cycle: Array
    draws: Array
    seed: int
    first_world: int
    cycles: int


class Vehicle(Environment):
    measures = ("error",)

    def __init__(
        self, worlds: range, seed: int, cycles: int, size: int, reset: Callable[..., None], step: Callable[..., None]
    ) -> None:
        require_wholes(cycles=(cycles, 1, LARGE))
        count, self._reset, self._step = len(worlds), reset, step
        self.observation_size = len(self.sensor_names)
        tables = np.zeros((count, size)), np.zeros((count, self.observation_size))
        self._fleet = Fleet(*tables, np.zeros(count, np.int64), np.zeros(count, np.int64), seed, worlds.start, cycles)
        self._outcome = Outcome(np.zeros(count), np.zeros(count, bool), np.zeros(count, bool), np.zeros((count, 1)))

    def reset(self, worlds: Array) -> None:
        kernels.load(self._step, self._fleet, np.zeros((0, 0)), worlds, self._outcome)
        self._fleet.cycle[worlds] = 0
        self._reset(self._fleet, worlds)

    def observe(self) -> Array:
        return self._fleet.shown

    def step(self, actions: Array, active: Array) -> Outcome:
        self._step(self._fleet, actions, active, self._outcome)
        return self._outcome

    def save(self) -> Rows:
        return {name: getattr(self._fleet, name) for name in ("motion", "shown", "cycle", "draws")}

    def restore(self, saved: Rows) -> None:
        restore_arrays(self.save(), saved)


@inlined
def draw(fleet: Fleet, row: int, low: float, high: float) -> float:
    fleet.draws[row] += 1
    return low + (high - low) * uniform(fleet.seed, fleet.first_world + row, fleet.draws[row])


@inlined
def within(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


@inlined
def close_step(fleet: Fleet, row: int, has_arrived: bool, error: float, outcome: Outcome) -> None:
    """The error counts at an episode's last step only, and so often that it is the episode's mean."""
    fleet.cycle[row] += 1
    outcome.terminated[row], outcome.truncated[row] = has_arrived, fleet.cycle[row] >= fleet.cycles
    is_last = has_arrived or outcome.truncated[row]
    outcome.measures[row, 0] = error * fleet.cycle[row] if is_last else 0.0  # type: ignore[index]
