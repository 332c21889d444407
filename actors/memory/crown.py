"""Cuts a large hierarchy below its top levels, and joins it again."""

import numpy as np

from icarus.actors.memory.forest import Forest
from icarus.actors.memory.hierarchies import OBJECTS, PARTS
from icarus.actors.memory.labyrinth import incorporate
from icarus.actors.memory.operators import adopt
from icarus.actors.memory.packed import NODES, REFRESH_AT, SERIAL, SERIALS, Packed
from icarus.actors.memory.packing import pack, walk
from icarus.actors.memory.pool import NONE, Pool, new_node, with_room
from icarus.runtime.kernels import kernel
from icarus.runtime.module import Array

SUBTREES = 32
_NEVER = 2**62


def cut(forest: Forest) -> tuple[Packed, Packed, Array]:
    """The crown with the tree of parts; the subtrees; and the serial number of the crown's leaf above each."""
    nodes, tops = forest.pool.nodes, [int(forest.pool.trees["root"][OBJECTS])]
    while len(tops) < SUBTREES and (inner := [top for top in tops if nodes["width"][top]]):
        largest = max(inner, key=lambda top: nodes["count"][top])
        tops.remove(largest)
        tops += nodes["children"][largest, : nodes["width"][largest]].tolist()
    crown = pack(forest, np.array([OBJECTS, PARTS]), stop_at=np.array(tops))
    subtrees = pack(forest, np.full(len(tops), OBJECTS), np.array(tops))
    subtrees.trees[:, REFRESH_AT] = _NEVER  # they keep the crown's acuity, so that their likelihoods can be compared
    return crown, subtrees, nodes["serial"][tops]


def join(forest: Forest, subtrees: dict[int, int]) -> Packed:
    """One hierarchy, from a forest that holds the crown and the tree under each of its leaves. It spends the forest."""
    crown = walk(forest.pool, forest.pool.trees["root"][[OBJECTS]])[0]
    joined: dict[int, int] = {}
    for node in crown[forest.pool.nodes["serial"][crown] != NONE][::-1].tolist():
        record = forest.pool.nodes[node]
        if not record["width"]:
            joined[node] = int(forest.pool.trees["root"][subtrees[record["serial"]]])
            continue
        children = np.array([joined[child] for child in record["children"][: record["width"]]])
        forest.pool = with_room(forest.pool, entries=12 * int(forest.pool.nodes["bulk"][children].sum()))
        joined[node] = _concept_over(forest.pool, OBJECTS, children)
        forest.pool.nodes["serial"][joined[node]] = record["serial"]
    pool, trees = forest.pool, list(subtrees.values())
    packed = pack(forest, np.array([OBJECTS, PARTS]), np.array([joined[crown[0]], pool.trees["root"][PARTS]]))
    packed.sharpness[OBJECTS] = pool.sharpness[trees].max(axis=0)
    packed.trees[OBJECTS, REFRESH_AT] = 0
    # Since the cut, each subtree has numbered its concepts by itself.
    serials, unused = packed.nodes[: packed.trees[OBJECTS, NODES], SERIAL], pool.trees["serials"][trees].max()
    repeated = serials != NONE
    repeated[np.unique(serials, return_index=True)[1]] = False
    serials[repeated] = unused + np.arange(repeated.sum())
    packed.trees[OBJECTS, SERIALS] = unused + repeated.sum()
    return packed


@kernel
def _concept_over(pool: Pool, tree: int, children: Array) -> int:
    concept = new_node(pool)
    for child in children:
        incorporate(pool, tree, concept, child)
        adopt(pool, concept, child)
    return concept
