"""A batch of instances, and how kernels take one in hand."""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from icarus.actors.memory.counts import free_table, label_of, new_table, weight_of
from icarus.actors.memory.descriptions import columns
from icarus.actors.memory.pool import COUNT, INSTANCE, MEAN, NONE, SQUARED_ERROR, Pool
from icarus.runtime.kernels import called, inlined
from icarus.runtime.module import Array

MAX_LABELS = 32
"""A part is labelled with its leaf and that leaf's ancestors, up to this many."""

ROW = np.dtype([(name, "i8") for name in ("start", "stop", "first_part", "next_part", "object", "tree", "leaf")])
"""`object` numbers the objects of a batch, and a part has its object's number, inverted (~) so that it is negative."""


class Instances(NamedTuple):
    """A row for each object and each part. Parts come before their whole."""

    rows: Array
    """A row's features are from `start` up to `stop`. Kernels skip a row without a tree, and write each `leaf`."""
    features: Array
    numbers: Array
    """A column for each numeric attribute, with NaN where it is missing."""


def simple_instances(features: Array, stops: Array, trees: Array | int) -> Instances:
    """Without parts or numbers. `stops` says where each one's features end."""
    rows = np.full(len(stops) * ROW.itemsize, NONE, np.int8).view(ROW)
    rows["start"], rows["stop"] = np.concatenate([[0], stops[:-1]]), stops
    rows["object"], rows["tree"] = np.arange(len(stops)), trees
    return Instances(rows, features, np.zeros((len(stops), 0)))


@inlined
def bulk_of(instances: Instances, row: int) -> int:
    rows = instances.rows
    bulk, part = rows[row]["stop"] - rows[row]["start"] + 2, rows[row]["first_part"]
    while part != NONE:
        bulk += rows[part]["stop"] - rows[part]["start"] + MAX_LABELS + 2
        part = rows[part]["next_part"]
    return int(bulk)


@called
def take_in_hand(pool: Pool, instances: Instances, row: int) -> None:
    """Makes the row the node `INSTANCE`. Its parts, which have their leaves by now, become that node's roles."""
    node, part = INSTANCE, instances.rows[row]["first_part"]
    mass, bulk = 0.0, 0
    while True:
        _describe(pool, instances, row, node)
        record = pool.nodes[node]
        mass, bulk = mass + record["own_mass"], bulk + record["size"] + 2
        record["next"] = record["first_role"] = NONE if part == NONE else node + 1
        if part == NONE:
            break
        node, row, part = node + 1, part, instances.rows[part]["next_part"]
    pool.nodes[INSTANCE]["mass"], pool.nodes[INSTANCE]["bulk"] = mass, bulk


@inlined
def _describe(pool: Pool, instances: Instances, row: int, node: int) -> None:
    """These nodes are only ever gone through, so their features stay a plain list, in the order given."""
    record, source = pool.nodes[node], instances.rows[row]
    given = source["stop"] - source["start"]
    if given + MAX_LABELS > record["capacity"]:
        free_table(pool, record["table"], record["capacity"])
        new_table(pool, node, given + MAX_LABELS)
    size, squares = 0, 0.0
    label = NONE if node == INSTANCE else source["leaf"]
    while size < given or (label != NONE and size < given + MAX_LABELS):
        if size < given:
            feature = instances.features[source["start"] + size]
        else:
            feature = label_of(pool.nodes[label]["serial"], source["first_part"] != NONE)
            label = pool.nodes[label]["parent"]
        entry = pool.entries[record["table"] + size]
        entry["feature"], entry["count"] = feature, 1
        size, squares = size + 1, squares + weight_of(pool, feature)
    record["count"], record["size"], record["extent"], record["squares"] = 1, size, size, squares
    for column in columns(pool):
        value = instances.numbers[row, column]
        known = value == value
        pool.moments[node, COUNT, column], pool.moments[node, MEAN, column] = known, value if known else 0.0
        pool.moments[node, SQUARED_ERROR, column] = 0.0
        squares += pool.number_weights[column] * known
    record["own_mass"] = squares


def is_object(instances: Instances) -> Array:
    return np.asarray(instances.rows["object"] >= 0)


def object_of(instances: Instances) -> Array:
    return np.asarray(np.maximum(instances.rows["object"], ~instances.rows["object"]))


def send_to(instances: Instances, trees: Array | int, part_trees: Array | int) -> Instances:
    """Gives each object a tree, and one for its parts."""
    objects = object_of(instances)
    whole, part = (each[objects] if isinstance(each, np.ndarray) else each for each in (trees, part_trees))
    instances.rows["tree"] = np.where(is_object(instances), whole, part)
    return instances


def some_objects(instances: Instances, start: int, stop: int) -> Instances:
    first, last = (
        bisect_left(instances.rows, each, key=lambda row: max(row["object"], ~row["object"])) for each in (start, stop)
    )
    rows = instances.rows[first:last].view(np.int64).copy().view(ROW)
    for link in ("first_part", "next_part"):
        rows[link] -= first * (rows[link] != NONE)
    rows["object"] += np.where(rows["object"] < 0, start, -start)
    return Instances(rows, instances.features, instances.numbers[first:last])
