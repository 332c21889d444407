"""Recall: what a mixture of retrieved concepts says about an attribute."""

from typing import NamedTuple

import numpy as np

from icarus.actors.memory.counts import count_of, slots
from icarus.actors.memory.pool import COUNT, MEAN, NONE, SQUARED_ERROR, Pool
from icarus.runtime.kernels import kernel
from icarus.runtime.module import Array

_FEW = 64
"""So many values are simply looked up one by one."""
_FLOOR = -300.0
"""Keeps a voice for distant concepts, which may be the only ones that know the attribute."""


class Mixture(NamedTuple):
    """A row for each object."""

    nodes: Array
    weights: Array
    """Of each instance in the node, as a multiple of exp(`scale`)."""
    scale: Array


def mix(pool: Pool, nodes: Array, scores: Array) -> Mixture:
    there = nodes != NONE
    scale = np.where(there[:, 0], scores.max(axis=1), 0.0)
    weights = np.exp(np.maximum(scores - scale[:, None], _FLOOR))
    # A leaf has a voice for each instance that it absorbed. Any other concept has one, besides those of its leaves.
    shared_by = np.where(there & (pool.nodes["width"][nodes] > 0), pool.nodes["count"][nodes], 1)
    return Mixture(nodes, there * weights / shared_by, scale)


def value_weights(pool: Pool, mixture: Mixture, features: Array) -> Array:
    """A column for each of the features."""
    column_of = np.full(len(pool.feature_weights) * (len(features) > _FEW), NONE)
    if len(column_of):
        column_of[features] = np.arange(len(features))
    totals = np.zeros((len(mixture.nodes), len(features)))
    tally(pool, mixture.nodes, mixture.weights, features, column_of, totals)
    return totals


def number_weights(pool: Pool, mixture: Mixture, column: int) -> tuple[Array, Array, Array]:
    """The weight, mean and variance that each concept gives the attribute."""
    counts, means, errors = (pool.moments[mixture.nodes, moment, column] for moment in (COUNT, MEAN, SQUARED_ERROR))
    return mixture.weights * counts, means, errors / np.maximum(counts, 1)


@kernel
def tally(pool: Pool, nodes: Array, weights: Array, features: Array, column_of: Array, totals: Array) -> None:
    for row in range(len(nodes)):
        for place in range(nodes.shape[1]):
            node, weight = nodes[row, place], weights[row, place]
            if node == NONE:
                continue
            if len(features) <= max(pool.nodes[node]["capacity"], _FEW):
                for column in range(len(features)):
                    totals[row, column] += weight * count_of(pool, node, features[column])
                continue
            for slot in slots(pool, node):
                feature, count = pool.entries[slot]["feature"], pool.entries[slot]["count"]
                if count and feature >= 0 and column_of[feature] != NONE:
                    totals[row, column_of[feature]] += weight * count
