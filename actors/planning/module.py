"""The planning module: answers the motor's requests under a budget, and learns from its searches."""

import math
from collections.abc import Iterable
from functools import lru_cache, partial
from typing import Any

import numpy as np

from icarus.actors.memory import saved
from icarus.actors.memory.cases import Library, fullest
from icarus.actors.messages import Edition, Lessons, Plans, Requests
from icarus.actors.planning.answers import Answers, Question
from icarus.actors.planning.budget import SLICE
from icarus.actors.planning.daedalus import Experience
from icarus.actors.planning.deliberation import Deliberation
from icarus.actors.planning.saturation import saturated
from icarus.actors.planning.solver import Solver
from icarus.actors.planning.warm_up import load_kernels
from icarus.environments.binding import Binding
from icarus.environments.problems import Problems
from icarus.knowledge.logic import Problem, literals_in, written
from icarus.runtime.module import Cohort, Rows, Store
from icarus.runtime.wire import unsealed

_TALLIES = ("plans", "plans_recalled", "problems_unsolved", "states_expanded")
_REMEMBERED, _SECONDS_A_UNIT = 4_096, 0.003
_SHARED_GROUNDINGS = 128
"""Where agents go on from groundings of their own, there is also room for one each."""


class Planning(Store):
    """A tick calls `think`; and with a shared memory, `teach` and `adopt`.

    Agents that know the same hold the same library, which is never changed, so their equal problems are solved once.
    """

    def __init__(self, cohort: Cohort, binding: Binding) -> None:
        self.cohort, self.binding = cohort, binding
        agent, count = binding.agent, len(cohort.agents)
        assert agent.planning and agent.sections.planning
        self._section, self._shares = agent.sections.planning, agent.sections.memory.scope == "shared"
        # Without an idle action, the tick waits for the work.
        self._slice = SLICE * (self._section.slice if agent.idle else self._section.budget)
        self._problems, self._solver = Problems(agent), lru_cache(16)(partial(Solver, most_kept=_SHARED_GROUNDINGS))
        self._turns = 0
        """In real time: the slices for all open problems together, which take about a step."""
        if binding.plans_aside and binding.rate:
            self._slice = SLICE * self._section.slice
            self._turns = math.ceil(1 / (binding.rate * _SECONDS_A_UNIT * self._section.slice))
        self._basis = lru_cache(count)(self._problem_of)
        self._experience = lru_cache(_REMEMBERED)(lambda solver, library: Experience(solver.words, library))
        shelf = saved.read(binding.memory).plans.get(agent.planning.base.domain.name) if binding.memory else None
        if not agent.planning.base.network:
            load_kernels(memory=self._section.learn or shelf is not None)
        if shelf and not self._shares:
            self._libraries = _taken_up(shelf.libraries, map(shelf.for_agent, cohort.agents))
        else:
            self._libraries = [Library.load(fullest(shelf))] * count
        self._bases: list[bytes | None] = [None] * count
        self._has_bases = False
        self._open: dict[int, tuple[Question, int, Deliberation | None]] = {}
        """By row: the question, the slices that it has had, and the work on it."""
        self._settled = Answers(count)
        self._lessons: list[tuple[Any, ...]] = []
        self._tallies = np.zeros((count, len(_TALLIES)), np.int64)

    def think(self, requests: Requests) -> Plans:
        for row, request in requests.sealed:
            if request is None:
                self._open.pop(row, None)
                self._bases[row] = None
            else:
                self._open[row] = Question(request, self._bases[row], self._libraries[row]), 0, None
        if self._turns:
            self._take_turns()
        plans, reasons, tallies, begun = [], [], [], dict[tuple[Question, int], Deliberation]()
        for row, (question, slices, work) in sorted(self._open.items()):
            work = work or self._settled.to(question) or begun.get((question, slices))
            if work is None:
                work = begun[question, slices] = self._deliberation(question)
            slices = max(1, slices, work.slices) if self._turns else slices + 1
            work.advance(slices, self._slice)
            self._open[row] = question, slices, work
            if work.is_over and work.slices <= slices:
                plans.append((row, work.plan))
                reasons += [(row, work.reason)] if work.reason else []
                tallies.append(work.tallies)
                self._settle(row, question, work)
        if plans:
            self._tallies[[row for row, _ in plans]] += tallies
        return Plans(plans, reasons)

    def teach(self) -> Lessons:
        lessons, self._lessons = self._lessons, []
        return Lessons(lessons)

    def adopt(self, shards: list[Edition]) -> None:
        for edition in shards:
            if edition.content:
                self._libraries = [Library.load(edition.content)] * len(self._libraries)
                self._settled = Answers(len(self._libraries))
                self._experience.cache_clear()

    def save(self) -> Rows:
        return {"tallies": self._tallies, "bases": self._bases}

    def restore(self, saved: Rows) -> None:
        self._tallies[:], self._bases = saved["tallies"], list(saved["bases"])

    def dump(self) -> Any:
        held = dict.fromkeys([*self._libraries, *(question.library for question, _, _ in self._open.values())])
        numbers, first = {library: number for number, library in enumerate(held)}, self.cohort.agents.start
        return {
            "first": first,
            "libraries": [library.dump() for library in held],
            "of_agent": [numbers[library] for library in self._libraries],
            "open": [
                (first + row, each.request, numbers[each.library], had) for row, (each, had, _) in self._open.items()
            ],
        }

    def load(self, dumps: Iterable[Any]) -> None:
        agents = self.cohort.agents
        for dump in dumps:
            own = {agent: number for agent, number in enumerate(dump["of_agent"], dump["first"]) if agent in agents}
            asking = [each for each in dump["open"] if each[0] in agents]
            libraries = iter(_taken_up(dump["libraries"], [*own.values(), *(each[2] for each in asking)]))
            for agent in own:
                self._libraries[agent - agents.start] = next(libraries)
            for agent, request, _, slices in asking:
                row = agent - agents.start
                self._open[row] = Question(request, self._bases[row], next(libraries)), slices, None

    def totals(self) -> Rows:
        return {f"total.{name}": column for name, column in zip(_TALLIES, self._tallies.T, strict=True)}

    def _take_turns(self) -> None:
        """Those that have had least go first, so an easy problem does not wait for all the hard ones."""
        works = list(dict.fromkeys(work for _, _, work in self._open.values() if work))
        for _ in range(self._turns):
            if unfinished := [work for work in works if not work.is_over]:
                work = min(unfinished, key=lambda each: each.slices)
                work.advance(work.slices + 1, self._slice)

    def _problem_of(self, request: bytes) -> Problem:
        setting, facts = unsealed(request)
        problem = self._problems.with_goal(self._problems.assemble(setting, facts), setting)
        # Without the facts that cannot matter, more problems have the same grounding.
        asked = [problem.goal, *([problem.network.precondition] if problem.network else ())]
        relevant = problem.domain.mentioned.union(each.atom[0] for formula in asked for each in literals_in(formula))
        return problem._replace(facts=frozenset([fact for fact in problem.facts if fact[0] in relevant]))

    def _deliberation(self, question: Question) -> Deliberation:
        problem, basis = self._problem_of(question.request), self._basis(question.basis) if question.basis else None
        solver = self._solver(problem.domain)
        if self._has_bases or question.basis:
            solver.most_kept = _SHARED_GROUNDINGS + len(self._bases)
        if question.basis and unsealed(question.basis)[0][2] != unsealed(question.request)[0][2]:
            basis = None  # it is of another domain
        return Deliberation(
            solver,
            problem,
            basis or saturated(problem),
            self._experience(solver, question.library),
            self._section,
        )

    def _settle(self, row: int, question: Question, work: Deliberation) -> None:
        agent = self.binding.agent
        if work.reason and not agent.idle and all(state.step for state in agent.sections.states):
            facts = " ".join(map(written, unsealed(question.request)[1][:30]))
            cause = (
                f"agent {self.cohort.agents[row]} has no plan, and no `idle` action: {work.reason}. Its facts: {facts}"
            )
            raise agent.file.mistake(("planning",), cause)
        del self._open[row]
        self._settled.keep(question, work)
        if work.is_a_basis:
            self._bases[row], self._has_bases = question.request, True
        if work.cases and self._shares:
            self._lessons.append(tuple(work.cases))
        elif work.cases:
            self._libraries[row] = work.learned


def _taken_up(dumps: list[Any], numbers: Iterable[int]) -> list[Library]:
    """Each is loaded once."""
    return list(map(lru_cache(None)(lambda number: Library.load(dumps[number]).trim()), numbers))
