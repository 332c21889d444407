"""Learning how the sensors change: for each state, a regression of their changes on their values.

A lesson is a row of causes followed by the changes. The causes are the sensors; the action, if it is a formula; and,
if there are few sensors, their squares and cubes, which count only in states that a straight line fits badly.
"""

import math
from typing import NamedTuple

import numpy as np

from icarus.runtime.kernels import called, inlined
from icarus.runtime.module import Array

_FEW = 4
_RIDGE = 0.1
"""Of the causes' variances, if nothing of the changes is explained. An exact model is not held back."""
_LESSONS_FOR_A_CURVE, _CURVE_LEAVES, _STRAIGHT_ENOUGH = 10, 0.5, 1e-4
"""For each cause; the most of the scatter that a curve may leave; and the share of a change that needs none."""


class Dynamics(NamedTuple):
    """By agent and then by state, with a last one for no state."""

    weight: Array
    centre: Array
    moments: Array
    """Sums of products about the centre, in the lower triangle. One more entry after the states is their sum."""
    slopes: Array
    """For each sensor, what each cause adds to it in a step, and then what is added anyway."""
    scatter: Array
    """The covariance of what that leaves unexplained."""
    is_curved: Array
    jolts: Array
    """For each sensor, the variance that jumps add in a step, beyond the scatter."""


def new_dynamics(agents: int, states: int, sensors: int, straight: int) -> Dynamics:
    """`straight` counts the causes that are no powers."""
    causes = straight + 2 * sensors * (sensors <= _FEW)
    size = causes + sensors
    shapes = (), (size,), (size, size), (sensors, causes + 1), (sensors, sensors), (), (sensors,)
    return Dynamics(*(np.zeros((agents, states + (order == 2), *shape)) for order, shape in enumerate(shapes)))


@called
def bend(slopes: Array, causes: Array, extremes: Array, mean: Array, jacobian: Array) -> None:
    """Adds what a curved model has beyond a straight one to the mean, and gives its slopes at this point."""
    sensors, straight = len(mean), len(causes)
    for column in range(sensors):
        value = min(max(causes[column], extremes[column, 0]), extremes[column, 1])  # a cubic runs wild outside
        for row in range(sensors):
            square, cube = slopes[row, straight + column], slopes[row, straight + sensors + column]
            mean[row] += (square + cube * value) * value * value
            jacobian[row, column] = slopes[row, column] + (2 * square + 3 * cube * value) * value


