"""Keeps the exits that each agent has in sight. When they change, it has come to another place."""

from collections.abc import Mapping

import numpy as np

from icarus.actors.sight import best_of_each
from icarus.runtime.module import Array, Rows


class Exits:
    def __init__(self, agents: int) -> None:
        self._agents = agents
        self.looks: list[list[str]] = [[] for _ in range(agents)]
        """Each agent's, in the order of their tags."""
        self._take(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))

    def follow(self, owners: Array, tags: Array, distances: Array) -> dict[int, str | None]:
        """Takes them in order of agent and tag. Returns those who see others now, each with the nearest one before."""
        counts = np.bincount(owners, minlength=self._agents)
        has_moved = counts != self._counts
        staying = ~has_moved[owners]
        has_moved[owners[staying][tags[staying] != self._tags[~has_moved[self.owners]]]] = True
        taken = {row: self.nearest(row) for row in np.flatnonzero(has_moved).tolist()}
        self._take(owners, tags, distances)
        return taken

    def nearest(self, row: int) -> str | None:
        return None if (place := self._nearest[row]) < 0 else self.looks[row][place]

    def save(self) -> Rows:
        tags, distances = (np.split(each, self._starts[1:]) for each in (self._tags, self._distances))
        return {"exits.tags": tags, "exits.distances": distances, "exits.looks": self.looks}

    def restore(self, saved: Mapping[str, list[Array]]) -> None:
        self.looks = [list(each) for each in saved["exits.looks"]]
        owners = np.arange(self._agents).repeat(list(map(len, saved["exits.tags"])))
        self._take(owners, np.concatenate(saved["exits.tags"]), np.concatenate(saved["exits.distances"]))

    def _take(self, owners: Array, tags: Array, distances: Array) -> None:
        self.owners, self._tags, self._distances = owners, tags, distances
        self._counts = np.bincount(owners, minlength=self._agents)
        self._starts = np.cumsum(self._counts) - self._counts
        self.order, self._nearest = np.arange(len(owners)) - self._starts[owners], np.full(self._agents, -1)
        nearest = best_of_each(owners, -distances)
        self._nearest[owners[nearest]] = self.order[nearest]
