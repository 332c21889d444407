"""Trees as plain arrays and lists, which msgpack can hold, and which any forest can take up."""

from typing import Any, NamedTuple

import numpy as np

from icarus.actors.memory.pool import MAX_CHILDREN, MAX_INSTANCES, MAX_PARTS, NONE
from icarus.actors.memory.vocabulary import MAX_NUMERIC, checked_weights
from icarus.knowledge.concept_options import RANGES
from icarus.runtime.module import Array

PARENT, SERIAL, COUNT, SIZE = range(4)
"""The columns of `Packed.nodes`. A parent is counted from its tree's first node. A role has the serial number NONE."""
NODES, SERIALS, REFRESH_AT = range(3)
"""The columns of `Packed.trees`."""


class Packed(NamedTuple):
    acuity: float
    cutoff: float
    weights: dict[str, float]
    attributes: list[str]
    attribute_of: Array
    value_of: list[Any]
    columns: list[str]
    fractional: list[str]
    trees: Array
    sharpness: Array
    nodes: Array
    """Tree by tree, and each node after its parent and its earlier siblings."""
    moments: Array
    entries: Array
    """Node by node, a feature and its count."""


def checked(fields: Any) -> Packed:
    """Kernels check no bounds, so what comes from a file is checked here. Raises ValueError or the like."""
    packed = Packed(**fields)
    trees, nodes, entries, columns = packed.trees, packed.nodes, packed.entries, len(packed.columns)
    shapes = {
        "trees": ((len(trees), 3), "i8"),
        "sharpness": ((len(trees), 2, columns), "f8"),
        "nodes": ((trees[:, NODES].sum(), 4), "i4"),
        "moments": ((len(nodes), 3, columns), "f8"),
        "entries": ((nodes[:, SIZE].sum(), 2), "i4"),
        "attribute_of": ((len(packed.value_of),), "i4"),
    }
    for name, (shape, kind) in shapes.items():
        _require(fields[name].shape == shape and fields[name].dtype == kind, name)
    _require(
        len(trees) % 2 == 0 and trees.min(initial=0) >= 0 and trees[:, NODES].max(initial=0) <= len(nodes), "trees"
    )
    _require(all(type(name) is str for name in packed.attributes + packed.columns + packed.fractional), "names")
    _require(len(set(packed.columns)) == columns <= MAX_NUMERIC, "names")
    _require(all(value is None or isinstance(value, str | int | float) for value in packed.value_of), "values")
    _require(len(packed.value_of) and np.isin(packed.attribute_of, range(len(packed.attributes))).all(), "values")
    _require((entries[:, 0] < len(packed.value_of)).all() and (entries[:, 1] > 0).all(), "counts")
    _require((np.abs(packed.moments) < 1e220).all() and (packed.moments[:, ::2] >= 0).all(), "moments")
    _require((packed.moments[:, 0] <= MAX_INSTANCES).all() and (np.abs(packed.moments[:, 1]) < 1e101).all(), "moments")
    _require(((packed.sharpness >= 0) & (packed.sharpness < 1e101)).all(), "sharpness")
    _require(all(low <= fields[name] <= high for name, (low, high) in RANGES.items()), "settings")
    checked_weights(packed.weights)
    _check_shape(trees[:, NODES], nodes)
    _require((nodes[:, SERIAL].repeat(nodes[:, SIZE])[entries[:, 0] < 0] == NONE).all(), "labels")
    return packed


def _check_shape(sizes: Array, nodes: Array) -> None:
    starts = (np.cumsum(sizes) - sizes).repeat(sizes)
    places, parents, is_role = np.arange(len(nodes)) - starts, nodes[:, PARENT], nodes[:, SERIAL] == NONE
    _require((parents < places).all() and ((parents >= 0) | ((places == 0) & ~is_role)).all(), "parents")
    _require((nodes[:, COUNT] > 0).all() and (nodes[:, SIZE] >= 0).all(), "counts")
    inner, parents = parents >= 0, parents + starts
    _require(not is_role[parents[inner]].any(), "roles")
    widths = np.bincount(parents[inner & ~is_role], minlength=len(nodes))
    members = np.bincount(parents[inner & ~is_role], nodes[inner & ~is_role, COUNT], len(nodes))
    _require(
        ((widths == 0) | ((widths >= 2) & (widths <= MAX_CHILDREN) & (members == nodes[:, COUNT]))).all(), "children"
    )
    _require(np.bincount(parents[is_role]).max(initial=0) <= MAX_PARTS, "roles")
    _require((nodes[is_role, COUNT] <= nodes[parents[is_role], COUNT]).all(), "roles")


def _require(holds: Any, what: str) -> None:
    if not holds:
        raise ValueError(f"its {what} make no sense")
