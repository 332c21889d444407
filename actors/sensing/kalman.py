"""A Kalman filter over the sensors: what an agent believes that they would read, and how unsure of it it is."""

from typing import NamedTuple

import numpy as np

from icarus.runtime.kernels import inlined, unsigned
from icarus.runtime.module import Array

UNREAD = 1 << 40
"""The age of a sensor that has no reading to go on from."""
_TRUST_IN_CORRELATION = 0.8


class Belief(NamedTuple):
    """By agent."""

    mean: Array
    covariance: Array
    age: Array
    """Steps since each sensor was read."""
    causes: Array
    """The mean as it was a step ago, and then the action if it is a formula."""


def new_belief(agents: int, sensors: int, causes: int) -> Belief:
    rows = agents, sensors
    return Belief(np.zeros(rows), np.zeros((*rows, sensors)), np.full(rows, UNREAD), np.zeros((agents, causes)))


@inlined
def spread(covariance: Array, slopes: Array, scatter: Array, scales: Array, scratch: Array, sensors: int) -> None:
    """One step on. The process noise is the scatter, with each sensor's deviation times its scale.

    No variance falls without a reading: a model that wrongly takes the world to be stable would never be found out.
    """
    for row in range(sensors):
        for column in range(sensors):
            total = covariance[row, column]
            for inner in range(sensors):
                total += slopes[row, inner] * covariance[column, inner]
            scratch[row, column] = total
    for row in range(sensors):
        for column in range(row + unsigned(1)):
            total, noise = scratch[row, column], scatter[row, column] * scales[row] * scales[column]
            for inner in range(sensors):
                total += scratch[row, inner] * slopes[column, inner]
            total = max(total, covariance[row, row]) + noise if row == column else total + noise * _TRUST_IN_CORRELATION
            covariance[row, column] = covariance[column, row] = total


@inlined
def correct(belief: Belief, agent: int, sensor: int, reading: float, noise: float) -> None:
    mean, covariance = belief.mean[agent], belief.covariance[agent]
    variance, innovation = covariance[sensor, sensor] + noise, reading - mean[sensor]
    if belief.age[agent, sensor] >= UNREAD or not variance > 0:
        for other in range(len(mean)):
            covariance[sensor, other] = covariance[other, sensor] = 0.0
        mean[sensor], covariance[sensor, sensor] = reading, noise
    else:
        for other in range(len(mean)):
            mean[other] += covariance[other, sensor] / variance * innovation
        narrow(covariance, sensor, noise)
        if noise == 0:
            mean[sensor] = reading
    belief.age[agent, sensor] = 0


@inlined
def narrow(covariance: Array, sensor: int, noise: float) -> None:
    """What reading the sensor does to the covariance, whatever the result."""
    variance = covariance[sensor, sensor] + noise
    if variance > 0:
        for row in range(len(covariance)):
            gain = covariance[row, sensor] / variance
            if row != sensor:
                for column in range(len(covariance)):
                    covariance[row, column] -= gain * covariance[sensor, column]
                covariance[row, row] = max(covariance[row, row], 0.0)
        for column in range(len(covariance)):
            covariance[sensor, column] *= noise / variance
            covariance[column, sensor] = covariance[sensor, column]
