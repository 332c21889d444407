"""Work on one problem, a slice at a time, for all the agents that have it."""

from functools import cached_property

from icarus.actors.memory.cases import Library
from icarus.actors.planning.budget import SLICE, Room
from icarus.actors.planning.daedalus import Experience
from icarus.actors.planning.job import Job
from icarus.actors.planning.solver import Solver
from icarus.knowledge.logic import Problem
from icarus.knowledge.schema import PlanningSection

_WORK_TO_LEARN = 300_000
_FEW_ACTIONS = 100
"""So small a grounding is made anew for each problem, which lets agents with different pasts share their plans."""


class Deliberation:
    """It is a function of what it is given and of the number of slices, so a checkpoint needs to hold only those."""

    def __init__(
        self, solver: Solver, problem: Problem, basis: Problem | None, experience: Experience, section: PlanningSection
    ) -> None:
        job = Job(solver, problem, basis, experience, Room(int(section.memory_limit * 1e6), self._charge))
        self._working = job, job.run(("search",) if section.learn else (), _WORK_TO_LEARN)
        self._problem, self._library, self._budget = problem, experience.library, section.budget * SLICE
        self._spent, self.slices, self.is_over = 0, 0, False

    def advance(self, slices: int, size: int) -> None:
        """Until it has had so many slices of this much work."""
        while self.slices < slices and not self.is_over:
            self.slices += 1
            job, work = self._working
            while self._spent < self.slices * size and not self.is_over:
                done = next(work, None)
                self._spent += done or 0
                self.is_over = done is None or self._spent >= self._budget
                if 2 * self._spent >= self._budget:
                    job.hurry()
            if self.is_over:
                self.plan, self.cases = tuple(job.plan), job.cases
                self.is_a_basis = job.basis is self._problem and job.actions > _FEW_ACTIONS
                solved = job.status == "solved"
                self.tallies = bool(self.plan), bool(self.plan) and job.stage == "recall", not solved, job.expanded
                self.reason = job.reason
                del self._working, self._problem

    def _charge(self, work: int) -> bool:
        self._spent += work
        return self._spent >= self._budget

    @cached_property
    def learned(self) -> Library:
        """The library that it began with stays as it is, since other agents may hold that."""
        assert self.cases
        library = self._library.copy()
        library.learn(self.cases)
        return library.trim()
