"""Takes hierarchies of objects out of a saved memory, for any number of agents."""

from typing import Any

import numpy as np

from icarus.actors.memory.forest import Forest
from icarus.actors.memory.instances import send_to
from icarus.actors.memory.packing import graft, pack
from icarus.actors.memory.reading import Concept, Hierarchy
from icarus.actors.memory.records import RecordEncoder
from icarus.actors.memory.saved import Memory
from icarus.runtime.module import Array

OBJECTS, PARTS = 0, 1
"""A hierarchy is two trees, in this order."""


def trees_of(hierarchies: Array) -> Array:
    return np.asarray(2 * hierarchies[:, None] + [OBJECTS, PARTS]).ravel()


def copy_in(forest: Forest, memory: Memory, sources: Array, targets: Array) -> None:
    """Copies the memory's hierarchies `sources` into the forest's empty `targets`."""
    first = 0
    for group in memory.objects:
        inside = (sources >= first) & (sources < first + len(group.trees) // 2)
        if inside.any():
            graft(forest, group, trees_of(sources[inside] - first), trees_of(targets[inside]))
        first += len(group.trees) // 2


def copy_in_all(forest: Forest, memory: Memory) -> None:
    """Fills the forest's first hierarchy. Those of several agents are pooled, by learning what their leaves hold."""
    count = memory.hierarchies
    if count <= 1:
        return copy_in(forest, memory, np.arange(count), np.arange(count))
    apart = Forest()
    apart.plant(2 * count)
    copy_in(apart, memory, np.arange(count), np.arange(count))
    forest.vocabulary.fractional.update(apart.vocabulary.fractional)
    fractional = set(forest.vocabulary.fractional)
    nominal = set(apart.vocabulary.attributes) - set(apart.vocabulary.columns)
    encoder = RecordEncoder(forest.vocabulary, nominal, (), learning=True)
    for objects, parts in trees_of(np.arange(count)).reshape(-1, 2).tolist():
        leaves = _leaves(Hierarchy(apart, objects, parts).root)
        members = [leaf.member(index) for leaf in leaves for index in range(leaf.count)]
        np.random.default_rng(objects).shuffle(members)
        forest.learn(send_to(encoder.encode(members), OBJECTS, PARTS))
    forest.vocabulary.fractional = fractional  # a mean of whole numbers is no sign of fractions
    return None


def forest_of(memory: Memory, agent: int | None = None, **options: Any) -> Forest:
    """A forest whose only hierarchy is that agent's, or all pooled. Its options are the memory's, unless given."""
    stored = {name: getattr(group, name) for group in memory.objects[:1] for name in ("acuity", "cutoff", "weights")}
    forest = Forest(**stored | options)
    forest.plant(2)
    if agent is None:
        copy_in_all(forest, memory)
    else:
        copy_in(forest, memory, np.array([agent]), np.array([0]))
    return forest


def memory_of(forest: Forest) -> Memory:
    return Memory((pack(forest, np.arange(len(forest.pool.trees))),))


def _leaves(root: Concept | None) -> list[Concept]:
    leaves, pending = [], [root] if root else []
    while pending:
        concept = pending.pop()
        children = concept.children
        pending += children
        leaves += [concept] * (not children)
    return leaves
