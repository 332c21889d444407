"""The pole of Langley's "Learning to Sense Selectively in Physical Domains" (1997)."""

import math
from typing import NamedTuple

import numpy as np

from icarus.environments.protocol import Environment, Outcome
from icarus.environments.spaces import ActionSpace
from icarus.environments.worlds.options import LARGE, require, require_shares, require_wholes
from icarus.runtime import kernels
from icarus.runtime.kernels import BLOCK, block_from, inlined, kernel
from icarus.runtime.module import Array, Rows, restore_arrays
from icarus.runtime.randomness import uniform

_GRAVITY, _FORCE = 9.8, 10.0
_POLE_MASS, _TOTAL_MASS, _HALF_LENGTH = 0.1, 1.1, 0.5
_FALLEN = 1.571
_SIN_TERMS = tuple((-1) ** term / math.factorial(2 * term + 1) for term in reversed(range(11)))
_COS_TERMS = tuple((-1) ** term / math.factorial(2 * term) for term in reversed(range(11)))
_ANGLE, _VELOCITY, _ACCELERATION = 0, 1, 2


class _Poles(NamedTuple):
    motion: Array
    cycle: Array
    draws: Array
    """How many random numbers each world has used."""
    scratch: Array
    """Holds a block's quantities side by side, so that the physics vectorises."""
    seed: int
    first_world: int
    tau: float
    cycles: int
    disturbance: float
    noise: float
    shown: Array
    """The motion itself, unless there is noise."""


class Pole(Environment):
    """A pole hinged to a cart on an endless track.

    Observation: angle (rad, positive to the right), angular velocity, angular acceleration.
    Actions: -1 pushes the cart left, 0 leaves it, 1 pushes it right, which lowers the angular velocity.
    Reward: 1 for each step after which the pole has not fallen.
    Measures: `error`, the absolute angle.
    Episodes: start at rest within 0.1 rad of upright; terminated at 1.571 rad, truncated after `cycles` steps.
    Options: `cycles`; `tau`, the seconds in a step; `disturbance`, the chance in each step of an outside force
    twice the agent's, in a random direction; `noise`, the deviation of the angle's readings. That of the velocity's
    is 10 times as much, and of the acceleration's 100 times.
    """

    observation_size = 3
    actions = ActionSpace.discrete(3, start=-1)
    measures = ("error",)

    def __init__(
        self,
        worlds: range,
        seed: int,
        cycles: int = 100,
        tau: float = 0.005,
        disturbance: float = 0.0,
        noise: float = 0.0,
    ) -> None:
        require_wholes(cycles=(cycles, 1, LARGE))
        require(type(tau) in (int, float) and 0 < tau <= 1, "tau", f"above 0 and at most 1, not {tau!r}")
        require_shares(disturbance=disturbance, noise=noise)
        count = len(worlds)
        arrays = np.zeros((count, 3)), np.zeros(count, np.int64), np.zeros(count, np.int64), np.zeros((4, BLOCK))
        shown = np.zeros((count, 3)) if noise else arrays[0]
        self._poles = _Poles(*arrays, seed, worlds.start, float(tau), cycles, float(disturbance), float(noise), shown)
        self._outcome = Outcome(np.zeros(count), np.zeros(count, bool), np.zeros(count, bool), np.zeros((count, 1)))
        self._step = kernels.unchecked(_step, self._poles, np.zeros((0, 0)), np.zeros(0, bool), self._outcome)

    def reset(self, worlds: Array) -> None:
        _reset(self._poles, worlds)

    def observe(self) -> Array:
        return self._poles.shown

    def step(self, actions: Array, active: Array) -> Outcome:
        self._step(self._poles, np.ascontiguousarray(actions, float), np.ascontiguousarray(active, bool), self._outcome)
        return self._outcome

    def render(self, agent: int) -> Array:
        from icarus.environments.worlds import pictures

        return pictures.pole(self._poles.motion[agent, _ANGLE])

    def save(self) -> Rows:
        return {name: getattr(self._poles, name) for name in ("motion", "shown", "cycle", "draws")}

    def restore(self, saved: Rows) -> None:
        restore_arrays(self.save(), saved)