@called
def learn(dynamics: Dynamics, agent: int, state: int, causes: Array, lesson: Array, weight: float) -> None:
    """Welford's update. `lesson` ends with the changes, and is spoilt."""
    sensors, straight = dynamics.slopes.shape[2], len(causes)
    for cause in range(straight):
        lesson[cause] = causes[cause]
    for sensor in range((len(lesson) - sensors - straight) // 2):
        lesson[straight + sensor], lesson[straight + sensors + sensor] = causes[sensor] ** 2, causes[sensor] ** 3
    before, centre = dynamics.weight[agent, state], dynamics.centre[agent, state]
    own, pooled = dynamics.moments[agent, state], dynamics.moments[agent, -1]
    dynamics.weight[agent, state] = after = before + weight
    for row in range(len(lesson)):
        lesson[row] -= centre[row]
        centre[row] += lesson[row] * (weight / after)
    for row in range(len(lesson)):
        scaled = lesson[row] * (weight * before / after)
        for column in range(row + 1):
            own[row, column] += scaled * lesson[column]
            pooled[row, column] += scaled * lesson[column]


@called
def forget(dynamics: Dynamics, agent: int, state: int, kept: float) -> None:
    own, pooled = dynamics.moments[agent, state], dynamics.moments[agent, -1]
    dynamics.weight[agent, state] *= kept
    for row in range(len(own)):
        for column in range(row + 1):
            pooled[row, column] -= own[row, column] * (1 - kept)
            own[row, column] *= kept


@called
def fit(dynamics: Dynamics, agent: int, state: int, straight: int, table: Array) -> None:
    """Eliminating the causes from the moments leaves the unexplained ones, and a triangle to solve for the slopes."""
    own, centre, weight = dynamics.moments[agent, state], dynamics.centre[agent, state], dynamics.weight[agent, state]
    slopes, scatter = dynamics.slopes[agent, state], dynamics.scatter[agent, state]
    causes, is_curved = slopes.shape[1] - 1, False
    _fill(dynamics, agent, state, straight, table)
    _eliminate(table, 0, straight)
    _take_scatter(table, scatter, weight, straight)
    if straight < causes and weight > _LESSONS_FOR_A_CURVE * causes:
        _eliminate(table, straight, causes)
        for sensor in range(len(slopes)):
            change, unexplained = causes + sensor, scatter[sensor, sensor]
            matters = unexplained > _STRAIGHT_ENOUGH * (own[change, change] / weight + centre[change] ** 2)
            is_curved |= matters and table[change, change] < _CURVE_LEAVES * unexplained * weight
    if is_curved:
        _take_scatter(table, scatter, weight, causes)
    dynamics.is_curved[agent, state] = is_curved
    _solve(table, centre, slopes, causes if is_curved else straight)


@inlined
def _fill(dynamics: Dynamics, agent: int, state: int, straight: int, table: Array) -> None:
    """A state borrows one average lesson from all, so that it has slopes where its own lessons say nothing."""
    own, pooled, centre = dynamics.moments[agent, state], dynamics.moments[agent, -1], dynamics.centre[agent, state]
    scatter, total, ridge = dynamics.scatter[agent, state], 0.0, 1e-7 + straight / dynamics.weight[agent, state] ** 3
    causes = len(own) - len(scatter)
    for weight in dynamics.weight[agent]:
        total += weight
    for row in range(len(own)):
        for column in range(row + 1):
            table[row, column] = own[row, column] + pooled[row, column] * (1 / total)
    for sensor in range(len(scatter)):
        square = table[causes + sensor, causes + sensor] / dynamics.weight[agent, state] + centre[causes + sensor] ** 2
        ridge += _RIDGE / len(scatter) * min(scatter[sensor, sensor] / square, 1.0) if square > 0 else 0.0
    for row in range(causes):
        # Powers are all but collinear, so the same ridge would rule them out.
        table[row, row] += table[row, row] * ridge * (1 if row < straight else 1e-3) + 1e-20 * centre[row] ** 2


@inlined
def _eliminate(table: Array, start: int, stop: int) -> None:
    """Cholesky's method. It leaves the reciprocal of each pivot, or 0 for an empty one."""
    for column in range(start, stop):
        pivot = table[column, column]
        table[column, column] = scale = 1 / math.sqrt(pivot) if pivot > 0 else 0.0
        for row in range(column + 1, len(table)):
            table[row, column] = factor = table[row, column] * scale
            for other in range(column + 1, row + 1):
                table[row, other] -= factor * table[other, column]


@inlined
def _take_scatter(table: Array, scatter: Array, weight: float, used: int) -> None:
    freedom, first = max(weight + 2 - used * weight / (weight + 3), 1.0), len(table) - len(scatter)
    for sensor in range(len(scatter)):
        for other in range(sensor + 1):
            scatter[sensor, other] = scatter[other, sensor] = table[first + sensor, first + other] / freedom
        scatter[sensor, sensor] = max(scatter[sensor, sensor], 0.0)


@inlined
def _solve(table: Array, centre: Array, slopes: Array, used: int) -> None:
    causes = slopes.shape[1] - 1
    for sensor in range(len(slopes)):
        slopes[sensor, causes] = centre[causes + sensor]
        for cause in range(causes - 1, -1, -1):
            slope = table[causes + sensor, cause]
            for later in range(cause + 1, used):
                slope -= table[later, cause] * slopes[sensor, later]
            slopes[sensor, cause] = slope * table[cause, cause] if cause < used else 0.0
            slopes[sensor, causes] -= slopes[sensor, cause] * centre[cause]
