"""Acuity: the smallest difference that matters, which is a share of each attribute's deviation over the whole tree."""

from icarus.actors.memory.counts import sum_of_squares
from icarus.actors.memory.descriptions import Moments, columns, moments_of, pooled
from icarus.actors.memory.labyrinth import next_member, reweigh
from icarus.actors.memory.pool import COUNT, INSTANCE, MEAN, NONE, OWN, ROLES, SQUARED_ERROR, Pool, following
from icarus.runtime.kernels import called, inlined, kernel, wide

_LEAST_VARIANCE = 1e-100
_SAMPLE, _FEWEST = 32, 5
_SWOLLEN = 25.0
"""A variance is put down to outliers if it is so many times that of the sample's bulk."""


@called
def refresh_acuity(pool: Pool, tree: int) -> None:
    """Follows the root, with the instance in hand, whenever the tree has grown by half or an attribute first varies."""
    root = pool.trees[tree]["root"]
    count, changed = pool.nodes[root]["count"] + 1, False
    due = count >= pool.trees[tree]["refresh_at"]
    if due:
        pool.trees[tree]["refresh_at"] = count + (count + 1) // 2
    sampled = _sample_leaves(pool, root) if due and pool.moments.shape[2] else 0
    for kind in range(2 if pool.nodes[INSTANCE]["first_role"] != NONE or due else 1):
        for column in columns(pool):
            if due or not pool.sharpness[tree, kind, column]:
                moments = pooled(_spread(pool, root, kind, column), _spread(pool, INSTANCE, kind, column))
                if moments[SQUARED_ERROR] > 0:
                    variance = _without_outliers(pool, sampled, kind, column, moments) * pool.state[0]["acuity"] ** 2
                    pool.sharpness[tree, kind, column], changed = 1 / max(variance, _LEAST_VARIANCE), True
    if changed:
        reweigh_tree(pool, tree)


@called
def _sample_leaves(pool: Pool, root: int) -> int:
    """Puts those of evenly spaced instances in the first row of `pool.work`, and says how many."""
    total = pool.nodes[root]["count"]
    size = min(total, _SAMPLE)
    for place in range(size):
        node, rank, child = root, (2 * place + 1) * total // (2 * size), 0
        while pool.nodes[node]["width"]:
            count = pool.nodes[pool.nodes[node]["children"][child]]["count"]
            if rank < count:
                node, child = wide(pool.nodes[node]["children"][child]), 0
            else:
                rank, child = rank - count, child + 1
        pool.work[0, place] = node
    return int(size)


@called
def _without_outliers(pool: Pool, sampled: int, kind: int, column: int, moments: Moments) -> float:
    """The variance of what is within two deviations, if that is far less: a few wild values must not blur the rest."""
    while True:
        variance, bulk = moments[SQUARED_ERROR] / moments[COUNT], (0.0, 0.0, 0.0)
        for place in range(sampled):
            count, mean, error = _spread(pool, int(pool.work[0, place]), kind, column)
            if count and (mean - moments[MEAN]) ** 2 + error / count <= 4 * variance:
                bulk = pooled(bulk, (1.0, mean, error / count))
        if bulk[COUNT] < _FEWEST or not 0 < _SWOLLEN * bulk[SQUARED_ERROR] < variance * bulk[COUNT]:
            return variance
        moments = bulk


@called
def reweigh_tree(pool: Pool, tree: int) -> None:
    root = node = wide(pool.trees[tree]["root"])
    while node != NONE:
        member = node
        while member != NONE:
            pool.nodes[member]["squares"] = sum_of_squares(pool, member)
            member = next_member(pool, node, member)
        reweigh(pool, tree, node)
        node = following(pool, node, root)


@kernel
def reweigh_all(pool: Pool) -> None:
    for tree in range(len(pool.trees)):
        reweigh_tree(pool, tree)


@inlined
def _spread(pool: Pool, node: int, kind: int, column: int) -> Moments:
    moments = moments_of(pool, node, column) if kind == OWN else (0.0, 0.0, 0.0)
    role = pool.nodes[node]["first_role"] if kind == ROLES else NONE
    while role != NONE:
        moments, role = pooled(moments, moments_of(pool, role, column)), pool.nodes[role]["next"]
    return moments