@inlined
def _draw(poles: _Poles, row: int) -> float:
    poles.draws[row] += 1
    return uniform(poles.seed, poles.first_world + row, poles.draws[row])


@kernel
def _reset(poles: _Poles, worlds: Array) -> None:
    for row in range(len(worlds)):
        if worlds[row]:
            poles.motion[row, _ANGLE] = 0.2 * _draw(poles, row) - 0.1
            poles.motion[row, _VELOCITY] = poles.motion[row, _ACCELERATION] = 0.0
            poles.cycle[row] = 0
            if poles.noise > 0:
                _blur(poles, row)


@inlined
def _blur(poles: _Poles, row: int) -> None:
    for sensor in range(3):
        normal = math.sqrt(-2 * math.log(1 - _draw(poles, row))) * math.cos(2 * math.pi * _draw(poles, row))
        poles.shown[row, sensor] = poles.motion[row, sensor] + poles.noise * 10.0**sensor * normal


@inlined
def _outside_force(poles: _Poles, row: int) -> float:
    chance = _draw(poles, row)
    if chance >= poles.disturbance:
        return 0.0
    return 2 * _FORCE if chance < poles.disturbance / 2 else -2 * _FORCE


@inlined
def _sin_and_cos(angle: float) -> tuple[float, float]:
    """Taylor series, exact to rounding for a pole that has not fallen. Unlike the library's, they vectorise."""
    sin, cos, square = 0.0, 0.0, angle * angle
    for term in range(len(_SIN_TERMS)):
        sin, cos = sin * square + _SIN_TERMS[term], cos * square + _COS_TERMS[term]
    return sin * angle, cos


@inlined
def _angular_acceleration(angle: float, velocity: float, force: float) -> float:
    """The frictionless cart-pole of Barto, Sutton and Anderson (1983)."""
    sin, cos = _sin_and_cos(angle)
    thrust = (force + _POLE_MASS * _HALF_LENGTH * velocity * velocity * sin) * (1 / _TOTAL_MASS)
    return (_GRAVITY * sin - cos * thrust) / (_HALF_LENGTH * (4 / 3 - _POLE_MASS / _TOTAL_MASS * cos * cos))


@kernel
def _step(poles: _Poles, actions: Array, active: Array, outcome: Outcome) -> None:
    motion, angles, velocities, forces = poles.motion, poles.scratch[0], poles.scratch[1], poles.scratch[2]
    accelerations = poles.scratch[3]
    for block in range(0, len(active), BLOCK):
        rows = block_from(block, len(active))
        for lane, row in enumerate(rows):
            angles[lane], velocities[lane] = motion[row, _ANGLE], motion[row, _VELOCITY]
            forces[lane] = _FORCE * actions[row, 0]
            if poles.disturbance > 0 and active[row]:
                forces[lane] += _outside_force(poles, row)
        for lane in range(min(BLOCK, len(active) - block)):
            accelerations[lane] = _angular_acceleration(angles[lane], velocities[lane], forces[lane])
        for lane, row in enumerate(rows):
            if active[row]:
                _move(poles, row, accelerations[lane], outcome)
        if poles.noise > 0:
            for row in rows:
                if active[row]:
                    _blur(poles, row)


@inlined
def _move(poles: _Poles, row: int, acceleration: float, outcome: Outcome) -> None:
    # Semi-implicit Euler: the explicit kind adds energy, and the paper's controller has no damping.
    velocity = poles.motion[row, _VELOCITY] + poles.tau * acceleration
    angle = poles.motion[row, _ANGLE] + poles.tau * velocity
    poles.motion[row, _ANGLE], poles.motion[row, _VELOCITY] = angle, velocity
    poles.motion[row, _ACCELERATION] = acceleration
    poles.cycle[row] += 1
    outcome.reward[row] = abs(angle) < _FALLEN
    outcome.terminated[row] = abs(angle) >= _FALLEN
    outcome.truncated[row] = poles.cycle[row] >= poles.cycles
    outcome.measures[row, 0] = abs(angle)  # type: ignore[index]
