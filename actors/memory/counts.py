"""A node's nominal counts: a small hash table from feature to count, so that vocabularies can be open and sparse.

A feature is an attribute with a value, numbered from 0. A negative one is a label: it says that a part is an instance
of a concept in the hierarchy of parts. An entry with the count 0 is empty.
"""

import numpy as np

from icarus.actors.memory.pool import INSTANCE, NONE, WEIGHT_STEPS, Pool
from icarus.runtime.kernels import called, inlined

_LABEL_WEIGHTS = (1 / 32, 1 / 2)
"""A simple part's attributes say all that its labels do. Only its labels say what a composite part is made of."""
_GOLDEN = np.uint64(0x9E3779B9)


@inlined
def label_of(serial: int, composite: bool) -> int:
    return ~(2 * serial + composite)


def serial_in(label: int) -> int:
    return ~label >> 1


@inlined
def weight_of(pool: Pool, feature: int) -> float:
    return float(pool.feature_weights[np.uint64(feature)]) if feature >= 0 else _LABEL_WEIGHTS[~feature & 1]


@inlined
def _slot(pool: Pool, table: int, capacity: int, feature: int) -> np.uint64:
    """Where the feature is, or else the empty entry where it belongs. Fibonacci hashing spreads runs of numbers."""
    start, size = np.uint64(table), np.uint64(capacity)
    offset = np.uint64(np.uint32(np.uint64(feature) * _GOLDEN)) * size >> np.uint64(32)
    while True:
        entry = pool.entries[start + offset]
        # One branch, which only a collision takes: whether a feature is present cannot be foreseen.
        if np.int64(entry["feature"] ^ feature) * entry["count"] == 0:
            return start + offset
        offset = (offset + np.uint64(1)) & (size - np.uint64(1))


@inlined
def count_of(pool: Pool, node: int, feature: int) -> int:
    record = pool.nodes[node]
    if not record["capacity"]:
        return 0
    return int(pool.entries[_slot(pool, record["table"], record["capacity"], feature)]["count"])


@inlined
def slots(pool: Pool, node: int) -> range:
    record = pool.nodes[node]
    return range(np.uint64(record["table"]), np.uint64(record["table"] + record["extent"]))


@inlined
def overlap(pool: Pool, node: int, other: int) -> float:
    """The weighted dot product of two nodes' counts, in time linear in the other's."""
    table, capacity, total = pool.nodes[node]["table"], pool.nodes[node]["capacity"], 0.0
    if capacity:
        for slot in slots(pool, other):
            feature, count = pool.entries[slot]["feature"], pool.entries[slot]["count"]
            if count:
                found = pool.entries[_slot(pool, table, capacity, feature)]["count"]
                total += weight_of(pool, feature) * (found * count)
    return total


@inlined
def spread_instance(pool: Pool, held: bool) -> None:
    for slot in slots(pool, INSTANCE):
        feature = np.uint64(pool.entries[slot]["feature"])
        pool.in_hand[feature] = pool.feature_weights[feature] * WEIGHT_STEPS * held


@inlined
def overlap_with_instance(pool: Pool, concept: int) -> float:
    """Going through all of a small table takes no branch, and so is quicker than a few look-ups in it."""
    if pool.nodes[concept]["extent"] > 8 * pool.nodes[INSTANCE]["extent"]:
        return overlap(pool, concept, INSTANCE)
    total = 0
    for slot in slots(pool, concept):
        total += np.int64(pool.in_hand[np.uint64(pool.entries[slot]["feature"])]) * pool.entries[slot]["count"]
    return total / WEIGHT_STEPS


@inlined
def add_counts(pool: Pool, node: int, other: int) -> None:
    record, shared = pool.nodes[node], 0.0
    if 4 * pool.nodes[other]["size"] > 3 * record["capacity"]:
        _grow(pool, node, pool.nodes[other]["size"])
    table, capacity, size = record["table"], record["capacity"], np.int64(record["size"])
    for slot in slots(pool, other):
        feature, count = pool.entries[slot]["feature"], pool.entries[slot]["count"]
        if not count:
            continue
        entry = pool.entries[_slot(pool, table, capacity, feature)]
        found = entry["count"]
        shared += weight_of(pool, feature) * (found * count)
        entry["feature"], entry["count"] = feature, found + count
        size += found == 0
        if 4 * size > 3 * capacity:
            _grow(pool, node, size)
            table, capacity = record["table"], record["capacity"]
    record["size"] = size
    record["squares"] += pool.nodes[other]["squares"] + 2 * shared


@inlined
def sum_of_squares(pool: Pool, node: int) -> float:
    total = 0.0
    for slot in slots(pool, node):
        feature, count = pool.entries[slot]["feature"], pool.entries[slot]["count"]
        if count:
            total += weight_of(pool, feature) * (count * count)
    return total


@called
def new_table(pool: Pool, node: int, size: int) -> None:
    """Gives the node an empty table that can take this many features. Its old one is the caller's to free."""
    state, record, order = pool.state[0], pool.nodes[node], 1
    while 4 * size > 3 << order:
        order += 1
    table = state["free_tables"][order]
    if table == NONE:
        table = state["entries"]
        state["entries"] += 1 << order
    else:
        state["free_tables"][order] = 2 * np.int64(pool.entries[table]["feature"]) + pool.entries[table]["count"]
    record["table"] = table
    record["capacity"] = record["extent"] = 1 << order
    for slot in slots(pool, node):
        pool.entries[slot]["feature"] = pool.entries[slot]["count"] = 0


@inlined
def free_table(pool: Pool, table: int, capacity: int) -> None:
    if capacity:
        free, order = pool.state[0]["free_tables"], 1
        while 1 << order < capacity:
            order += 1
        # The link to the next free table takes both halves of an entry.
        pool.entries[table]["feature"], pool.entries[table]["count"] = free[order] >> 1, free[order] & 1
        free[order] = table


@inlined
def put(pool: Pool, node: int, feature: int, count: int) -> None:
    """Enters a new feature in a table that has room for it."""
    entry = pool.entries[_slot(pool, pool.nodes[node]["table"], pool.nodes[node]["capacity"], feature)]
    entry["feature"], entry["count"] = feature, count


@called
def _grow(pool: Pool, node: int, size: int) -> None:
    table, capacity, old = pool.nodes[node]["table"], pool.nodes[node]["capacity"], slots(pool, node)
    new_table(pool, node, size)
    for slot in old:
        if pool.entries[slot]["count"]:
            put(pool, node, pool.entries[slot]["feature"], pool.entries[slot]["count"])
    free_table(pool, table, capacity)
