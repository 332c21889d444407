"""Keeps the exits that each agent has in sight, and which it is taking. When they change, it has come somewhere."""

import numpy as np

from icarus.actors.recognition.outcomes import feedback_expressions
from icarus.actors.sight import best_of_each
from icarus.environments.binding import Binding
from icarus.knowledge.columns import Column, ObjectVariables
from icarus.knowledge.evaluation import Trial
from icarus.runtime.module import Array, Rows

_IN_DOUBT = -1


def parse_taken(binding: Binding) -> tuple[Trial, list[Column]] | None:
    """The test by which an action takes an exit, if the agent has one."""
    if not (section := binding.agent.sections.places) or section.taken is None:
        return None
    variables = ObjectVariables(expressions := feedback_expressions(binding), ["thing"])
    with binding.agent.file.at("places", "taken"), variables.in_scope():
        test = expressions.parse(section.taken)
    return Trial(expressions, variables.columns, tests=[test]), variables.columns


class Exits:
    """While an agent sees none, it is between places, and keeps in mind the last that it was taking."""

    def __init__(self, agents: int) -> None:
        self.looks: list[list[str]] = [[] for _ in range(agents)]
        """Each agent's, in the order of their tags."""
        self._ways = np.full(agents, _IN_DOUBT)
        self._take(np.zeros(0, np.int64), np.zeros(0, np.int64))

    def follow(self, owners: Array, tags: Array, first: Array) -> dict[int, str | None]:
        """Takes them in order of agent and tag. Returns those that have arrived, each with the exit that it took."""
        counts, self._ways[first] = np.bincount(owners, minlength=len(first)), _IN_DOUBT
        has_moved = (counts != self._counts) | first
        staying = ~has_moved[owners]
        has_moved[owners[staying][tags[staying] != self._tags[~has_moved[self.owners]]]] = True
        self._take(owners, tags)
        return {row: self.way(row) for row in np.flatnonzero(has_moved & (counts > 0)).tolist()}

    def aim(self, scores: Array) -> None:
        """Each agent is taking the exit with the highest score, if there is just one."""
        best = best_of_each(self.owners, scores)
        rows, highest = self.owners[best], np.zeros(len(self._ways))
        highest[rows] = scores[best]
        rivals = np.bincount(self.owners, scores == highest[self.owners])[rows]
        self._ways[rows] = np.where(rivals == 1, self.order[best], _IN_DOUBT)

    def way(self, row: int) -> str | None:
        return None if (place := self._ways[row]) == _IN_DOUBT else self.looks[row][place]

    def save(self) -> Rows:
        return {
            "exits.tags": np.split(self._tags, self._starts[1:]),
            "exits.ways": self._ways,
            "exits.looks": self.looks,
        }

    def restore(self, saved: Rows) -> None:
        self.looks, self._ways[:], tags = (
            list(map(list, saved["exits.looks"])),
            saved["exits.ways"],
            saved["exits.tags"],
        )
        self._take(np.arange(len(tags)).repeat(list(map(len, tags))), np.concatenate(tags))

    def _take(self, owners: Array, tags: Array) -> None:
        self.owners, self._tags, self._counts = owners, tags, np.bincount(owners, minlength=len(self._ways))
        self._starts = np.cumsum(self._counts) - self._counts
        self.order = np.arange(len(owners)) - self._starts[owners]
