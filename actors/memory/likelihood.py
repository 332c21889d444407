"""How well a concept accounts for the instance in hand, judging only by what was observed of it."""

import math

import numpy as np

from icarus.actors.memory.counts import count_of, slots, weight_of
from icarus.actors.memory.descriptions import columns, moments_of
from icarus.actors.memory.hungarian import assign, row_of, set_gain
from icarus.actors.memory.labyrinth import nth_role, rounded
from icarus.actors.memory.pool import INSTANCE, NONE, OWN, ROLES, Pool
from icarus.runtime.kernels import called, inlined

_NEVER_SEEN = 0.001
"""The chance of a value that a concept has not met. Being the same for all, it makes identifiers harmless."""
_SURPRISE = (-math.log(_NEVER_SEEN), 4.0)
"""The most that one number counts against a single instance, and against a role: parts are often out of place."""
VARIANCE_FLOOR = 0.25
"""In acuities squared."""
_SMALL = 1e-100


@called
def log_likelihood(pool: Pool, tree: int, node: int, absence: float) -> float:
    """Up to a constant. It leaves the best mapping of parts (columns) to roles (rows) in `pool.work`.

    `absence` weighs the lack of a part that the concept usually has.
    """
    total = _own_likelihood(pool, tree, node, INSTANCE, OWN)
    if pool.nodes[INSTANCE]["first_role"] == NONE:
        return total
    rows, parts, role = 0, 0, pool.nodes[node]["first_role"]
    while role != NONE:
        filled = pool.nodes[role]["count"] / pool.nodes[node]["count"]
        if_filled, if_empty = np.log(filled), absence * np.log(1 - filled + _NEVER_SEEN * filled)
        total += if_empty
        parts, part = 0, pool.nodes[INSTANCE]["first_role"]
        while part != NONE:
            without_role = -_SURPRISE[ROLES] * pool.nodes[part]["own_mass"]
            fit = _own_likelihood(pool, tree, role, part, ROLES) + if_filled
            set_gain(pool.work, rows, parts, rounded(fit - without_role - if_empty))
            parts, part = parts + 1, pool.nodes[part]["next"]
        rows, role = rows + 1, pool.nodes[role]["next"]
    return total + assign(pool.work, rows, parts)


@inlined
def _own_likelihood(pool: Pool, tree: int, node: int, instance: int, kind: int) -> float:
    """Chances are multiplied, and a logarithm is taken only when the weight changes or the product gets small."""
    total, product, weight, scale = 0.0, 1.0, 1.0, 1 / pool.nodes[node]["count"]
    for slot in slots(pool, instance):
        feature = pool.entries[slot]["feature"]
        if weight_of(pool, feature) != weight or product < _SMALL:
            total, product, weight = total + weight * np.log(product), 1.0, weight_of(pool, feature)
        product *= _NEVER_SEEN + (1 - _NEVER_SEEN) * count_of(pool, node, feature) * scale
    total, square = total + weight * np.log(product), 1.0
    # The more instances a concept has, the more its own spread is trusted. A role's never is.
    trust = np.sqrt(scale) if kind == OWN else 1.0
    surprise = _SURPRISE[kind] - (2 * np.log(trust) if pool.moments.shape[2] else 0.0)
    for column in columns(pool):
        known, value, _ = moments_of(pool, instance, column)
        if not known:
            continue
        if pool.number_weights[column] != weight or not _SMALL < square < 1 / _SMALL:
            total, square, weight = total + weight * np.log(square) / 2, 1.0, pool.number_weights[column]
        count, mean, error = moments_of(pool, node, column)
        if count:
            sharpness = pool.sharpness[tree, kind, column]
            precision = count / (VARIANCE_FLOOR * count * trust + error * sharpness)
            square *= VARIANCE_FLOOR * precision * (count * scale) ** 2
            total -= weight * min((value - mean) ** 2 * sharpness * precision / 2, surprise)
        else:
            total -= weight * _SURPRISE[OWN]
    return float(total + weight * np.log(square) / 2)


@inlined
def has_met(pool: Pool, node: int, column: int, value: float, sharpness: float) -> bool:
    """Whether a number is within three deviations of the node's mean, give or take what the cutoff ignores."""
    count, mean, error = moments_of(pool, node, column)
    slack = 2 * pool.state[0]["cutoff"] / sharpness if sharpness else 0.0
    return bool(count > 0 and (value - mean) ** 2 <= 9 * error / count + slack)


@called
def covers(pool: Pool, tree: int, concept: int) -> bool:
    """Whether the concept has met every value of the instance in hand and of its parts, as last mapped to it."""
    node, instance, kind, parts = concept, INSTANCE, OWN, 0
    while node != NONE:
        for slot in slots(pool, instance):
            feature = pool.entries[slot]["feature"]
            if feature >= 0 and not count_of(pool, node, feature):
                return False
        for column in columns(pool):
            known, value, _ = moments_of(pool, instance, column)
            if known and not has_met(pool, node, column, value, pool.sharpness[tree, kind, column]):
                return False
        instance, kind = pool.nodes[instance]["next"], ROLES
        if instance == NONE:
            return True
        node, parts = nth_role(pool, concept, row_of(pool.work, parts)), parts + 1
    return False
