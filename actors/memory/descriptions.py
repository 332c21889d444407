"""Probabilistic descriptions, parts aside, and how well they let attributes be guessed.

A description's mass is count² times its expected number of correct guesses. A nominal attribute adds the squares of
its counts. A numeric one that was observed m times adds m² · a / sqrt(sd² + a²), where a is the acuity.
"""

import numpy as np

from icarus.actors.memory.counts import add_counts
from icarus.actors.memory.pool import COUNT, MEAN, SQUARED_ERROR, Pool
from icarus.runtime.kernels import inlined
from icarus.runtime.module import Array

Moments = tuple[float, float, float]


@inlined
def columns(pool: Pool) -> range:
    return range(np.uint64(pool.moments.shape[2]))


@inlined
def moments_of(pool: Pool, node: int, column: int) -> Moments:
    row = np.uint64(node)
    return pool.moments[row, COUNT, column], pool.moments[row, MEAN, column], pool.moments[row, SQUARED_ERROR, column]


@inlined
def pooled(first: Moments, second: Moments) -> Moments:
    """The update of Chan, Golub and LeVeque (1983)."""
    count, difference = first[COUNT] + second[COUNT], second[MEAN] - first[MEAN]
    share = second[COUNT] / max(count, 1.0)
    error = first[SQUARED_ERROR] + second[SQUARED_ERROR] + difference * difference * first[COUNT] * share
    return count, first[MEAN] + difference * share, error


@inlined
def number_mass(first: Moments, second: Moments, sharpness: float) -> float:
    """Of one attribute, were two descriptions pooled. Arranged to need a single division."""
    count, difference = first[COUNT] + second[COUNT], second[MEAN] - first[MEAN]
    scatter = count * (first[SQUARED_ERROR] + second[SQUARED_ERROR]) + difference**2 * first[COUNT] * second[COUNT]
    return float(count * count * count / np.sqrt(max(count * count + scatter * sharpness, 1.0)))


@inlined
def joined_mass(pool: Pool, node: int, other: int, shared: float, sharpness: Array) -> float:
    """The own mass of two nodes together, given the overlap of their counts."""
    total: float = pool.nodes[node]["squares"] + pool.nodes[other]["squares"] + 2 * shared
    for column in columns(pool):
        mass = number_mass(moments_of(pool, node, column), moments_of(pool, other, column), sharpness[column])
        total += pool.number_weights[column] * mass
    return total


@inlined
def weigh(pool: Pool, node: int, sharpness: Array) -> None:
    total = pool.nodes[node]["squares"]
    for column in columns(pool):
        mass = number_mass(moments_of(pool, node, column), (0.0, 0.0, 0.0), sharpness[column])
        total += pool.number_weights[column] * mass
    pool.nodes[node]["own_mass"] = total


@inlined
def add_description(pool: Pool, node: int, other: int) -> None:
    pool.nodes[node]["count"] += pool.nodes[other]["count"]
    add_counts(pool, node, other)
    row = np.uint64(node)
    for column in columns(pool):
        count, mean, error = pooled(moments_of(pool, node, column), moments_of(pool, other, column))
        pool.moments[row, COUNT, column], pool.moments[row, MEAN, column] = count, mean
        pool.moments[row, SQUARED_ERROR, column] = error
