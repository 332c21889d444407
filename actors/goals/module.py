"""The goals module: notes anomalies, has goals posted, keeps each agent's queue, and commits to one goal."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from icarus.actors.goals.anomalies import Anomalies
from icarus.actors.goals.explanations import Explanations
from icarus.actors.goals.goal_queue import NO_GOAL, GoalQueue
from icarus.actors.goals.matching import Matching
from icarus.actors.goals.sources import Sources
from icarus.actors.memory import saved as saved_memory
from icarus.actors.messages import ENDINGS, Advice, Briefing, Change, Intentions, Setbacks, Surprises, Trace
from icarus.actors.sight import Sight, load_kernels
from icarus.actors.views import View, Views
from icarus.environments.binding import Binding
from icarus.knowledge.goals import REPAIR, SENT
from icarus.knowledge.logic import written
from icarus.knowledge.schema import MAX_PRIORITY
from icarus.runtime.module import Array, Cohort, Module, Rows, restore_arrays

_TALLIES = ("posted", "achieved", "interrupted", "dropped")
_TALLY_OF = dict.fromkeys(ENDINGS - {"closed"}, 3) | {event: place for place, event in enumerate(_TALLIES)}
_STALE = -2
"""In place of the number of the motor's goal: it is to drop its plan, whichever goal comes next."""


