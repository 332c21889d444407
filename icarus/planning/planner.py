"""`icarus.Planner`: plans for the problems of one domain, and gets better at them."""

import threading
import time
from collections.abc import Iterable

from icarus.actors.memory import saved
from icarus.actors.memory.cases import Cases, Library, fullest
from icarus.actors.planning.budget import Room
from icarus.actors.planning.daedalus import Experience
from icarus.actors.planning.job import Job
from icarus.actors.planning.solver import Solver
from icarus.actors.planning.warm_up import load_kernels
from icarus.knowledge.inference import Situation, Universe
from icarus.knowledge.logic import Atom, Problem, written
from icarus.knowledge.pddl.domains import read_domain
from icarus.knowledge.pddl.problems import read_facts, read_goal, read_problem
from icarus.knowledge.pddl.syntax import Text, text_of
from icarus.knowledge.planning_options import MEMORY_LIMIT, TIME_LIMIT, is_text
from icarus.planning.plans import Plan
from icarus.runtime.arguments import checked
from icarus.runtime.errors import UsageError
from icarus.runtime.paths import user_path
from icarus.runtime.storage import Place

_WORK_TO_LEARN = 5_000_000


class Planner:
    """A domain or a problem is a file of PDDL or HDDL, or the text itself. `memory` is a saved one to start from."""

    @checked
    def __init__(
        self,
        domain: Place,
        memory: Place | None = None,
        *,
        agent: int | None = None,
        time_limit: float = TIME_LIMIT,
        memory_limit: float = MEMORY_LIMIT,
    ) -> None:
        """The limits are for each problem, in seconds and megabytes. `agent` picks one of a run's private memories."""
        for name, limit in {"time limit": time_limit, "memory limit": memory_limit}.items():
            if not limit > 0:
                raise UsageError(f"the {name} must be a number above 0, not {limit!r}")
        self.time_limit, self.memory_limit = time_limit, memory_limit
        self._solver, self._lock = Solver(read_domain(text_of(domain, "the domain"))), threading.RLock()
        self.domain = self._solver.domain
        stored = None if memory is None else saved.read(user_path(memory)).plans.get(self.domain.name)
        if agent is not None and not (stored and 0 <= agent < len(stored.of_agent)):
            raise UsageError(f"{memory}: has no plan cases of agent {agent}")
        dump = stored.libraries[stored.for_agent(agent)] if stored and agent is not None else fullest(stored)
        self._experience = Experience(self._solver.words, Library.load(dump))
        self._lessons: list[Cases] = []
        self._start, self._is_whole = dump, True
        self._given = {} if memory is None else {user_path(memory).resolve(): 0}
        """How many of the lessons each memory has."""
        self._last: Plan | None = None
        self._basis: Problem | None = None

    @property
    def cases(self) -> int:
        """How many choices of operator, made or rejected, it remembers."""
        return self._experience.library.count

    def prepare(self, *, learn: bool = False) -> None:
        """Loads or compiles the kernels, which no limit covers. Planning does this if need be."""
        if not self.domain.tasks:
            load_kernels(memory=learn or self.cases > 0)

    @checked
    def plan(self, problem: Place, *, learn: bool = False) -> Plan:
        with self._lock:
            self.prepare(learn=learn)
            began, text = time.perf_counter(), text_of(problem, "the problem")
            self._solver.forget()
            self._basis = None
            label = text.label if is_text(problem) else str(problem)
            return self._solve(label, read_problem(text, self.domain), began, learn)

    @checked
    def replan(
        self,
        *,
        after: int = 0,
        add: Iterable[str | Atom] = (),
        remove: Iterable[str | Atom] = (),
        goal: str | None = None,
        learn: bool = False,
    ) -> Plan:
        """For the last problem, `after` so many steps of its plan, with changed facts or another goal."""
        with self._lock:
            self.prepare(learn=learn)
            if self._last is None:
                raise UsageError("plan first")
            began, last = time.perf_counter(), self._last
            if not 0 <= after <= len(last.actions):
                raise UsageError(f"after: should be 0 to the last plan's {len(last.actions)} steps, not {after!r}")
            problem, facts = last._posed, last._posed.facts
            if after:
                universe = Universe(problem)
                changing = universe.start
                for step in last.actions[:after]:
                    changing = Situation(universe, changing).after(step)
                facts = universe.static.facts | changing
            added, removed = (read_facts(_listed(*each), problem) for each in (("add", add), ("remove", remove)))
            problem = problem._replace(facts=facts - removed | added)
            if goal is not None:
                problem = problem._replace(goal=read_goal(Text("goal", goal), problem))
            return self._solve(last.problem, problem, began, learn)

    @checked
    def save(self, path: Place) -> None:
        """Adds what it has learned to that memory's cases, so no writer undoes another. One with none gets all."""
        target = user_path(path)
        with self._lock, saved.locked(target):
            memory, given = saved.read_if_any(target), self._given.get(target.resolve())
            stored = memory.plans.get(self.domain.name)
            if stored and len(stored.libraries) > 1:
                raise UsageError(f"{target}: holds the private plan cases of several agents, which this would lose")
            library, lessons = (
                Library.load(fullest(stored) or self._start),
                self._lessons[(given or 0) * bool(stored) :],
            )
            # What is in hand serves unless another writer has been there, or Ctrl-C came in the midst of learning.
            is_same = library.count + sum(len(cases.stops) for cases in lessons) == self.cases
            if self._is_whole and is_same and (given is not None or not stored):
                library = self._experience.library
            else:
                for cases in lessons:
                    library.learn(cases)
            if dump := library.dump():
                memory = memory._replace(plans={**memory.plans, self.domain.name: saved.Shelf([dump], [0])})
            saved.write(target, memory)
            self._given[target.resolve()] = len(self._lessons)

    def _solve(self, label: str, problem: Problem, began: float, learn: bool) -> Plan:
        room = Room(int(min(self.memory_limit, 1e9) * 1e6), lambda _: time.perf_counter() - began > self.time_limit)
        job = Job(self._solver, problem, self._basis, self._experience, room)
        for _ in job.run(("recall", "search") if learn else (), _WORK_TO_LEARN):
            spent = time.perf_counter() - began
            if spent > self.time_limit:
                break
            if 2 * spent > self.time_limit:
                job.hurry()
        if job.cases:
            self._lessons.append(job.cases)
            was_whole, self._is_whole = self._is_whole, False
            self._experience.learn(job.cases)
            self._is_whole = was_whole
        actions, self._basis = job.plan, job.basis
        seconds = time.perf_counter() - began
        plan = Plan(label, job.status, job.stage, job.expanded, seconds, job.reason, actions, problem, job.tasks)
        self._last = plan
        return plan


def _listed(label: str, facts: Iterable[str | Atom]) -> Text:
    listed = [facts] if isinstance(facts, str) else facts
    try:
        return Text(label, "\n".join(each if isinstance(each, str) else written(each) for each in listed))
    except TypeError:
        raise UsageError(f"{label}: should be PDDL text, or a list of tuples of names, not {facts!r:.80}") from None
