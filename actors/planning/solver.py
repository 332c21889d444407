"""What all problems of a domain share: its programs, its words, and groundings that may be needed again."""

from collections import OrderedDict
from collections.abc import Hashable
from functools import cached_property, lru_cache
from typing import NamedTuple

from icarus.actors.planning.budget import Room, Working
from icarus.actors.planning.features import Words
from icarus.actors.planning.grounding import Grounding
from icarus.actors.planning.program import Program
from icarus.knowledge.logic import Domain, Formula, Problem

_KEPT_BYTES = 200_000_000


class _Grounded(NamedTuple):
    grounding: Grounding
    work: list[int]
    size: int


class Solver:
    """For one domain."""

    def __init__(self, domain: Domain, most_kept: int = 1_000) -> None:
        self.domain, self.program = domain, lru_cache(64)(lambda goal: Program(domain, goal))
        self._kept: OrderedDict[Hashable, _Grounded] = OrderedDict()
        self._kept_bytes, self.most_kept = 0, most_kept

    @cached_property
    def words(self) -> Words:
        return Words(self.domain)

    def ground(self, problem: Problem, rest_of_goal: Formula, room: Room) -> Working[Grounding]:
        """One that was kept is charged as it was the first time, so keeping it changes no result."""
        key = tuple(problem.objects.items()), problem.facts, tuple(problem.values.items()), rest_of_goal
        if key in self._kept:
            self._kept.move_to_end(key)
            grounding, work, size = self._kept[key]
            yield from work
            room.take(size)
            return grounding
        grounding, work, left = Grounding(self.program(rest_of_goal), problem), [], room.left
        for each in grounding.build(problem, room):
            work.append(each)
            yield each
        if key not in self._kept:
            self._kept[key] = _Grounded(grounding, work, left - room.left)
            self._kept_bytes += left - room.left
        while len(self._kept) > (1 if self._kept_bytes > _KEPT_BYTES else self.most_kept):
            self._kept_bytes -= self._kept.popitem(last=False)[1].size
        return grounding

    def forget(self) -> None:
        self._kept.clear()
        self._kept_bytes = 0
