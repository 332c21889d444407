"""Takes a problem from names to a plan, by whichever planner suits it."""

from itertools import islice
from typing import Literal

from icarus.actors.memory.cases import Cases
from icarus.actors.planning.budget import OutOfRoom, Overdue, Room, Working, finished
from icarus.actors.planning.daedalus import LEAST_EFFORT, Attempt, Experience
from icarus.actors.planning.grounding import split_goal
from icarus.actors.planning.htn import Decomposed, Decomposition, walk
from icarus.actors.planning.solver import Solver
from icarus.knowledge import logic
from icarus.knowledge.logic import Atom, Formula, Problem, written
from icarus.knowledge.oddities import oddities

Status = Literal["solved", "unsolvable", "out-of-budget"]
Stage = Literal["recall", "search", "htn"]


class Job:
    """It may be dropped at any pause; its attributes then say how far it has come."""

    def __init__(
        self, solver: Solver, problem: Problem, basis: Problem | None, experience: Experience, room: Room
    ) -> None:
        """`basis` is an earlier job's, whose grounding is used if it will do."""
        self._solver, self._problem, self._experience, self._room = solver, problem, experience, room
        self.basis = basis
        self.cases: Cases | None = None
        self.tasks: tuple[Decomposed, ...] | None = None
        self._attempt: Attempt | None = None
        self._decomposition: Decomposition | None = None
        self._is_over = self._is_hurried = self._is_full = False
        self._impossible: list[str] = []

    @property
    def status(self) -> Status:
        if self.tasks is not None or (self._attempt and self._attempt.plan is not None):
            return "solved"
        return "unsolvable" if self._is_over else "out-of-budget"

    @property
    def reason(self) -> str | None:
        """Why there is no plan."""
        if self.status != "unsolvable":
            return None if self.status == "solved" else "memory ran out" if self._is_full else "the budget ran out"
        tried = "decomposition" if self._problem.network else "state"
        cause = f"nothing leads to {', '.join(self._impossible)}" if self._impossible else f"every {tried} was tried"
        return "; ".join([cause, *islice(oddities(self._problem), 1)])

    @property
    def stage(self) -> Stage:
        return "htn" if self._problem.network else self._attempt.stage if self._attempt else "search"

    @property
    def expanded(self) -> int:
        stage = self._attempt or self._decomposition
        return stage.expanded if stage else 0

    @property
    def actions(self) -> int:
        """Of its grounding, once it has a `basis`."""
        return len(self._grounding.actions) if hasattr(self, "_grounding") else 0

    @property
    def plan(self) -> list[Atom]:
        if self._attempt and self._attempt.plan is not None:
            return self._grounding.steps(self._attempt.plan)
        return [each.task for each, _ in walk(self.tasks or ()) if each.method is None]

    def hurry(self) -> None:
        """Half of the budget is spent."""
        self._is_hurried = True
        if self._attempt:
            self._attempt.is_hurried = True

    def run(self, learn_from: tuple[Stage, ...], work_to_learn: int) -> Working[None]:
        """A plan that one of these stages finds is shortened with that much work, and gives `cases`."""
        try:
            if self._problem.network:
                self._decomposition = Decomposition(self._problem, self._room)
                self.tasks = yield from self._decomposition.run()
            else:
                yield from self._solve(learn_from, work_to_learn)
        except OutOfRoom, MemoryError:
            self._is_full = True
            return
        except Overdue:
            return
        self._is_over = True

    def _solve(self, learn_from: tuple[Stage, ...], work_to_learn: int) -> Working[None]:
        literals, rest = split_goal(self._problem)
        start = None
        if self.basis and self._shares_statics(self.basis) and split_goal(self.basis)[1] == rest:
            self._grounding = finished(self._solver.ground(self.basis, rest, Room(self._room.left)))
            start = self._grounding.state(self._problem.facts)
        if start is None:
            self._grounding = yield from self._solver.ground(self._problem, rest, self._room)
            self.basis, start = self._problem, self._grounding.state(self._problem.facts)
        goal = self._grounding.goal(literals)
        if start is None or goal is None:
            yield from self._find_the_impossible(literals, rest)
            return
        attempt = self._attempt = Attempt(self._grounding, start, goal, self._experience, self._room)
        attempt.is_hurried = self._is_hurried
        spent = 0
        for work in attempt.solve():
            spent += work
            yield work
        if attempt.plan is None:
            yield from self._find_the_impossible(literals, rest)
            return
        if not len(attempt.plan):
            return
        learning = attempt.stage in learn_from
        least, effort = work_to_learn * learning, max(LEAST_EFFORT, spent // 2) * (attempt.stage == "search")
        yield from attempt.shorten(max(effort, least), least)
        if learning:
            self.cases = yield from attempt.lessons()

    def _find_the_impossible(self, literals: list[logic.Literal], rest: Formula) -> Working[None]:
        """Another problem's grounding may reach what this one does not."""
        self._is_over, grounding = True, self._grounding
        if self.basis is not self._problem:
            grounding = yield from self._solver.ground(self._problem, rest, self._room)
        self._impossible = [
            written(*each) for each in islice((each for each in literals if grounding.goal([each]) is None), 3)
        ]

    def _shares_statics(self, basis: Problem) -> bool:
        problem, changing = self._problem, self._solver.domain.changing
        same_objects = list(basis.objects.items()) == list(problem.objects.items()) and basis.values == problem.values
        return same_objects and all(fact[0] in changing for fact in basis.facts ^ problem.facts)