class Goals(Module):
    """A tick calls `note`, `choose`, `review` and `record`; and before the last, with a meta level, `trace` and `heed`.

    It thinks only about the agents for which something has changed or fallen due.
    """

    def __init__(self, cohort: Cohort, binding: Binding) -> None:
        self.cohort, self.binding = cohort, binding
        agent, count = binding.agent, len(cohort.agents)
        assert agent.motives and agent.planning
        self._section, self._tick, self._views = agent.motives.section, cohort.start, Views(agent, cohort.agents)
        self._matching = Matching(agent, self._views)
        self._sources = Sources(agent, self._matching, self._views, binding.trees)
        self._explanations = Explanations(agent, self._matching, self._views)
        self._changes: list[Change] = []
        self._queues = [GoalQueue(agent.motives, row, self._changes) for row in range(count)]
        self._intended = [NO_GOAL] * count
        """The number of the goal that the motor has."""
        self._arrays: dict[str, Array] = {"due": np.zeros(count), "began": np.zeros(count, np.int64)}
        self._tallies = self._arrays["tallies"] = np.zeros((count, len(_TALLIES)), np.int64)
        self._calls = [b""] * count
        self._sent: list[list[tuple[str, float]]] = [[] for _ in range(count)]
        """Goals from outside with their priorities, until the agent next thinks."""
        self._digests: list[bytes] = []
        """After a restart, of the views before it."""
        self._has_precedence = any(source.section.after for source in agent.motives.sources.values())
        self._looks = any(source.columns for source in agent.motives.sources.values())
        if self._looks:
            load_kernels()
        domain, section = agent.planning.base.domain, agent.sections.anomalies
        self._anomalies = section and Anomalies(section, domain, count)
        if self._anomalies:
            self._anomalies.prepare(self._views)
        if binding.memory and (stored := saved_memory.read(binding.memory).troubles.get(domain.name)):
            records = stored["records"]
            self._explanations.restore([records[each % len(records)] for each in cohort.agents])
            if self._anomalies and stored["anomalies"]:
                self._anomalies.start_from(stored["anomalies"], cohort.agents)

    def note(self, briefing: Briefing) -> dict[str, Any] | None:
        """Returns the rows of the anomalies that begin."""
        changed, views, agent = self._views.take(briefing), self._views.of, self.binding.agent
        self._active, self._first = briefing.active.copy(), set(np.flatnonzero(briefing.first).tolist())
        news = [row for row in changed if not self._digests or views[row].digest != self._digests[row]]
        self._woken, self._digests = set[int](), []
        sight = Sight(briefing.objects, self._active, agent.known_objects) if self._looks else None
        for drive in self._sources.drives.values():
            self._woken.update(drive.weigh(briefing, sight))
        self._woken.update([row for row in {*news, *self._woken} if self._gives_thought(row)])
        onsets = self._anomalies.note(briefing, changed) if self._anomalies else []
        if self._anomalies and self._explanations.heeds_anomalies:
            self._woken.update(np.flatnonzero(self._anomalies.is_acute).tolist())
        self._onsets = {row: predicates for row, _, predicates in onsets}
        if not self._anomalies or not (onsets or self._tick == 0):
            return None
        rows, distances, predicates = zip(*onsets, strict=True) if onsets else ((), (), ())
        kinds = self._anomalies.types[list(rows)]
        return self._stamped(rows) | {"type": kinds, "distance": np.array(distances, float), "predicates": predicates}

    def choose(self, setbacks: Setbacks) -> Intentions:
        self._take(setbacks)
        surprises, due = dict(setbacks.surprises), self._arrays["due"]
        rows = {*self._woken, *self._first, *self._onsets, *surprises, *np.flatnonzero(due <= self._tick).tolist()}
        active, began, intentions = self._active.tolist(), self._arrays["began"].tolist(), []
        kinds, acute = [-1] * len(active), [False] * len(active)
        if self._anomalies:
            kinds, acute = self._anomalies.types.tolist(), self._anomalies.is_acute.tolist()
        for row in sorted(row for row in rows if active[row]):
            queue = self._queues[row]
            queue.now = self._tick
            if row in self._first:
                queue.clear("the episode has ended")
                self._explanations.end_trials(row)
                self._intended[row], began[row], self._arrays["began"][row] = NO_GOAL, self._tick, self._tick
            due[row] = self._consider(row, queue, began[row], surprises.get(row, ()), kinds[row], acute[row])
            if (number := queue.current.number if queue.current else NO_GOAL) != self._intended[row]:
                self._intended[row] = number
                intentions.append((row, queue.current.text if queue.current else None))
        return Intentions(intentions)

    def review(self, verdicts: Setbacks) -> None:
        self._take(verdicts)
        self._waiting = dict.fromkeys(verdicts.waiting)
        for goal in filter(None, (self._queues[row].current for row in self._waiting)):
            goal.thought_for += 1

    def trace(self) -> Trace:
        queues = ((row, self._queues[row]) for row in self._waiting)
        stalled = [(row, queue.current.number) for row, queue in queues if queue.current and queue.has_choice]
        situations = [(each[0], self._views.of[each[0]].digest) for each in self._changes if each[4] == "interrupted"]
        return Trace(self._changes, stalled, situations)

    def heed(self, advice: Advice) -> None:
        for row, number, factor, weaker, reason in advice.responses:
            queue = self._wake(row)
            if not (goal := queue.numbered(number)):
                continue
            if not factor > 0:
                queue.end(goal, "abandoned", reason)
                continue
            goal.weight = min(max(goal.weight * factor, 1 / MAX_PRIORITY), MAX_PRIORITY)
            queue.is_unplanned |= row in self._waiting
            if weaker:
                goal.text, goal.stuck, goal.weakened, self._intended[row] = weaker, None, reason, _STALE
            queue.record(goal, "weakened" if weaker else "reprioritised", reason)

    def record(self) -> dict[str, Any] | None:
        """Returns the rows of this tick's changes."""
        rows, numbers, sources, goals, events, priorities, reasons = list(zip(*self._changes, strict=True)) or [()] * 7
        tallied = np.array([_TALLY_OF.get(event, -1) for event in events], int)
        np.add.at(self._tallies, (np.array(rows, int)[tallied >= 0], tallied[tallied >= 0]), 1)
        table = self._stamped(rows) | {"number": np.array(numbers, np.int64), "source": sources, "goal": goals}
        table |= {"event": events, "priority": np.array(priorities, float), "reason": reasons}
        self._changes.clear()
        self._tick += 1
        return table if rows or self._tick == 1 else None

    def hear(self, order: Mapping[str, Any]) -> None:
        agents = self.cohort.agents
        for agent in agents if order["agents"] is None else (each for each in order["agents"] if each in agents):
            self._sent[agent - agents.start].append((order["goal"], order["priority"]))
            self._arrays["due"][agent - agents.start] = self._tick

    def save(self) -> Rows:
        return {
            **self._arrays,
            **self._explanations.save(),
            **(self._anomalies.save() if self._anomalies else {}),
            **{f"drive.{name}": drive.levels for name, drive in self._sources.drives.items()},
            "queues": [queue.save() for queue in self._queues],
            "intended": self._intended,
            "calls": self._calls,
            "sent": self._sent,
            "digests": self._digests or [view.digest for view in self._views.of],
        }

    def restore(self, saved: Rows) -> None:
        restore_arrays(self._arrays, saved)
        self._explanations.restore(saved["records"], saved["trials"])
        if self._anomalies:
            self._anomalies.restore(saved)
        for name, drive in self._sources.drives.items():
            drive.levels = saved[f"drive.{name}"]
        for queue, own in zip(self._queues, saved["queues"], strict=True):
            queue.restore(own)
        self._intended, self._calls, self._digests = (list(saved[name]) for name in ("intended", "calls", "digests"))
        self._sent = list(saved["sent"])

    def totals(self) -> Rows:
        totals = {f"total.goals_{name}": column for name, column in zip(_TALLIES, self._tallies.T, strict=True)}
        return totals | ({"total.anomalies": self._anomalies.noted} if self._anomalies else {})

    def describe(self, row: int) -> dict[str, Any]:
        return self._queues[row].describe(self._tick)

    def _gives_thought(self, row: int) -> bool:
        """Most new views do not, since they are only a step of the plan."""
        view, queue, holds = self._views.of[row], self._queues[row], self._matching.holds
        before, self._calls[row] = self._calls[row], self._sources.calls(row, view)
        if queue.current is None or before != self._calls[row]:
            return True
        for goal in queue.goals.values():  # noqa: SIM110 (a generator would slow every step)
            if holds(view, goal.text) is not False:
                return True
        return False

    def _consider(self, row: int, queue: GoalQueue, began: int, surprises: Surprises, kind: int, acute: bool) -> float:
        """Returns the next step at which something falls due."""
        view, interrupts = self._views.of[row], self._section.interrupt
        while self._sent[row]:
            self._post_sent(queue, *self._sent[row].pop(0))
        self._end_goals(view, queue)
        if interrupts and row in self._onsets and queue.current:
            queue.set_aside(f"an anomaly of type {kind} shows in {self._onsets[row]}")
            self._intended[row] = _STALE
        is_open = queue.current is None or (interrupts and bool(surprises))
        next_verdict = self._explanations.respond(row, view, queue, surprises, kind, acute)
        next_given = self._tick + self._sources.post(row, view, queue, self._tick - began, is_open)
        while self._has_precedence and self._end_goals(view, queue):
            pass  # one whose turn has come may hold already
        queue.choose()
        return min(next_given, next_verdict, queue.due())

    def _end_goals(self, view: View, queue: GoalQueue) -> bool:
        """Says whether any has ended."""
        for goal in (goals := list(queue.goals.values())):
            if (holds := self._matching.holds(view, goal.text)) and not queue.must_wait(goal):
                queue.end(goal, "achieved", "it holds")
            elif holds is None:
                queue.end(goal, "impossible", "something that it names is gone")
            else:
                queue.end_if_due(goal)
        return len(queue.goals) < len(goals)

    def _take(self, setbacks: Setbacks) -> None:
        for row, step, preconditions, cause in setbacks.failures:
            if goal := (queue := self._wake(row)).current:
                queue.is_unplanned = True
                queue.record(goal, "failed", f"{cause}, so " * bool(cause) + f"the step {written(step)} has failed")
                if preconditions and self._section.repair and goal.source != REPAIR:
                    self._post_repair(queue, preconditions, written(step))
        for row, reason in setbacks.impasses:
            if goal := (queue := self._wake(row)).current:
                queue.is_unplanned, goal.stuck = True, f"there is no plan: {reason}"
                goal.text = self._matching.spelled_out(self._views.of[row], goal.text)
                queue.record(goal, "stuck", goal.stuck)

    def _post_sent(self, queue: GoalQueue, text: str, priority: float) -> None:
        if earlier := queue.goals.get((SENT, text)):
            queue.end(earlier, "dropped", "it is sent again")
        if not queue.post(SENT, text, priority, "it is sent"):
            queue.refuse(SENT, text, priority, "dropped", "the queue is full")

    def _post_repair(self, queue: GoalQueue, text: str, step: str) -> None:
        if queue.current and queue.takes(REPAIR, text):
            queue.post(REPAIR, text, queue.priority(queue.current), f"the step {step} needs it", queue.current)

    def _wake(self, row: int) -> GoalQueue:
        self._arrays["due"][row] = self._queues[row].now = self._tick
        return self._queues[row]

    def _stamped(self, rows: tuple[int, ...]) -> dict[str, Any]:
        return {"agent": np.array(rows, np.int64) + self.cohort.agents.start, "step": np.full(len(rows), self._tick)}
