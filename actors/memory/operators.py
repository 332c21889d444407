"""The changes that CLASSIT makes to the shape of a hierarchy. A child is given by its place under its parent."""

import numpy as np

from icarus.actors.memory.labyrinth import delete, incorporate
from icarus.actors.memory.pool import INSTANCE, MAX_CHILDREN, NONE, Pool, new_node
from icarus.runtime.kernels import called, inlined


@inlined
def copy_of(pool: Pool, tree: int, source: int) -> int:
    node = new_node(pool)
    pool.nodes[node]["serial"] = pool.trees[tree]["serials"]
    pool.trees[tree]["serials"] += 1
    incorporate(pool, tree, node, source)
    return node


@called
def adopt(pool: Pool, parent: int, child: int) -> None:
    record = pool.nodes[parent]
    place = record["width"]
    record["children"][place], record["width"] = child, place + 1
    pool.nodes[child]["parent"] = parent
    for sibling in range(place):
        pool.nodes[record["children"][sibling]]["overlaps"][place] = np.nan
    for sibling in range(MAX_CHILDREN):
        pool.nodes[child]["overlaps"][sibling] = np.nan


@called
def _disown(pool: Pool, parent: int, first: int, second: int) -> None:
    """The other children keep their order."""
    record = pool.nodes[parent]
    width, record["width"] = record["width"], 0
    for place in range(width):
        if place not in (first, second):
            adopt(pool, parent, record["children"][place])


@called
def create(pool: Pool, tree: int, parent: int) -> int:
    """Makes the instance in hand a new child, or the root."""
    leaf = copy_of(pool, tree, INSTANCE)
    if parent == NONE:
        pool.trees[tree]["root"] = leaf
    else:
        adopt(pool, parent, leaf)
    return leaf


@called
def extend(pool: Pool, tree: int, leaf: int) -> int:
    """Puts a new concept in the leaf's place, over it and the instance. So leaves last, and can serve as labels."""
    concept, parent = copy_of(pool, tree, leaf), pool.nodes[leaf]["parent"]
    incorporate(pool, tree, concept, INSTANCE)
    pool.nodes[concept]["parent"] = parent
    if parent == NONE:
        pool.trees[tree]["root"] = concept
    else:
        for place in range(pool.nodes[parent]["width"]):
            pool.nodes[concept]["overlaps"][place] = pool.nodes[leaf]["overlaps"][place]
            if pool.nodes[parent]["children"][place] == leaf:
                pool.nodes[parent]["children"][place] = concept
    adopt(pool, concept, leaf)
    return create(pool, tree, concept)


@called
def merge(pool: Pool, tree: int, parent: int, first: int, second: int) -> None:
    one, other = pool.nodes[parent]["children"][first], pool.nodes[parent]["children"][second]
    concept = copy_of(pool, tree, one)
    incorporate(pool, tree, concept, other)
    _disown(pool, parent, first, second)
    adopt(pool, parent, concept)
    adopt(pool, concept, one)
    adopt(pool, concept, other)


@called
def split(pool: Pool, parent: int, place: int) -> None:
    child = pool.nodes[parent]["children"][place]
    _disown(pool, parent, place, place)
    for grandchild in range(pool.nodes[child]["width"]):
        adopt(pool, parent, pool.nodes[child]["children"][grandchild])
    delete(pool, child)
