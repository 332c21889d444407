"""CLASSIT: sorts an instance down a hierarchy, and changes the hierarchy on the way (Table 1 of the 1990 paper)."""

import numpy as np

from icarus.actors.memory.acuity import refresh_acuity
from icarus.actors.memory.counts import overlap, overlap_with_instance, spread_instance
from icarus.actors.memory.instances import Instances, bulk_of, take_in_hand
from icarus.actors.memory.labyrinth import incorporate, mass_together
from icarus.actors.memory.operators import create, extend, merge, split
from icarus.actors.memory.pool import INSTANCE, MAX_CHILDREN, NONE, Pool, fetch_children, has_room
from icarus.runtime.kernels import called, inlined, kernel, wide

TIE = 1e-9
WORTH_A_CHANGE = 1e-6
"""A share of the children's worth. It is above all rounding, so a merge and a split cannot undo each other."""
LOPSIDED_SHARE, LOPSIDED_COUNT = 0.8, 32
"""A child with more than this share of its parent's instances, and more than this many, is split whatever the score."""

_KEPT, _CHANGED, _NO_ROOM = range(3)


@kernel
def learn(pool: Pool, instances: Instances, start: int) -> int:
    """Returns the row at which the pool ran out of room, to be called again from there; or else the number of rows."""
    state = pool.state[0]
    for row in range(start, len(instances.rows)):
        tree = instances.rows[row]["tree"]
        if tree == NONE:
            continue
        if state["resume_at"] == NONE:
            if not has_room(pool, bulk_of(instances, row) + 64):
                return row
            take_in_hand(pool, instances, row)
            if pool.trees[tree]["root"] == NONE:
                instances.rows[row]["leaf"] = create(pool, tree, NONE)
                continue
            refresh_acuity(pool, tree)
            state["row"], state["resume_at"] = row, pool.trees[tree]["root"]
        spread_instance(pool, True)
        leaf = _sort(pool, tree)
        spread_instance(pool, False)
        if leaf == NONE:
            return row
        instances.rows[row]["leaf"], state["resume_at"] = leaf, NONE
    return len(instances.rows)


@inlined
def category_utility(children: float, parent: float, width: int) -> float:
    """Equations 1 and 2, times the parent's count. `children` and `parent` are sums of mass over count."""
    return (children - parent) / width


@inlined
def _worth(pool: Pool, node: int) -> float:
    return float(pool.nodes[node]["mass"] / pool.nodes[node]["count"])


@inlined
def _worth_of_children(pool: Pool, node: int) -> float:
    total = 0.0
    for place in range(pool.nodes[node]["width"]):
        total += _worth(pool, pool.nodes[node]["children"][place])
    return total


@inlined
def _sort(pool: Pool, tree: int) -> int:
    """Takes the instance in hand from the node `resume_at` to a leaf, which it returns; or NONE if room runs out."""
    state = pool.state[0]
    while True:
        node = state["resume_at"]
        record = pool.nodes[node]
        if not has_room(pool, record["bulk"] + pool.nodes[INSTANCE]["bulk"]):
            return NONE
        if not record["width"]:
            return _settle(pool, tree, node)
        fetch_children(pool, node)
        best, second = _best_hosts(pool, tree, node)
        children = _worth_of_children(pool, node)
        outcome = _rebalance(pool, tree, node)
        if outcome == _KEPT:
            outcome = _reorganise(pool, tree, node, best, second, children)
        if outcome == _NO_ROOM:
            return NONE
        if outcome == _CHANGED:
            continue
        incorporate(pool, tree, node, INSTANCE)
        width, parent = record["width"], _worth(pool, node)
        placed = category_utility(children + state["gains"][best], parent, width)
        alone = category_utility(children + pool.nodes[INSTANCE]["mass"], parent, width + 1)
        if width < MAX_CHILDREN and alone > placed + TIE:
            return create(pool, tree, node)
        host = record["children"][best]
        for place in range(width):
            pool.nodes[host]["overlaps"][place] += state["shared"][place]
            pool.nodes[record["children"][place]]["overlaps"][best] += state["shared"][place]
        state["resume_at"] = host


@inlined
def _best_hosts(pool: Pool, tree: int, node: int) -> tuple[int, int]:
    """The two children that gain most worth from the instance. Ties go to the smaller, and then to the earlier."""
    state, record = pool.state[0], pool.nodes[node]
    best = second = NONE
    for place in range(record["width"]):
        child = wide(record["children"][place])
        shared = overlap_with_instance(pool, child)
        together = mass_together(pool, tree, child, INSTANCE, shared)
        state["shared"][place] = shared
        state["gains"][place] = together / (pool.nodes[child]["count"] + 1) - _worth(pool, child)
        if _beats(pool, node, place, best):
            best, second = place, best
        elif _beats(pool, node, place, second):
            second = place
    return best, second


