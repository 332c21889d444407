"""Copies trees out of a forest, and into one."""

from typing import NamedTuple

import numpy as np

from icarus.actors.memory.acuity import reweigh_tree
from icarus.actors.memory.counts import new_table, put, slots
from icarus.actors.memory.forest import Forest
from icarus.actors.memory.operators import adopt
from icarus.actors.memory.packed import COUNT, NODES, PARENT, SERIAL, SERIALS, SIZE, Packed
from icarus.actors.memory.pool import MAX_CHILDREN, NONE, Pool, new_node, with_room
from icarus.runtime.kernels import kernel
from icarus.runtime.module import Array


def pack(forest: Forest, trees: Array, roots: Array | None = None, stop_at: Array | None = None) -> Packed:
    """The trees, or the part of each that is under its node in `roots` and not under any in `stop_at`."""
    forest.follow_vocabulary()
    pool, vocabulary = forest.pool, forest.vocabulary
    nodes, parents, owners = walk(pool, pool.trees["root"][trees] if roots is None else roots, stop_at)
    sizes = np.bincount(owners, minlength=len(trees))
    parents = np.where(parents == NONE, NONE, parents - (np.cumsum(sizes) - sizes)[owners])
    table = np.column_stack([parents, *(pool.nodes[field][nodes] for field in ("serial", "count", "size"))])
    entries = np.zeros((table[:, SIZE].sum(), 2), np.int32)
    _gather(pool, nodes, entries)
    return Packed(
        forest.acuity,
        forest.cutoff,
        vocabulary.weights,
        vocabulary.attributes[:],
        np.array(vocabulary.attribute_of, np.int32),
        vocabulary.value_of[:],
        list(vocabulary.columns),
        sorted(vocabulary.fractional),
        np.column_stack([sizes, pool.trees["serials"][trees], pool.trees["refresh_at"][trees]]),
        pool.sharpness[trees],
        table.astype(np.int32),
        pool.moments[nodes],
        entries,
    )


def walk(pool: Pool, roots: Array, stop_at: Array | None = None) -> tuple[Array, Array, Array]:
    """All concepts and roles, root by root; where each one's parent is among them; and which root is theirs."""
    owners = np.flatnonzero(roots != NONE)
    level, parents, start = roots[owners].astype(np.int64), np.full(len(owners), NONE), 0
    found = [(level, parents, owners)]
    while len(level):
        places = start + np.arange(len(level))
        start += len(level)
        roles, of = pool.nodes["first_role"][level], np.arange(len(level))
        while len(of := of[roles != NONE]):
            roles = roles[roles != NONE]
            found.append((roles, places[of], owners[of]))
            roles, start = pool.nodes["next"][roles], start + len(of)
        widths = pool.nodes["width"][level] * (1 if stop_at is None else ~np.isin(level, stop_at))
        level = pool.nodes["children"][level][np.arange(MAX_CHILDREN) < widths[:, None]].astype(np.int64)
        owners = owners.repeat(widths)
        found.append((level, places.repeat(widths), owners))
    nodes, parents, owners = (np.concatenate(column) for column in zip(*found, strict=True))
    order = np.argsort(owners, kind="stable")
    return nodes[order], np.where(parents == NONE, NONE, np.argsort(order)[parents])[order], owners[order]


def graft(forest: Forest, packed: Packed, sources: Array, trees: Array) -> None:
    """Copies the packed trees `sources` into the forest's empty `trees`."""
    vocabulary = forest.vocabulary
    features = [
        vocabulary.nominal(name)[None] if value is None else vocabulary.feature(name, value, learning=True)
        for name, value in zip(map(packed.attributes.__getitem__, packed.attribute_of), packed.value_of, strict=True)
    ]
    columns = np.array([vocabulary.column(name) for name in packed.columns], np.int64)
    vocabulary.fractional.update(packed.fractional)
    forest.follow_vocabulary()
    first_node = np.concatenate([[0], np.cumsum(packed.trees[:, NODES])])
    first_entry = np.concatenate([[0], np.cumsum(packed.nodes[:, SIZE], dtype=np.int64)])
    nodes, entries = (int(np.diff(starts)[sources].sum()) for starts in (first_node, first_entry[first_node]))
    pool = forest.pool = with_room(forest.pool, nodes, 3 * entries)
    pool.trees["serials"][trees], pool.trees["refresh_at"][trees] = packed.trees[sources, SERIALS:].T
    pool.sharpness[np.ix_(trees, np.arange(2), columns)] = packed.sharpness[sources]
    placed = np.zeros(packed.trees[:, NODES].max(initial=0), np.int64)
    stock = _Stock(packed.nodes, packed.moments, packed.entries, first_node, first_entry, np.array(features), columns)
    _graft(pool, stock, np.column_stack([sources, trees]).astype(np.int64), placed)


def load_kernels(forest: Forest) -> None:
    """By using them on nothing."""
    nothing = np.zeros(0, np.int64)
    graft(forest, pack(forest, nothing), nothing, nothing)


class _Stock(NamedTuple):
    nodes: Array
    moments: Array
    entries: Array
    first_node: Array
    first_entry: Array
    features: Array
    """What the packed features are called in the forest."""
    columns: Array


@kernel
def _gather(pool: Pool, nodes: Array, entries: Array) -> None:
    filled = 0
    for node in nodes:
        for slot in slots(pool, node):
            if pool.entries[slot]["count"]:
                entries[filled, 0], entries[filled, 1] = pool.entries[slot]["feature"], pool.entries[slot]["count"]
                filled += 1


@kernel
def _graft(pool: Pool, stock: _Stock, copies: Array, placed: Array) -> None:
    for copy in range(len(copies)):
        source, tree = copies[copy, 0], copies[copy, 1]
        for place in range(stock.first_node[source + 1] - stock.first_node[source]):
            row = stock.first_node[source] + place
            node = placed[place] = new_node(pool)
            record = pool.nodes[node]
            record["serial"], record["count"] = stock.nodes[row, SERIAL], stock.nodes[row, COUNT]
            record["size"] = stock.nodes[row, SIZE]
            if record["size"]:
                new_table(pool, node, record["size"])
            for entry in range(stock.first_entry[row], stock.first_entry[row + 1]):
                feature = stock.entries[entry, 0]
                put(pool, node, feature if feature < 0 else stock.features[feature], stock.entries[entry, 1])
            for moment in range(3):
                for column in range(len(stock.columns)):
                    pool.moments[node, moment, stock.columns[column]] = stock.moments[row, moment, column]
            if not place:
                pool.trees[tree]["root"] = node
                continue
            parent = placed[stock.nodes[row, PARENT]]
            if record["serial"] != NONE:
                adopt(pool, parent, node)
            elif pool.nodes[parent]["first_role"] == NONE:
                pool.nodes[parent]["first_role"] = node
            else:
                last = pool.nodes[parent]["first_role"]
                while pool.nodes[last]["next"] != NONE:
                    last = pool.nodes[last]["next"]
                pool.nodes[last]["next"] = node
        reweigh_tree(pool, tree)
