"""Retrieval: a best-first search for the concepts under which an instance is most likely."""

from typing import NamedTuple

import numpy as np

from icarus.actors.memory.hungarian import row_of
from icarus.actors.memory.instances import Instances, take_in_hand
from icarus.actors.memory.labyrinth import nth_role
from icarus.actors.memory.likelihood import covers, log_likelihood
from icarus.actors.memory.pool import INSTANCE, MAX_CHILDREN, NONE, Pool, fetch_children
from icarus.runtime.kernels import inlined, kernel, wide
from icarus.runtime.module import Array

BUDGET = 50
"""How many concepts a prediction draws on."""
PART_BUDGET = 8
USUAL_ABSENCE = 4.0

_OUT_OF_REACH = 25.0
"""The search ends early when all that is left is this far below the best leaf, in log-likelihood."""
_DEPENDENT = 6.0
"""Attributes are not as independent as the likelihood takes them to be. With so many more than one, it is halved."""
_PRIORITY, _SCORE, _NODE = range(3)


class Retrieved(NamedTuple):
    nodes: Array
    """For each object, the concepts retrieved, padded with NONE. The width is the search's budget."""
    scores: Array
    """Their log-likelihoods, tempered."""
    matched: Array
    """How many concepts the object was matched against."""
    seen: Array
    """For each row of the instances: its likeliest leaf has met all its values."""
    roles: Array
    """For each row that is a part: the role that it takes in its whole's likeliest leaf, or NONE."""
    frontier: Array


def room_for(objects: int, rows: int, budget: int) -> Retrieved:
    return Retrieved(
        np.full((objects, budget), NONE),
        np.full((objects, budget), -np.inf),
        np.zeros(objects, np.int64),
        np.zeros(rows, bool),
        np.full(rows, NONE),
        np.zeros((3, MAX_CHILDREN * (max(budget, PART_BUDGET) + 1))),
    )


@kernel
def retrieve(pool: Pool, instances: Instances, absence: float, found: Retrieved) -> None:
    rows = instances.rows
    for row in range(len(rows)):
        tree, rows[row]["leaf"] = rows[row]["tree"], NONE
        if tree == NONE or pool.trees[tree]["root"] == NONE:
            continue
        take_in_hand(pool, instances, row)
        leaf = rows[row]["leaf"] = _best_first(pool, tree, absence, found, rows[row]["object"])
        log_likelihood(pool, tree, leaf, absence)
        found.seen[row] = covers(pool, tree, leaf)
        column, part = 0, rows[row]["first_part"]
        while part != NONE:
            found.seen[row] &= found.seen[part] | (rows[part]["first_part"] == NONE)
            found.roles[part] = nth_role(pool, leaf, row_of(pool.work, column))
            column, part = column + 1, rows[part]["next_part"]


@inlined
def _best_first(pool: Pool, tree: int, absence: float, found: Retrieved, slot: int) -> int:
    """Returns the likeliest leaf that it met. Of a part, whose slot is negative, nothing else is kept."""
    budget = PART_BUDGET if slot < 0 else found.nodes.shape[1]
    frontier, waiting, taken, matched = found.frontier, 0, 0, 0
    node, best_leaf, best_score = NONE, NONE, -np.inf
    temperature = min(1 + max(pool.nodes[INSTANCE]["mass"] - 1, 0.0) / _DEPENDENT, 2.0)
    while True:
        for place in range(1 if node == NONE else pool.nodes[node]["width"]):
            child = wide(pool.trees[tree]["root"] if node == NONE else pool.nodes[node]["children"][place])
            score = log_likelihood(pool, tree, child, absence)
            if not pool.nodes[child]["width"] and (best_leaf == NONE or score > best_score):
                best_leaf, best_score = child, score
            frontier[_PRIORITY, waiting] = score + np.log(pool.nodes[child]["count"])
            frontier[_SCORE, waiting], frontier[_NODE, waiting] = score, child
            waiting, matched = waiting + 1, matched + 1
        if not waiting or (taken >= budget and best_leaf != NONE):
            break
        first, highest = 0, frontier[_PRIORITY, 0]
        for other in range(1, waiting):
            if frontier[_PRIORITY, other] > highest:
                first, highest = other, frontier[_PRIORITY, other]
        if highest < best_score - _OUT_OF_REACH and taken > 1:
            break
        node, taken, waiting = int(frontier[_NODE, first]), taken + 1, waiting - 1
        fetch_children(pool, node)
        if slot >= 0:
            last = min(taken, budget) - 1
            found.nodes[slot, last], found.scores[slot, last] = node, frontier[_SCORE, first] / temperature
        for field in range(3):
            frontier[field, first] = frontier[field, waiting]
        if taken >= budget:  # if it has met no leaf yet, it goes straight down
            waiting = 0
    if slot >= 0:
        found.matched[slot] = matched
    return best_leaf