@inlined
def _beats(pool: Pool, node: int, place: int, rival: int) -> bool:
    if rival == NONE:
        return True
    lead, children = pool.state[0]["gains"][place] - pool.state[0]["gains"][rival], pool.nodes[node]["children"]
    if abs(lead) > TIE:
        return bool(lead > 0)
    return bool(pool.nodes[children[place]]["count"] < pool.nodes[children[rival]]["count"])


@inlined
def _lopsided(count: int, parent_count: int) -> bool:
    return count > LOPSIDED_COUNT and count > LOPSIDED_SHARE * parent_count


@inlined
def _rebalance(pool: Pool, tree: int, node: int) -> int:
    """Category utility would grow a chain from sorted input, or from many unrelated kinds. No merge undoes this."""
    record = pool.nodes[node]
    for place in range(record["width"]):
        child = wide(record["children"][place])
        if pool.nodes[child]["width"] and _lopsided(pool.nodes[child]["count"], record["count"]):
            if record["width"] - 1 + pool.nodes[child]["width"] > MAX_CHILDREN:
                return _merge_smallest(pool, tree, node if record["width"] > 2 else child)
            split(pool, node, place)
            return _CHANGED
    return _KEPT


@inlined
def _reorganise(pool: Pool, tree: int, node: int, best: int, second: int, children: float) -> int:
    """Merges the two best hosts, or splits the best, if that gives a better partition of what is already there."""
    record = pool.nodes[node]
    one, other = wide(record["children"][best]), wide(record["children"][second])
    width, parent = record["width"], _worth(pool, node)
    width_if_split = width - 1 + pool.nodes[one]["width"]
    merged = divided = -np.inf
    count = pool.nodes[one]["count"] + pool.nodes[other]["count"]
    others = children - _worth(pool, one)
    if width > 2 and not _lopsided(count, record["count"]):
        together = mass_together(pool, tree, one, other, _sibling_overlap(pool, node, best, second))
        merged = category_utility(others - _worth(pool, other) + together / count, parent, width - 1)
    if pool.nodes[one]["width"] and width_if_split <= MAX_CHILDREN:
        divided = category_utility(others + _worth_of_children(pool, one), parent, width_if_split)
    if not max(merged, divided) > category_utility(children, parent, width) + WORTH_A_CHANGE * (1 + children):
        return _KEPT
    if divided > merged + TIE:
        split(pool, node, best)
        return _CHANGED
    return _merge(pool, tree, node, best, second)


@inlined
def _sibling_overlap(pool: Pool, node: int, first: int, second: int) -> float:
    """Kept up to date once it is known, since a column of identifiers makes tables as long as the data."""
    one, other = pool.nodes[node]["children"][first], pool.nodes[node]["children"][second]
    if np.isnan(pool.nodes[one]["overlaps"][second]):
        larger, smaller = (one, other) if pool.nodes[one]["size"] > pool.nodes[other]["size"] else (other, one)
        pool.nodes[one]["overlaps"][second] = pool.nodes[other]["overlaps"][first] = overlap(pool, larger, smaller)
    return float(pool.nodes[one]["overlaps"][second])


@inlined
def _merge_smallest(pool: Pool, tree: int, node: int) -> int:
    children, first, second = pool.nodes[node]["children"], NONE, NONE
    for place in range(pool.nodes[node]["width"]):
        count = pool.nodes[children[place]]["count"]
        if first == NONE or count < pool.nodes[children[first]]["count"]:
            first, second = place, first
        elif second == NONE or count < pool.nodes[children[second]]["count"]:
            second = place
    return _merge(pool, tree, node, first, second)


@inlined
def _merge(pool: Pool, tree: int, node: int, first: int, second: int) -> int:
    children = pool.nodes[node]["children"]
    if not has_room(pool, pool.nodes[children[first]]["bulk"] + pool.nodes[children[second]]["bulk"]):
        return _NO_ROOM
    merge(pool, tree, node, first, second)
    return _CHANGED


@called
def _settle(pool: Pool, tree: int, leaf: int) -> int:
    """The cutoff: a leaf absorbs an instance that differs from it far less than instances in the tree usually do."""
    alone, root = pool.nodes[INSTANCE]["mass"], pool.trees[tree]["root"]
    together = mass_together(pool, tree, leaf, INSTANCE, overlap_with_instance(pool, leaf))
    loss = _worth(pool, leaf) + alone - together / (pool.nodes[leaf]["count"] + 1)
    usual_loss = 2 * (alone - _worth(pool, root) / pool.nodes[root]["count"])
    if loss > pool.state[0]["cutoff"] * max(usual_loss, 0.0) + TIE * (1 + _worth(pool, leaf)):
        return extend(pool, tree, leaf)
    incorporate(pool, tree, leaf, INSTANCE)
    return leaf
