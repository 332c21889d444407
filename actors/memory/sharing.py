"""One shard's holding of a hierarchy that all agents share.

Every shard has the whole of a small hierarchy, and answers for some of the agents. A large one is cut: every shard has
the frozen crown, which routes to the subtrees, and those are placed by a hash.
"""

import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from icarus.actors.memory.attention import Gaze
from icarus.actors.memory.crown import cut, join
from icarus.actors.memory.hierarchies import OBJECTS, PARTS, copy_in_all
from icarus.actors.memory.holdings import Holding
from icarus.actors.memory.instances import Instances, send_to
from icarus.actors.memory.packed import Packed
from icarus.actors.memory.packing import graft, pack
from icarus.actors.memory.pool import NONE
from icarus.actors.memory.saved import Memory
from icarus.actors.messages import Things
from icarus.knowledge.schema import RecognitionSection
from icarus.runtime import wire
from icarus.runtime.module import Array

PROBES = 3
"""How many subtrees a prediction draws on. With one, what lies near a border would lose its neighbours."""
_CROWN_BUDGET = 20
_CROWN = np.array([OBJECTS, PARTS])


def shard_of(name: str, shards: int) -> int:
    return zlib.crc32(name.encode()) % shards


class SharedHolding(Holding):
    def __init__(self, section: RecognitionSection, limit: int, shard: int, shards: int) -> None:
        super().__init__(section)
        self._limit, self._shard, self._shards = limit, shard, shards
        self.forest.plant(len(_CROWN))
        self._unapplied: list[Things] = []
        self._subtrees: dict[int, int] | None = None
        """Once it is cut: the trees that are here, by the serial number of the crown's leaf above them."""

    def start_from(self, memory: Memory) -> None:
        copy_in_all(self.forest, memory)
        self._cut_if_large()

    def learn(self, things: Things) -> None:
        self._unapplied.append(Things(*wire.round_trip(tuple(things))))

    def close_epoch(self) -> None:
        self._apply()
        self._cut_if_large()

    def dump(self) -> Any:
        dump: dict[str, Any] = {"leaves": None}
        if self._subtrees is not None:
            trees = np.array(list(self._subtrees.values()), np.int64)
            dump = {"leaves": np.array(list(self._subtrees), np.int64), "subtrees": pack(self.forest, trees)._asdict()}
        if self._shard == 0:
            dump |= {"crown": pack(self.forest, _CROWN)._asdict(), "unapplied": list(map(tuple, self._unapplied))}
        return dump

    def load(self, dumps: Iterable[Any]) -> None:
        for dump in dumps:
            if "crown" in dump:
                graft(self.forest, Packed(**dump["crown"]), _CROWN, _CROWN)
                self._unapplied = [Things(*fields) for fields in dump["unapplied"]]
            if dump["leaves"] is not None:
                self._take_subtrees(Packed(**dump["subtrees"]), dump["leaves"])

    def export(self) -> Packed:
        """The whole hierarchy, unapplied writes included. Only a sole shard can give it, and is then spent."""
        self._apply()
        return pack(self.forest, _CROWN) if self._subtrees is None else join(self.forest, self._subtrees)

    def _apply(self) -> None:
        # All are routed before any is learned, since learning changes the tree of parts, which routing uses.
        for things, trees in zip(self._unapplied, list(map(self._destinations, self._unapplied)), strict=True):
            self.forest.learn(send_to(self._encode(things, (), learning=True), trees, PARTS))
        self._unapplied.clear()

    def _destinations(self, things: Things) -> Array | int:
        """Where a question about each would go first."""
        if self._subtrees is None:
            return OBJECTS
        return self._trees_under(self._route(self._encode(things, self._asked, learning=False), things.agents)[0])

    def _cut_if_large(self) -> None:
        if self._subtrees is None and self.forest.sizes(_CROWN)[OBJECTS] >= self._limit:
            crown, subtrees, leaves = cut(self.forest)
            self.forest = self._new_forest()
            graft(self.forest, crown, _CROWN, self.forest.plant(len(_CROWN)))
            self._take_subtrees(subtrees, leaves)

    def _take_subtrees(self, subtrees: Packed, leaves: Array) -> None:
        own = np.flatnonzero([shard_of(f"objects/{leaf}", self._shards) == self._shard for leaf in leaves.tolist()])
        trees = self.forest.plant(len(own))
        graft(self.forest, subtrees, own, trees)
        self._subtrees = (self._subtrees or {}) | dict(zip(leaves[own].tolist(), trees.tolist(), strict=True))

    def _attend(self, instances: Instances, agents: Array, asked: list[int]) -> tuple[Gaze, Array]:
        if self._subtrees is None:
            gaze = self.forest.attend(send_to(instances, self._own(agents), NONE), asked, settle=True)
            return gaze, self.forest.categories(gaze.at)
        # The crown's counts are out of date, so nothing settles there.
        gaze = self.forest.attend(send_to(instances, OBJECTS, NONE), asked, settle=False)
        categories, instances.rows["tree"] = self.forest.categories(gaze.at), self._trees_under(gaze.at)
        return self.forest.attend(instances, asked, settle=True, gaze=gaze), categories

    def _searches(self, instances: Instances, agents: Array) -> list[tuple[Array, Array | int, Array | None]]:
        if self._subtrees is None:
            return [(self._own(agents), PARTS, None)]
        routes = self._route(instances, agents)
        return [(self._trees_under(leaves), PARTS, self.forest.categories(leaves)) for leaves in routes]

    def _own(self, agents: Array) -> Array:
        return np.where(agents % self._shards == self._shard, OBJECTS, NONE)

    def _route(self, instances: Instances, agents: Array) -> Array:
        """A row of the crown's likeliest leaves for each probe."""
        found = self.forest.retrieve(send_to(instances, OBJECTS, PARTS), len(agents), _CROWN_BUDGET)
        likeliest = instances.rows["leaf"][instances.rows["object"] >= 0]
        other = (found.nodes != NONE) & (self.forest.pool.nodes["width"][found.nodes] == 0)
        other &= found.nodes != likeliest[:, None]
        order = np.argsort(np.where(other, -found.scores, np.inf), axis=1, kind="stable")[:, : PROBES - 1]
        return np.vstack([likeliest, np.take_along_axis(np.where(other, found.nodes, NONE), order, axis=1).T])

    def _trees_under(self, leaves: Array) -> Array:
        assert self._subtrees is not None
        serials = np.where(leaves == NONE, NONE, self.forest.pool.nodes["serial"][leaves])
        return np.array([self._subtrees.get(serial, NONE) for serial in serials.tolist()], np.int64)
