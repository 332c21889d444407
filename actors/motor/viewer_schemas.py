"""Viewer-centred schemas: from points or an observed trajectory, and fitted to a new start and target."""

from typing import NamedTuple

import numpy as np

from icarus.actors.motor.splines import TIME, point_at
from icarus.knowledge.arm import VIEWER_STATES
from icarus.runtime.kernels import kernel
from icarus.runtime.module import Array

SHAPE_POINTS = 10
_DENSE, _MOST_SAMPLES = np.linspace(0, 1, 65), 500
_CLOSED = 0.3
"""A movement whose ends are nearer than this share of its length is not stretched between them."""
_GOOD_ENOUGH, _STILL = 0.002, 0.03
"""Of its extent: the error of a fit, and how far a hand at rest may seem to move."""


class Schema(NamedTuple):
    skill: str
    states: Array
    """Times, and the hand's positions and velocities."""

    @property
    def difference(self) -> Array:
        return np.asarray(self.states[-1, 1:4] - self.states[0, 1:4])

    def shape(self) -> Array:
        """Its direction and how much it bends, at equal distances along it: so place, size and pace do not count."""
        path = path_of(self.states, _DENSE)
        along = np.concatenate([[0], np.linalg.norm(np.diff(path, axis=0), axis=1).cumsum()])
        marks = np.linspace(0, along[-1], SHAPE_POINTS)
        points = np.column_stack([np.interp(marks, along, axis) for axis in path.T])
        steps = np.diff(points, axis=0) / (marks[1] or 1)
        bends = np.linalg.norm(np.diff(steps, axis=0), axis=1)
        return np.concatenate([steps.ravel(), bends])

    def template(self) -> Array:
        """For each state: its time; its progress towards the target and the rate of that; and what else it does."""
        times, moved, velocities = self.states[:, TIME], self.states[:, 1:4] - self.states[0, 1:4], self.states[:, 4:]
        difference, length = self.difference, np.linalg.norm(np.diff(moved, axis=0), axis=1).sum()
        if np.linalg.norm(difference) > _CLOSED * length:
            progress, rate = ((each * difference).sum(axis=1) / (difference**2).sum() for each in (moved, velocities))
        else:
            progress, rate = times**2 * (3 - 2 * times), 6 * times * (1 - times)
        rest = moved - progress[:, None] * difference, velocities - rate[:, None] * difference
        template = np.column_stack([times, progress, rate, *rest])
        return np.pad(template, ((0, VIEWER_STATES - len(template)), (0, 0)), "edge")


def through(skill: str, points: Array) -> Schema:
    """From rest to rest, at equal times."""
    times, velocities = np.linspace(0, 1, len(points)), np.zeros_like(points)
    velocities[1:-1] = (points[2:] - points[:-2]) / (2 * times[1])
    return Schema(skill, np.column_stack([times, points, velocities]))


def fitted(skill: str, times: Array, points: Array) -> Schema:
    """By least squares, with as many states as the Bayesian information criterion allows, so noise is left out."""
    times, points = _without_rests(times, points)
    times = (times - times[0]) / (times[-1] - times[0])
    if not 2 * VIEWER_STATES <= len(times) <= _MOST_SAMPLES:
        even = np.linspace(0, 1, min(max(len(times), 4 * VIEWER_STATES), _MOST_SAMPLES))
        times, points = even, np.column_stack([np.interp(even, times, axis) for axis in points.T])
    floor, fits = (_GOOD_ENOUGH * np.ptp(points, axis=0).max()) ** 2 + 1e-300, []
    for count in range(2, VIEWER_STATES + 1):
        # Where samples are missing, so are states.
        knots, basis = np.quantile(times, np.linspace(0, 1, count)), np.zeros((len(times), 2, count))
        for kind, state in np.ndindex(2, count):
            unit = np.column_stack([knots, np.zeros((count, 6))])
            unit[state, 1 + 3 * kind] = 1
            basis[:, kind, state] = path_of(unit, times)[:, 0]
        solved = np.linalg.lstsq(matrix := basis.reshape(len(times), -1), points)[0]
        criterion = len(times) * np.log(np.mean((matrix @ solved - points) ** 2) + floor) + 2 * count * np.log(
            len(times)
        )
        fits.append((criterion, np.column_stack([knots, solved[:count], solved[count:]])))
    return Schema(skill, min(fits, key=lambda each: each[0])[1])


def _without_rests(times: Array, points: Array) -> tuple[Array, Array]:
    """A recording often begins well before the movement, and ends well after."""
    near, long = _STILL * np.ptp(points, axis=0).max(), max(3, len(points) // 6)
    start, end = (
        (np.abs(each - np.median(each[:long], axis=0)).max(axis=1) > near).argmax() for each in (points, points[::-1])
    )
    moving = slice(start - 1 if start > long else 0, len(points) - (end - 1 if end > long else 0))
    return (times[moving], points[moving]) if len(times[moving]) > 1 else (times, points)


def stretched(templates: Array, starts: Array, targets: Array) -> Array:
    """The states of movements between these ends. What each does besides getting there stays as it is."""
    differences = (targets - starts)[:, None]
    positions = starts[:, None] + templates[..., 1:2] * differences + templates[..., 3:6]
    return np.concatenate(
        [templates[..., :1], positions, templates[..., 2:3] * differences + templates[..., 6:]], axis=2
    )


def path_of(states: Array, times: Array) -> Array:
    path = np.zeros((len(times), 3))
    _trace(np.ascontiguousarray(states), np.ascontiguousarray(times), path)
    return path


@kernel
def _trace(states: Array, times: Array, path: Array) -> None:
    for row, time in enumerate(times):
        path[row, 0], path[row, 1], path[row, 2] = point_at(states, time)
