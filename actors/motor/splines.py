"""A schema is a few states, each a time from 0 to 1, positions and velocities. Cubic Hermite splines fill it in."""

from icarus.runtime.kernels import inlined
from icarus.runtime.module import Array

TIME = 0
Weights = tuple[float, float, float, float]
"""Of the position and the velocity at a segment's start, and of those at its end."""


@inlined
def segment_at(states: Array, time: float) -> int:
    """The last state's time is 1. Rows beyond it mean nothing."""
    segment = 0
    while states[segment + 1, TIME] < min(time, 1.0):
        segment += 1
    return segment


@inlined
def position_weights(states: Array, segment: int, time: float) -> Weights:
    span = states[segment + 1, TIME] - states[segment, TIME]
    t = (time - states[segment, TIME]) / span
    return (1 + 2 * t) * (1 - t) ** 2, span * t * (1 - t) ** 2, t * t * (3 - 2 * t), span * t * t * (t - 1)


@inlined
def velocity_weights(states: Array, segment: int, time: float) -> Weights:
    span = states[segment + 1, TIME] - states[segment, TIME]
    t = (time - states[segment, TIME]) / span
    return 6 * t * (t - 1) / span, (1 - t) * (1 - 3 * t), 6 * t * (1 - t) / span, t * (3 * t - 2)


@inlined
def blend(states: Array, segment: int, weights: Weights, part: int) -> float:
    position, velocity = 1 + part, 1 + states.shape[1] // 2 + part
    start, end = states[segment], states[segment + 1]
    value: float = weights[0] * start[position] + weights[1] * start[velocity]
    return value + float(weights[2] * end[position] + weights[3] * end[velocity])


@inlined
def point_at(states: Array, time: float) -> tuple[float, float, float]:
    segment = segment_at(states, time)
    weights = position_weights(states, segment, time)
    return blend(states, segment, weights, 0), blend(states, segment, weights, 1), blend(states, segment, weights, 2)
