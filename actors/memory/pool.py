"""Many concept hierarchies in one pool of arrays.

A node describes some instances. It is a concept, or a role of a composite concept, which describes the parts that
filled it. The first nodes of a pool hold the instance in hand and its parts, so that all operations take two nodes.
"""

from typing import NamedTuple

import numpy as np

from icarus.runtime.kernels import inlined, wide
from icarus.runtime.module import Array
from icarus.runtime.prefetch import prefetch

NONE = -1
MAX_CHILDREN = 8
MAX_PARTS = 100
MAX_INSTANCES = 2_000_000_000
"""In one tree, since counts have 32 bits."""
WEIGHT_STEPS = 1024
"""Weights are multiples of its inverse, so weighted sums of counts are exact whatever the order of their terms."""
INSTANCE = 0
STAGED = 1 + MAX_PARTS
COUNT, MEAN, SQUARED_ERROR = 0, 1, 2
OWN, ROLES = 0, 1

NODE = np.dtype(
    [
        ("count", "i4"),
        ("width", "i4"),  # how many children it has
        ("table", "i8"),  # where its nominal counts begin among the pool's entries
        ("capacity", "i4"),
        ("extent", "i4"),  # how many entries to go through to meet all its counts
        ("size", "i4"),
        ("bulk", "i4"),  # bounds the room that a copy needs, roles included
        ("squares", "f8"),  # the nominal part of `own_mass`
        ("own_mass", "f8"),
        ("mass", "f8"),  # count² times the expected number of correct guesses, roles included
        ("first_role", "i4"),
        ("next", "i4"),  # the next role of the same concept, or the next free node
        ("parent", "i4"),
        ("serial", "i4"),  # names it within its tree, and is never used again
        ("children", "i4", MAX_CHILDREN),
        ("overlaps", "f8", MAX_CHILDREN),  # with each sibling, or NaN until one is needed
    ],
    align=True,
)
ENTRY = np.dtype([("feature", "i4"), ("count", "i4")])
TREE = np.dtype([("root", "i4"), ("serials", "i4"), ("refresh_at", "i8")])
STATE = np.dtype(
    [
        ("acuity", "f8"),
        ("cutoff", "f8"),
        ("nodes", "i8"),
        ("entries", "i8"),
        ("free_node", "i8"),
        ("free_tables", "i8", 32),  # by the logarithm of their capacity
        ("row", "i8"),  # of the instance in hand
        ("resume_at", "i8"),  # the node at which it ran out of room
        ("wanted", "i8"),  # how many more entries it needed
        ("gains", "f8", MAX_CHILDREN),  # in worth, for each child that it might join
        ("shared", "f8", MAX_CHILDREN),  # its overlap with each of them
    ]
)


class Pool(NamedTuple):
    state: Array
    nodes: Array
    entries: Array
    moments: Array
    """The count, mean and squared error of each numeric attribute in each node."""
    trees: Array
    sharpness: Array
    """1 / acuity² in each tree, for concepts and for roles. It is 0 while an attribute has not varied."""
    feature_weights: Array
    in_hand: Array
    """While an instance is being learned, the weights of its features in steps, and 0 for all others."""
    number_weights: Array
    work: Array
    """Scratch space for mapping parts to roles."""


def new_pool(acuity: float, cutoff: float) -> Pool:
    state = np.zeros(1, STATE)
    state["acuity"], state["cutoff"], state["nodes"] = acuity, cutoff, STAGED
    state["free_node"] = state["free_tables"] = state["resume_at"] = NONE
    nodes = 8 * STAGED
    return Pool(
        state,
        np.zeros(nodes, NODE),
        np.zeros(1 << 14, ENTRY),
        np.zeros((nodes, 3, 0)),
        np.zeros(0, TREE),
        np.zeros((0, 2, 0)),
        np.zeros(0),
        np.zeros(0, np.uint32),
        np.zeros(0),
        np.zeros((STAGED + 8, STAGED)),
    )


def with_room(pool: Pool, nodes: int = 0, entries: int = 0) -> Pool:
    """Pages that are never written cost nothing, so arrays grow generously."""
    used_nodes, used_entries = int(pool.state["nodes"][0]), int(pool.state["entries"][0])
    nodes += used_nodes + 3 * STAGED
    if nodes > len(pool.nodes):
        size = max(nodes, 2 * used_nodes)
        pool = pool._replace(nodes=_copy(pool.nodes, used_nodes, size), moments=_copy(pool.moments, used_nodes, size))
    if used_entries + entries > len(pool.entries):
        pool = pool._replace(entries=_copy(pool.entries, used_entries, 2 * used_entries + entries))
    return pool


def trimmed(pool: Pool) -> Pool:
    """Without spare room, nor any for mapping parts. For one of thousands, whose instances have none."""
    nodes, entries = int(pool.state["nodes"][0]), int(pool.state["entries"][0])
    kept = {"nodes": pool.nodes[:nodes], "moments": pool.moments[:nodes], "entries": pool.entries[:entries]}
    return pool._replace(
        work=np.zeros((0, 0)), **{name: _copy(each, len(each), len(each)) for name, each in kept.items()}
    )


def _copy(array: Array, used: int, size: int) -> Array:
    larger = np.zeros((size, *array.shape[1:]), array.dtype)
    larger[:used].view(np.uint8)[...] = array[:used].view(np.uint8)  # records would be copied field by field
    return larger


@inlined
def has_room(pool: Pool, bulk: int) -> bool:
    """Whether any one operator can be applied to nodes of this much bulk. If not, the state says what is wanted."""
    state = pool.state[0]
    state["wanted"] = 12 * bulk
    return bool(state["entries"] + 12 * bulk <= len(pool.entries) and state["nodes"] + 3 * STAGED <= len(pool.nodes))


@inlined
def new_node(pool: Pool) -> int:
    state = pool.state[0]
    node: int = state["free_node"]
    if node == NONE:
        node = state["nodes"]
        state["nodes"] += 1
    else:
        state["free_node"] = pool.nodes[node]["next"]
    record = pool.nodes[node]
    record["count"] = record["width"] = record["capacity"] = record["extent"] = record["size"] = record["bulk"] = 0
    record["squares"] = record["own_mass"] = record["mass"] = 0.0
    record["first_role"] = record["next"] = record["parent"] = record["serial"] = NONE
    for moment in range(3):
        for column in range(pool.moments.shape[2]):
            pool.moments[node, moment, column] = 0.0
    return node


@inlined
def fetch_children(pool: Pool, node: int) -> None:
    """In a large pool they are not in the cache, and waiting for them one by one would be most of the work."""
    children, width, columns = pool.nodes[node]["children"], pool.nodes[node]["width"], pool.moments.shape[2]
    for place in range(width):
        prefetch(pool.nodes, (wide(children[place]),))
        for moment in range(3 * (columns > 0)):
            prefetch(pool.moments, (wide(children[place]), moment, 0))
    for place in range(width):
        child = pool.nodes[children[place]]
        for offset in range(0, min(child["extent"], 64), 8):
            prefetch(pool.entries, (child["table"] + offset,))


@inlined
def following(pool: Pool, node: int, top: int) -> int:
    """The next concept in a preorder walk from `top`, or NONE."""
    if pool.nodes[node]["width"]:
        return int(pool.nodes[node]["children"][0])
    while node != top:
        parent = pool.nodes[pool.nodes[node]["parent"]]
        for place in range(parent["width"] - 1):
            if parent["children"][place] == node:
                return int(parent["children"][place + 1])
        node = pool.nodes[node]["parent"]
    return NONE
