"""The states that a search has met, each with the way there."""

from typing import NamedTuple

import numpy as np

from icarus.actors.planning.budget import NONE, Room
from icarus.actors.planning.states import State, load
from icarus.actors.planning.task import Task
from icarus.runtime.kernels import called, inlined, kernel
from icarus.runtime.module import Array

NODE = np.dtype(
    [
        ("hash", "u8"),
        ("distance", "f8"),
        # Its true atoms, the actions from its parent, and its successors lie one after another in the pool.
        *((name, "i4") for name in ("atoms", "path", "successors", "end")),
        ("parent", "i4"),
        ("preferred", "i4"),  # where its preferred successors end
        ("untried", "i4", 2),  # the first successor that may be, of all and of the preferred
    ]
)
FIRST_NODES = 256
_USED = np.dtype([("nodes", "i8"), ("pool", "i8"), ("margin", "i8")])


class Visited(NamedTuple):
    used: Array
    nodes: Array
    slots: Array
    """A hash table of the nodes' numbers, plus one."""
    pool: Array


def new_visited(margin: int, room: Room) -> Visited:
    """`margin` is the most that is put in the pool between two checks for room."""
    used = np.zeros(1, _USED)
    used["margin"] = margin
    return enlarged(
        Visited(used, np.zeros(FIRST_NODES, NODE), np.zeros(2 * FIRST_NODES, np.int32), np.zeros(8_192, np.int32)), room
    )


def enlarged(visited: Visited, room: Room) -> Visited:
    nodes, pool, margin = visited.used[0].tolist()
    larger = visited._replace(
        nodes=room.grown(visited.nodes, nodes + 4), pool=room.grown(visited.pool, pool + 2 * margin)
    )
    if len(larger.nodes) > len(visited.nodes):
        room.take(8 * len(larger.nodes))
        larger = larger._replace(slots=np.zeros(2 * len(larger.nodes), np.int32))
        _rehash(larger)
    return larger


def path_to(visited: Visited, node: int) -> Array:
    actions = np.zeros(_follow(visited, node, visited.pool[:0]), np.int32)
    _follow(visited, node, actions)
    return actions


@kernel
def _follow(visited: Visited, node: int, actions: Array) -> int:
    """Returns the length, and fills the array from its end if it has any."""
    length = 0
    while node != NONE:
        record = visited.nodes[node]
        for place in range(record["successors"] - 1, record["path"] - 1, -1):
            length += 1
            if len(actions):
                actions[len(actions) - length] = visited.pool[place]
        node = record["parent"]
    return length


@kernel
def _rehash(visited: Visited) -> None:
    for node in range(visited.used[0]["nodes"]):
        slot = _home(visited, visited.nodes[node]["hash"])
        while visited.slots[slot]:
            slot = (slot + 1) & (len(visited.slots) - 1)
        visited.slots[slot] = node + 1


@inlined
def _home(visited: Visited, code: np.uint64) -> int:
    return int(np.int64(code >> np.uint64(1)) & (len(visited.slots) - 1))


@inlined
def has_room(visited: Visited) -> bool:
    used = visited.used[0]
    return bool(used["nodes"] + 2 <= len(visited.nodes) and used["pool"] + used["margin"] <= len(visited.pool))


@inlined
def return_to(task: Task, state: State, visited: Visited, node: int) -> None:
    load(task, state, visited.pool[visited.nodes[node]["atoms"] : visited.nodes[node]["path"]])


@called
def find(visited: Visited, state: State) -> int:
    """The state's node; or else the empty slot where it belongs, inverted (~) so that it is negative."""
    tally = state.tally[0]
    slot = _home(visited, tally["hash"])
    while visited.slots[slot]:
        node = visited.slots[slot] - 1
        if visited.nodes[node]["hash"] == tally["hash"]:
            atoms, true = visited.pool[visited.nodes[node]["atoms"] : visited.nodes[node]["path"]], 0
            for atom in atoms:
                true += state.truth[atom]
            tally["work"] += len(atoms) // 2
            if true == len(atoms) == tally["size"]:
                return int(node)
        slot = (slot + 1) & (len(visited.slots) - 1)
    return ~slot


@called
def add(visited: Visited, state: State, absent: int, parent: int, path: Array) -> int:
    """`absent` is what `find` gave."""
    used, tally = visited.used[0], state.tally[0]
    node: int = used["nodes"]
    record = visited.nodes[node]
    record["hash"], record["parent"], record["atoms"] = tally["hash"], parent, used["pool"]
    for place in range(tally["size"]):
        append(visited, state.members[place])
    record["path"] = used["pool"]
    for action in path:
        append(visited, action)
    record["successors"] = record["preferred"] = record["end"] = used["pool"]
    visited.slots[~absent] = used["nodes"] = node + 1
    tally["work"] += 10 + tally["size"]
    return node


@inlined
def append(visited: Visited, item: int) -> None:
    used = visited.used[0]
    visited.pool[used["pool"]] = item
    used["pool"] += 1
