"""Takes each agent through its plan, checks each step's preconditions and effects, and asks for new plans."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from icarus.actors.messages import Intentions, News, Plans, Requests, Setbacks, Steps
from icarus.actors.motor import expectations
from icarus.actors.motor.expectations import DONE, FAILED, Expectation
from icarus.actors.motor.purpose import purpose
from icarus.actors.views import View, Views
from icarus.environments.problems import digest
from icarus.knowledge.agent import Agent
from icarus.knowledge.inference import Facts, Universe
from icarus.knowledge.logic import TRUE, Atom, written
from icarus.runtime.errors import RunFailed, did_you_mean
from icarus.runtime.module import Cohort, Rows
from icarus.runtime.wire import sealed

PATIENCE = 100
_NEVER = 1 << 62
_SAVED = ("goal", "plan", "waiting", "asked_at", "aim", "asked")


@dataclass(slots=True)
class Progress:
    """Of one agent."""

    goal: str | None = None
    """What it has committed to, if it chooses its goals."""
    seen: Facts = frozenset()
    """In the last tick."""
    plan: tuple[Atom, ...] = ()
    """What is left of it. If anything is `expected`, its first step is under way."""
    expected: Expectation | None = None
    waiting: bool = False
    asked_at: int = 0
    aim: bytes = b""
    """A digest of the goal and the domain that the plan is for."""
    asked: bytes = b""
    """A digest of the problem last sent, for as long as asking again would be of no use."""

    def give_up(self) -> None:
        self.plan, self.expected, self.waiting, self.asked = (), None, False, b""


class Execution:
    """A tick calls `watch`, `ask`, `receive` and `pick`. Chosen goals come by `intend`, before `ask`."""

    def __init__(self, agent: Agent, cohort: Cohort, *, plans_aside: bool) -> None:
        """If it `plans_aside`, answers come when they are ready, and it asks nothing more until then."""
        assert agent.sections.planning
        agents, self._lag = cohort.agents, agent.sections.time.lag
        self._tick = self._received = cohort.start
        """The second is the tick whose requests the next answers are to."""
        self._plans_aside, self._is_unanswered = plans_aside, False
        self._answers: dict[int, list[tuple[int, tuple[Atom, ...], str]]] = {}
        """By the tick of the requests that planning had when it gave them."""
        self._views, self._patience = Views(agent, agents), agent.sections.planning.patience or PATIENCE
        self._all, self._chooses, self._width = [Progress() for _ in agents], agent.motives, len(agent.step_beliefs)
        memoized = self._views.memoized
        self._expect, self._standing = memoized(expectations.expectation, few=True), memoized(expectations.standing)
        self._surprises = memoized(expectations.surprises, few=True)
        self._lost = memoized(expectations.lost_preconditions)
        self._request, self._numbered = memoized(_request), memoized(self._numbers_of)
        self._begun, self._is_fresh = set[int](), True
        self._withdrawn = set[int]()
        self._active: list[bool] = []
        self._has_news, self._waiting = set[int](), set[int]()
        """The rows that may have reason to ask; and at least those that wait for a plan."""
        self._began = np.full(len(agents), _NEVER)
        """The tick at which each step under way did, or else `_NEVER`."""
        # Nothing else takes note of a surprise.
        self._reports_surprises = agent.sections.explanations or agent.sections.generators or agent.replaces_modules
        self._setbacks, self._checks_plans = Setbacks([], [], [], []), agent.replaces_modules
        self._failures = np.zeros(len(agents), np.int64)

    def watch(self, news: News, hopeless: dict[int, str]) -> None:
        """`hopeless` has the agents whose arm will not bring their step about, and why."""
        changed, views = self._views.take(news), self._views.of
        self._begun, self._active = set(), news.active.tolist()
        self._has_news.update(changed)
        for row, before in changed.items():
            own, view = self._all[row], views[row]
            if view.setting != before.setting and self._request(view, own.goal)[1] != own.aim:
                self._drop_plan(row, own)
        for row in np.flatnonzero(news.first & news.active).tolist():
            self._all[row] = Progress(seen=views[row].perceived if self._reports_surprises else frozenset())
            self._has_news.add(row)
            self._withdrawn.add(row)
            self._begun.add(row)
        # A step that changes nothing is done at its first check.
        due = np.flatnonzero((self._began == self._tick - 1) | (self._began <= self._tick - self._patience)).tolist()
        for row in sorted(row for row in {*changed, *due, *hopeless} if self._active[row]):
            own, view = self._all[row], views[row]
            if (expected := own.expected) is None:
                self._began[row] = _NEVER
            has_failed = expected is not None and self._has_failed(row, own, view, expected, hopeless.get(row, ""))
            if self._reports_surprises and (has_failed or row in changed):
                if found := self._surprises(own.seen, view.perceived, expected, has_failed):
                    self._setbacks.surprises.append((row, found))
                own.seen = view.perceived

    def intend(self, intentions: Intentions) -> None:
        for row, goal in intentions.goals:
            own = self._all[row]
            if own.waiting and goal is None:
                self._withdrawn.add(row)
            own.goal = goal
            self._drop_plan(row, own)

    def ask(self) -> Requests | None:
        if self._is_unanswered:
            return None
        self._is_unanswered = self._plans_aside
        self._received = self._tick if self._plans_aside else self._received
        requests: list[tuple[int, bytes | None]] = [(row, None) for row in sorted(self._withdrawn)]
        self._withdrawn.clear()
        rows, self._has_news = sorted(self._has_news), set()
        for row in rows:
            own = self._all[row]
            if self._active[row] and not (own.plan or own.waiting) and (own.goal or not self._chooses):
                request, aim, asked = self._request(self._views.of[row], own.goal)
                if asked != own.asked:
                    requests.append((row, request))
                    own.aim, own.asked, own.waiting, own.asked_at = aim, asked, True, self._tick
                    self._waiting.add(row)
        return Requests(requests)

    def receive(self, plans: Plans) -> None:
        """Those of each tick in turn, at any time until they are due."""
        if self._checks_plans:
            self._check(plans)
        reasons, unsaid = dict(plans.reasons), "the planner found none"
        self._answers[self._received] = [(row, tuple(plan), reasons.get(row, unsaid)) for row, plan in plans.plans]
        self._received, self._is_unanswered = self._received + 1, False

    def pick(self) -> Steps:
        due, views = self._tick - self._lag, self._views.of
        given_at = min(self._answers, default=due) if self._plans_aside else due
        for row, plan, reason in self._answers.pop(given_at, ()):
            if not (own := self._all[row]).waiting or own.asked_at > given_at:
                continue  # it answers a request that has been withdrawn
            own.plan, own.waiting = plan, False
            self._has_news.add(row)
            if plan:
                own.asked = b""
                self._begin(row, own, views[row])
            elif own.goal:
                self._setbacks.impasses.append((row, reason))
        rows, self._is_fresh = list(range(len(self._all)) if self._is_fresh else self._begun), False
        steps = [own.plan[0] if own.expected else () for own in map(self._all.__getitem__, rows)]
        numbered = [self._numbered(views[row].universe, step) for row, step in zip(rows, steps, strict=True)]
        self._waiting, self._tick = {row for row in self._waiting if self._all[row].waiting}, self._tick + 1
        if self._chooses:
            waiting = [row for row in sorted(self._waiting) if self._active[row]]
            self._setbacks.waiting.extend([row for row in waiting if self._all[row].asked_at <= due])
        numbers = np.frombuffer(b"".join([each[1] for each in numbered])).reshape(-1, self._width)
        return Steps(list(self._begun), rows, [each[0] for each in numbered], numbers)

    def setbacks(self) -> Setbacks:
        """Since the last call."""
        setbacks, self._setbacks = self._setbacks, Setbacks([], [], [], [])
        return setbacks

    def save(self) -> Rows:
        expected = [own.expected and [sorted(facts) for facts in own.expected] for own in self._all]
        rest = {name: [getattr(own, name) for own in self._all] for name in _SAVED}
        seen = [sorted(own.seen) for own in self._all]
        answers: list[list[Any]] = [[] for _ in self._all]
        for tick, given in self._answers.items():
            for row, *answer in given:
                answers[row].append((tick, *answer))
        return {
            "failures": self._failures,
            "began": self._began,
            "answers": answers,
            "expected": expected,
            "seen": seen,
            **rest,
        }

    def restore(self, saved: Rows) -> None:
        self._failures[:], self._began[:] = saved["failures"], saved["began"]
        self._waiting.update(range(len(self._all)))
        for row, own in enumerate(self._all):
            for name in _SAVED:
                setattr(own, name, saved[name][row])
            own.expected = saved["expected"][row] and Expectation(*map(frozenset, saved["expected"][row]))
            own.seen = frozenset(saved["seen"][row])
            for tick, plan, reason in saved["answers"][row]:
                self._answers.setdefault(tick, []).append((row, plan, reason))

    def totals(self) -> Rows:
        return {"total.failed_steps": self._failures}

    def describe(self, row: int) -> dict[str, Any]:
        own, view, problems = self._all[row], self._views.of[row], self._views.problems
        goal = own.goal if self._chooses else problems.standing_goal(view.universe.problem, view.setting)
        described: dict[str, Any] = {"goal": goal, "plan": list(map(written, own.plan)), "is_waiting": own.waiting}
        if own.expected:
            aim = problems.goal(view.universe.problem, goal, "") if goal else TRUE
            described |= {"began": int(self._began[row]), **purpose(view, own.plan, own.expected, aim)}
        return described | {"setting": view.setting, "facts": view.in_order}

    def _check(self, plans: Plans) -> None:
        for row, plan in plans.plans:
            if not (isinstance(plan, tuple | list) and all(type(step) is tuple and step for step in plan)):
                raise RunFailed(f"planning must give a tuple of steps, each a tuple of names, not {plan!r:.80}")
            operators = self._views.of[row].universe.operators
            for name in (step[0] for step in plan if step[0] not in operators):
                raise RunFailed(f"planning gave a step {name!r}, which is no operator{did_you_mean(name, operators)}")

    def _drop_plan(self, row: int, own: Progress) -> None:
        if own.expected:
            self._begun.add(row)
        own.give_up()
        self._has_news.add(row)

    def _begin(self, row: int, own: Progress, view: View) -> None:
        own.expected, self._began[row] = self._expect(view, own.plan[0]), self._tick
        self._begun.add(row)
        if own.expected is None:
            self._fail(row, own, view)

    def _has_failed(self, row: int, own: Progress, view: View, expected: Expectation, cause: str) -> bool:
        if (standing := self._standing(view, own.plan[0], expected)) == DONE:
            self._go_on(row, own, view)
        elif standing == FAILED or self._tick - self._began[row] >= self._patience or cause:
            self._fail(row, own, view, cause)
            return True
        return False

    def _go_on(self, row: int, own: Progress, view: View) -> None:
        own.plan, own.expected = own.plan[1:], None
        self._has_news.add(row)
        self._begun.add(row)
        if own.plan:
            self._begin(row, own, view)

    def _fail(self, row: int, own: Progress, view: View, cause: str = "") -> None:
        if self._chooses:
            self._setbacks.failures.append((row, own.plan[0], self._lost(view, own.plan[0]), cause))
        own.give_up()
        self._has_news.add(row)
        self._begun.add(row)
        self._failures[row] += 1

    def _numbers_of(self, universe: Universe, step: Atom) -> tuple[bytes, bytes]:
        numbers = [universe.operators[step[0]], *[universe.order.get(name, -1) for name in step[1:]]] if step else []
        return sealed(step), np.array((numbers + [-1] * self._width)[: self._width], float).tobytes()


def _request(view: View, goal: str | None) -> tuple[bytes, bytes, bytes]:
    """With the digests of its aim, and of all of it."""
    objects, told_goal, domain, values = view.setting
    aim = digest((goal or told_goal, domain))
    return sealed(((objects, goal or told_goal, domain, values), view.in_order)), aim, view.digest + aim
