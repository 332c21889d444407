"""A chain of revolute joints in three dimensions: where its hand is, and the inverse kinematic transform."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from icarus.knowledge.arm import JointSection
from icarus.runtime.kernels import called, inlined
from icarus.runtime.module import Array

Vector = tuple[float, float, float]
_ITERATIONS, _RESTARTS = 60, 24
_DAMPING, _PRECISION, _LARGEST_TURN = 1e-3, 1e-7, 0.4
"""The first two are shares of the arm's length."""


class Arm(NamedTuple):
    axes: Array
    links: Array
    limits: Array
    length: float
    origins: Array
    """From here on, room for the posture last looked at: where each joint is, and then the hand."""
    columns: Array
    """Of the Jacobian: how the hand moves as each joint turns."""
    turns: Array


def new_arm(joints: Sequence[JointSection], base: Sequence[float]) -> Arm:
    axes, links = (np.array([getattr(joint, key) for joint in joints], float) for key in ("axis", "link"))
    limits = np.array([joint.limits or (-np.inf, np.inf) for joint in joints], float)
    origins = np.tile(np.array(base, float), (len(joints) + 1, 1))
    length = float(np.linalg.norm(links, axis=1).sum())
    units = axes / np.linalg.norm(axes, axis=1, keepdims=True)
    return Arm(units, links, limits, length, origins, np.zeros_like(links), np.zeros(len(joints)))


@inlined
def vector(values: Array) -> Vector:
    return values[0], values[1], values[2]


@inlined
def put(values: Array, new: Vector) -> None:
    values[0], values[1], values[2] = new


@inlined
def plus(one: Vector, factor: float, other: Vector) -> Vector:
    return one[0] + factor * other[0], one[1] + factor * other[1], one[2] + factor * other[2]


@inlined
def dot(one: Vector, other: Vector) -> float:
    return one[0] * other[0] + one[1] * other[1] + one[2] * other[2]


@inlined
def size(of: Vector) -> float:
    return float(np.sqrt(dot(of, of)))


@inlined
def _cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inlined
def _combined(x: Vector, y: Vector, z: Vector, amounts: Vector) -> Vector:
    return plus(plus(plus((0.0, 0.0, 0.0), amounts[0], x), amounts[1], y), amounts[2], z)


@inlined
def _rotated(point: Vector, axis: Vector, cosine: float, sine: float) -> Vector:
    """Rodrigues' formula."""
    return _combined(point, _cross(axis, point), axis, (cosine, sine, (1 - cosine) * dot(axis, point)))


@called
def forward(arm: Arm, angles: Array) -> Vector:
    """Where the hand is. It leaves the Jacobian in `columns`."""
    x, y, z, point = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0), vector(arm.origins[0])
    for joint in range(len(arm.links)):
        axis, cosine, sine = _combined(x, y, z, vector(arm.axes[joint])), np.cos(angles[joint]), np.sin(angles[joint])
        x, y, z = _rotated(x, axis, cosine, sine), _rotated(y, axis, cosine, sine), _rotated(z, axis, cosine, sine)
        point = plus(point, 1.0, _combined(x, y, z, vector(arm.links[joint])))
        put(arm.origins[joint + 1], point)
        put(arm.columns[joint], axis)
    for joint in range(len(arm.links)):
        put(arm.columns[joint], _cross(vector(arm.columns[joint]), plus(point, -1.0, vector(arm.origins[joint]))))
    return point


@called
def turns_for(arm: Arm, shift: Vector) -> None:
    """Leaves in `turns` the least that shift the hand so from the posture last looked at, by damped least squares."""
    damping = (_DAMPING * arm.length) ** 2
    x, y, z = (damping, 0.0, 0.0), (0.0, damping, 0.0), (0.0, 0.0, damping)
    for joint in range(len(arm.links)):
        column = vector(arm.columns[joint])
        x, y, z = plus(x, column[0], column), plus(y, column[1], column), plus(z, column[2], column)
    solved = dot(shift, _cross(y, z)), dot(shift, _cross(z, x)), dot(shift, _cross(x, y))  # Cramer's rule
    for joint in range(len(arm.links)):
        arm.turns[joint] = dot(vector(arm.columns[joint]), solved) / dot(x, _cross(y, z))


@called
def correction_for(arm: Arm, shift: Vector) -> None:
    """The same, but never so large that the Jacobian says nothing of it, as it would be near a singularity."""
    turns_for(arm, shift)
    turns, largest = arm.turns, _LARGEST_TURN
    for turn in turns:
        largest = max(largest, abs(turn))
    for joint in range(len(turns)):
        turns[joint] *= _LARGEST_TURN / largest


@inlined
def limited(arm: Arm, joint: int, angle: float) -> float:
    return float(min(max(angle, arm.limits[joint, 0]), arm.limits[joint, 1]))


@called
def approach(arm: Arm, angles: Array, target: Vector) -> float:
    """Turns the joints from where they are towards the target. Returns the distance that is left."""
    turns = arm.turns
    for _ in range(_ITERATIONS):
        gap = plus(target, -1.0, forward(arm, angles))
        if size(gap) <= _PRECISION * arm.length:
            return size(gap)
        correction_for(arm, gap)
        for joint in range(len(turns)):
            if turns[joint] != 0 and limited(arm, joint, angles[joint] + turns[joint]) == angles[joint]:
                put(arm.columns[joint], (0.0, 0.0, 0.0))  # the others must do without it
                correction_for(arm, gap)
        for joint in range(len(turns)):
            angles[joint] = limited(arm, joint, angles[joint] + turns[joint])
    return size(plus(target, -1.0, forward(arm, angles)))


@called
def inverse(arm: Arm, angles: Array, near: Array, target: Vector, tolerance: float) -> bool:
    """Whether the target can be reached. If not from `angles`, it is tried from postures ever further from `near`."""
    for restart in range(_RESTARTS + 1):
        if approach(arm, angles, target) <= tolerance:
            for joint in range(len(arm.links)):
                laps = np.rint((angles[joint] - near[joint]) / (2 * np.pi))
                if limited(arm, joint, angles[joint] - 2 * np.pi * laps) == angles[joint] - 2 * np.pi * laps:
                    angles[joint] -= 2 * np.pi * laps
            return True
        for joint in range(len(arm.links)):
            low, high = max(arm.limits[joint, 0], near[joint] - np.pi), min(arm.limits[joint, 1], near[joint] + np.pi)
            spread = (restart + 1) * np.sqrt(2.0 + 3 * joint) % 1  # irrational steps cover the postures evenly
            share = min(1.0, (restart + 1) / 4)
            angles[joint] = limited(arm, joint, near[joint] + share * (low + spread * (high - low) - near[joint]))
    return False
