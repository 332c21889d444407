"""Concepts in words and numbers: their descriptions, their roles' generalisations, and the objects they stand for."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

from icarus.actors.memory.counts import serial_in
from icarus.actors.memory.forest import Forest
from icarus.actors.memory.packing import walk
from icarus.actors.memory.pool import NONE
from icarus.actors.memory.records import MAX_DEPTH, PARTS
from icarus.actors.memory.vocabulary import Value

_GENERALITY_KEPT = 0.5
"""A role is named by a common ancestor if at least this share of the ancestor's kinds of part have filled it."""


class Normal(NamedTuple):
    observed: int
    mean: float
    sd: float


@dataclass(frozen=True)
class Hierarchy:
    """A view of a tree of objects and that of their parts. It holds until the forest learns again."""

    forest: Forest
    objects: int
    parts: int

    @property
    def root(self) -> Concept | None:
        return self._root_of(self.objects)

    @property
    def root_of_parts(self) -> Concept | None:
        return self._root_of(self.parts)

    @cached_property
    def labels(self) -> dict[int, int]:
        """The leaves of the tree of parts, by serial number."""
        nodes = self.forest.pool.nodes
        found = walk(self.forest.pool, self.forest.pool.trees["root"][[self.parts]])[0]
        leaves = found[(nodes["width"][found] == 0) & (nodes["serial"][found] != NONE)]
        return dict(zip(nodes["serial"][leaves].tolist(), leaves.tolist(), strict=True))

    def _root_of(self, tree: int) -> Concept | None:
        root = int(self.forest.pool.trees["root"][tree])
        return None if root == NONE else Concept(self, root)


class Concept:
    """A concept, or one of a concept's roles."""

    def __init__(self, hierarchy: Hierarchy, node: int) -> None:
        self._hierarchy, self.node, self._forest = hierarchy, node, hierarchy.forest
        self._record = self._forest.pool.nodes[node]
        self.id = int(self._record["serial"])
        """Never used again in its tree. A role has -1."""
        self.count = int(self._record["count"])

    def __repr__(self) -> str:
        return f"<{'role' if self.id == NONE else f'concept {self.id}'} of {self.count:,}>"

    @property
    def children(self) -> list[Concept]:
        return [Concept(self._hierarchy, node) for node in self._record["children"][: self._record["width"]].tolist()]

    @property
    def roles(self) -> list[Concept]:
        roles, role = [], int(self._record["first_role"])
        while role != NONE:
            roles.append(Concept(self._hierarchy, role))
            role = int(self._forest.pool.nodes["next"][role])
        return roles

    @cached_property
    def values(self) -> dict[str, dict[Value, int]]:
        """The counts of each nominal attribute's values, commonest first."""
        vocabulary = self._forest.vocabulary
        counted = [
            (
                vocabulary.attributes[vocabulary.attribute_of[feature]],
                -count,
                str(vocabulary.value_of[feature]),
                feature,
            )
            for feature, count in self._entries()
            if feature >= 0
        ]
        values: dict[str, dict[Any, int]] = {}
        for name, negated, _, feature in sorted(counted):
            values.setdefault(name, {})[vocabulary.value_of[feature]] = -negated
        return values

    @cached_property
    def numbers(self) -> dict[str, Normal]:
        moments = zip(self._forest.vocabulary.columns, *self._forest.pool.moments[self.node].tolist(), strict=False)
        return {
            name: Normal(int(count), mean, math.sqrt(error / count)) for name, count, mean, error in moments if count
        }

    @property
    def fillers(self) -> list[tuple[Concept, int]]:
        """Of a role, the concepts of the parts that filled it, and how often: the paper's attribute generalisation.

        Counts are kept on specific labels. A common ancestor stands for them unless it covers much more.
        """
        pool, filled, kinds = self._forest.pool, Counter[int](), Counter[int]()
        for node, count in self._labels().items():
            size = int(pool.nodes["count"][node])
            while node != NONE:
                filled[node], kinds[node] = filled[node] + count, kinds[node] + size
                node = int(pool.nodes["parent"][node])
        root = self._hierarchy.root_of_parts
        fillers, pending = [], [root] if root and filled else []
        while pending:
            concept = pending.pop()
            below = [child for child in concept.children if filled[child.node]]
            general = len(below) > 1 and concept is not root and kinds[concept.node] >= _GENERALITY_KEPT * concept.count
            if general or not below:
                fillers.append((concept, filled[concept.node]))
            else:
                pending += below
        return sorted(fillers, key=lambda filler: (-filler[1], filler[0].id))

    def prototype(self, depth: int = 0) -> dict[str, Any]:
        """The typical member: the attributes and parts that most members have, with their usual values."""
        typical: dict[str, Any] = {
            name: each.mean for name, each in self.numbers.items() if 2 * each.observed >= self.count
        }
        for name, counts in self.values.items():
            if sum(counts.values()) > self.count:  # several values at once
                typical[name] = {value for value, count in counts.items() if 2 * count >= self.count}
            elif 2 * sum(counts.values()) >= self.count:
                typical[name] = next(iter(counts))
        whole = self._with_parts(depth)
        parts = [role.prototype(depth + 1) for role in whole.roles if 2 * role.count >= whole.count]
        return typical | {PARTS: parts} if parts else typical

    def member(self, index: int, depth: int = 0) -> dict[str, Any]:
        """One of `count` objects that together have these counts and means. Of a leaf, much what was learned."""
        member: dict[str, Any] = {name: each.mean for name, each in self.numbers.items() if index < each.observed}
        for name, counts in self.values.items():
            starts = zip(counts.items(), accumulate(counts.values(), initial=0), strict=False)
            if dealt := [value for (value, count), start in starts if (index - start) % self.count < count]:
                member[name] = dealt[0] if len(dealt) == 1 else set(dealt)
        whole = self._with_parts(depth)
        parts = [role.member(index % role.count, depth + 1) for role in whole.roles if index % whole.count < role.count]
        return member | {PARTS: parts} if parts else member

    def _with_parts(self, depth: int) -> Concept:
        """A role has no roles. What its part is made of is told by the concept that most often labelled it."""
        labels = self._labels() if self.id == NONE and depth < MAX_DEPTH else {}
        return Concept(self._hierarchy, max(labels, key=labels.__getitem__)) if labels else self

    def _entries(self) -> list[tuple[int, int]]:
        entries = self._forest.pool.entries[self._record["table"] :][: self._record["extent"]]
        return list(entries[entries["count"] > 0].tolist())

    def _labels(self) -> dict[int, int]:
        leaves, labels = self._hierarchy.labels, Counter[int]()
        for serial, count in sorted((serial_in(feature), count) for feature, count in self._entries() if feature < 0):
            if serial in leaves:
                labels[leaves[serial]] += count
        return labels
