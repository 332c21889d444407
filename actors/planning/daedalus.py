"""One attempt at one problem: recall first, then search, and then whatever can be learned."""

from functools import cached_property
from typing import Literal

import numpy as np

from icarus.actors.memory.cases import Cases, Library
from icarus.actors.planning.advice import known_features, new_advice, weigh_actions
from icarus.actors.planning.budget import OutOfRoom, Room, Working
from icarus.actors.planning.features import Survey, Words, new_survey
from icarus.actors.planning.grounding import Grounding
from icarus.actors.planning.lessons import cases_of
from icarus.actors.planning.means_ends import MeansEnds
from icarus.actors.planning.relaxation import Relaxation
from icarus.actors.planning.search import Search
from icarus.actors.planning.shortening import eliminate_actions, search_neighbourhood
from icarus.actors.planning.states import State
from icarus.runtime.module import Array

LEAST_EFFORT = 25_000
"""Of a search around a plan. In a world of a few hundred states, it finds the best."""
_ELIMINATION = 30_000_000
"""Dropping actions takes work that grows with the square of the plan's length, so it stops at about this much."""
_RECOMMENDED = 3


class Experience:
    """A library of cases, in the terms of one domain."""

    def __init__(self, words: Words, library: Library) -> None:
        self.words, self.library = words, library

    @cached_property
    def known(self) -> tuple[Array, Array]:
        return known_features(self.words, self.library)

    def learn(self, cases: Cases) -> None:
        self.library.learn(cases)
        self.__dict__.pop("known", None)


class Attempt:
    """It may be dropped at any pause. `plan` is then the best so far."""

    def __init__(self, grounding: Grounding, start: Array, goal: Array, experience: Experience, room: Room) -> None:
        self._grounding, self._experience, self._room = grounding, experience, room
        self._problem = grounding.task, start, goal
        self._states: list[State] = []
        self.plan: Array | None = None
        self.stage: Literal["recall", "search"] = "search"
        self.is_hurried = False
        """The caller sets this when half the budget is spent, so that bad advice can never cost more."""

    @property
    def expanded(self) -> int:
        return sum(int(state.tally["expanded"][0]) for state in self._states)

    def solve(self) -> Working[None]:
        """If it ends without a plan, there is none."""
        if advised := self._experience.library.count > 0 and not self.is_hurried:
            yield from self._recall()
        if self.plan is None:
            yield from self._search(advised and not self.is_hurried)

    def shorten(self, effort: int, least: int) -> Working[None]:
        """Looks around the plan for as long as that helps, with half the work each time, but no less than `least`."""
        assert self.plan is not None
        costs, most = self._grounding.task.costs, max(_ELIMINATION, 2 * effort)
        while True:
            self.plan = yield from eliminate_actions(*self._problem, self.plan, most)
            if effort < LEAST_EFFORT or self.is_hurried:
                return
            try:
                plan = yield from search_neighbourhood(*self._problem, self.plan, effort, Room(self._room.left))
            except OutOfRoom:
                return
            if (costs[plan].sum(), len(plan)) >= (costs[self.plan].sum(), len(self.plan)):
                return
            self.plan, effort = plan, max(effort // 2, least)

    def lessons(self) -> Working[Cases]:
        assert self.plan is not None
        return cases_of(*self._problem, self.plan, self._experience.words, self._survey, self._room)

    @cached_property
    def _survey(self) -> Survey:
        return new_survey(self._experience.words, self._grounding)

    def _recall(self) -> Working[None]:
        library = self._experience.library
        self._advice = new_advice(library, *self._experience.known, len(self._grounding.actions))
        analysis = MeansEnds(*self._problem, Room(self._room.left))
        self._states.append(analysis.state)
        work = analysis.run(self._survey, library.forest.pool, self._advice)
        try:
            while not self.is_hurried:
                yield next(work)
        except StopIteration as stop:
            self.plan, self.stage = stop.value, "search" if stop.value is None else "recall"
        except OutOfRoom:
            return

    def _search(self, advised: bool) -> Working[None]:
        """A search that heeds memory takes turns with one that does not, and has half the room. Either is complete."""
        advisers = [None, self._advise] if advised else [None]
        searches = [Search(*self._problem, Room(self._room.left // len(advisers)), adviser) for adviser in advisers]
        self._states += [search.state for search in searches]
        works, spent = [search.run() for search in searches], [1, 0]
        while True:
            turn = int(advised and not self.is_hurried and spent[1] < spent[0])
            try:
                work = next(works[turn])
            except StopIteration as stop:
                self.plan = stop.value
                return
            except OutOfRoom:
                if not turn:
                    raise
                advised = False
            else:
                spent[turn] += work
                yield work

    def _advise(self, state: State, relaxation: Relaxation, actions: Array) -> int:
        chances, pool = np.zeros(len(actions)), self._experience.library.forest.pool
        weigh_actions(self._grounding.task, state, relaxation, self._survey, pool, self._advice, actions, chances)
        actions[:] = actions[np.argsort(-chances, kind="stable")]
        return min(len(actions), _RECOMMENDED)
