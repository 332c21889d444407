"""One agent's goals: their priorities and precedence, which of them it pursues, and the reason for every change."""

import math
from dataclasses import astuple, dataclass
from typing import Any

from icarus.actors.messages import ENDINGS, Change
from icarus.knowledge.goals import Motives
from icarus.knowledge.schema import MAX_GOALS

NO_GOAL = -1
_RESTS = 10
"""A goal that came to nothing is not posted again for so many times as long as was wasted on it."""


@dataclass(slots=True)
class Goal:
    number: int
    source: str
    asked: str
    """As it was posted."""
    text: str
    """As it stands, perhaps weakened."""
    priority: float
    expires: float
    parent: int
    level: int | None = None
    """While its drive fires, the rough priority that this last gave it."""
    weight: float = 1.0
    """What the meta level has made of it."""
    fading_since: int | None = None
    pursued_for: int = 0
    thought_for: int = 0
    """Steps for which it has waited on the planner."""
    stuck: str | None = None
    """Why there is no plan."""
    posted: tuple[int, str] = (0, "")
    taken_up: tuple[int, str] = (0, "")
    """These two are when and why. It was last taken up in place of `displaced`, if that is not empty."""
    displaced: str = ""
    weakened: str = ""
    """Why, if it has been."""


class GoalQueue:
    def __init__(self, motives: Motives, row: int, changes: list[Change]) -> None:
        """It adds to `changes`. Set `now` before asking anything else of it."""
        self._motives, self._row, self._changes = motives, row, changes
        self.goals: dict[tuple[str, str], Goal] = {}
        """By source and text as asked, in the order of posting."""
        self.current: Goal | None = None
        self._barred: dict[tuple[str, str], int] = {}
        self._count = self._since = self.now = 0
        self._ended: tuple[int, str, str, str, str] | None = None
        """Of the last goal that left the queue: when, its text and source, the event and the reason."""
        self._set_aside: tuple[int, str] = (-1, "")
        self.has_choice = self.is_unplanned = False
        """Whether another goal could be pursued; and whether no plan is in progress, that it would interrupt."""

    def takes(self, source: str, text: str) -> bool:
        """Unless it has that goal already, or has lately given it up."""
        return (source, text) not in self.goals and self._barred.get((source, text), 0) <= self.now

    def must_wait(self, goal: Goal) -> bool:
        after = self._motives.sources[goal.source].section.after
        return bool(after) and any(each.source in after for each in self.goals.values())

    def of(self, source: str) -> list[Goal]:
        return [goal for goal in self.goals.values() if goal.source == source]

    def numbered(self, number: int) -> Goal | None:
        return next((goal for goal in self.goals.values() if goal.number == number), None)

    def priority(self, goal: Goal) -> float:
        if goal.fading_since is None:
            return goal.priority * goal.weight
        return float(goal.priority * goal.weight * 0.5 ** ((self.now - goal.fading_since) / self._half_life(goal)))

    def post(self, source: str, text: str, priority: float, reason: str, parent: Goal | None = None) -> Goal | None:
        """None if its parent is not there, or the queue is full of goals that are at least as urgent."""
        section = self._motives.sources[source].section
        if len(self.goals) >= MAX_GOALS:
            if self.priority(least := min(self.goals.values(), key=self.priority)) >= priority:
                return None
            self.end(least, "forgotten", "the queue is full")
        if section.parent:
            parents = self.of(section.parent)
            if not (parent := self.current if self.current in parents else next(iter(parents), None)):
                return None
        expires = self.now + (section.deadline or math.inf)
        goal = Goal(self._count, source, text, text, priority, expires, parent.number if parent else NO_GOAL)
        self.goals[source, text], self._count = goal, self._count + 1
        goal.posted = self.now, f"{reason}, for goal {parent.number}" if parent else reason
        self.record(goal, "posted", goal.posted[1])
        return goal

    def refuse(self, source: str, text: str, priority: float, event: str, reason: str) -> None:
        """Records a goal that ends as it comes."""
        self._changes.append((self._row, self._count, source, text, event, priority, reason))
        self._count += 1

    def end(self, goal: Goal, event: str, reason: str) -> None:
        assert event in ENDINGS
        if not self.goals.pop((goal.source, goal.asked), None):
            return  # it has gone with its parent
        self.record(goal, event, reason)
        self._ended = self.now, goal.text, goal.source, event, reason
        if goal is self.current:
            self._let_go(goal)
        if goal.text != goal.asked or event in ("expired", "impossible", "abandoned"):
            wasted = goal.pursued_for if event == "abandoned" and not goal.stuck else goal.thought_for
            self._barred = {key: until for key, until in self._barred.items() if until > self.now}
            self._barred[goal.source, goal.asked] = self.now + max(self._motives.section.retry, _RESTS * wasted)
        for child in [each for each in self.goals.values() if each.parent == goal.number]:
            self.end(child, "dropped", f"its parent, goal {goal.number}, is {event}")

    def clear(self, reason: str) -> None:
        for goal in reversed(list(self.goals.values())):
            self.end(goal, "closed", reason)
        self._barred.clear()

    def end_if_due(self, goal: Goal) -> None:
        if goal.stuck:
            self.end(goal, "impossible", goal.stuck)
        elif self.now >= goal.expires:
            self.end(goal, "expired", "its deadline has passed")
        elif goal.fading_since is not None and self.now >= self._forgotten_at(goal):
            self.end(goal, "forgotten", f"its priority has decayed below {self._motives.section.forget:g}")

    def set_aside(self, reason: str) -> None:
        if self.current:
            self.record(self.current, "interrupted", reason)
            self._set_aside = self.now, f"{self.current.text} from {self.current.source}"
            self._let_go(self.current)

    def choose(self) -> None:
        """A goal keeps its place until another is more urgent by the margin, and has the same edge on coming back."""
        section, current = self._motives.section, self.current
        urgencies, edge = self._urgencies(), 1 + section.margin
        ready = [goal for goal in self.goals.values() if goal.number in urgencies]
        self.has_choice, may_switch, self.is_unplanned = len(ready) > 1, section.interrupt or self.is_unplanned, False
        if current and may_switch and len(self.goals) > 1:
            best = max(ready, key=lambda goal: urgencies[goal.number])
            if current.number not in urgencies:
                self.set_aside(f"it must wait for goal {best.number}" if len(ready) == 1 else "it must wait for others")
            elif urgencies[best.number] > edge * urgencies[current.number]:
                self.set_aside(f"goal {best.number} is more urgent")
                ready = [best]
        if self.current is None and ready:
            self.current = best = max(ready, key=lambda goal: urgencies[goal.number] * edge ** (goal.pursued_for > 0))
            self._since, is_lent = self.now, urgencies[best.number] > self.priority(best)
            reason = "a more urgent goal waits for it" if is_lent else "it is the most urgent"
            best.taken_up, best.displaced = (self.now, reason), self._set_aside[1] * (self._set_aside[0] == self.now)
            self.record(best, "resumed" if best.pursued_for else "pursued", reason)
        for goal in self.goals.values():
            if goal is not self.current and goal.level is None and goal.number in urgencies:
                goal.fading_since = self.now if goal.fading_since is None else goal.fading_since
            elif goal.fading_since is not None:
                goal.priority, goal.fading_since = self.priority(goal) / goal.weight, None

    def due(self) -> float:
        """The next step at which time alone changes anything."""
        due = min((until for until in self._barred.values() if until > self.now), default=math.inf)
        for goal in self.goals.values():
            due = min(due, goal.expires if goal.fading_since is None else min(goal.expires, self._forgotten_at(goal)))
        return due

    def record(self, goal: Goal, event: str, reason: str) -> None:
        self._changes.append((self._row, goal.number, goal.source, goal.text, event, self.priority(goal), reason))

    def describe(self, tick: int) -> dict[str, Any]:
        then, self.now = self.now, tick
        goals = [
            {
                **{
                    name: getattr(goal, name)
                    for name in ("number", "source", "text", "posted", "taken_up", "displaced", "asked", "weakened")
                },
                "priority": self.priority(goal),
                "is_pursued": goal is self.current,
                "must_wait": self.must_wait(goal),
            }
            for goal in self.goals.values()
        ]
        self.now = then
        return {
            "goals": goals,
            "ended": self._ended,
            "barred": [[*key, until] for key, until in self._barred.items() if until > tick],
        }

    def save(self) -> Any:
        current = self.current.number if self.current else NO_GOAL
        rest = self._count, self._since, self.has_choice, self.is_unplanned, self._ended
        return list(map(astuple, self.goals.values())), current, list(self._barred.items()), *rest

    def restore(self, saved: Any) -> None:
        goals, current, barred, self._count, self._since, self.has_choice, self.is_unplanned, self._ended = saved
        self._barred = dict(barred)
        for goal in (Goal(*fields) for fields in goals):
            self.goals[goal.source, goal.asked] = goal
        self.current = self.numbered(current)

    def _let_go(self, goal: Goal) -> None:
        goal.pursued_for, self.current = goal.pursued_for + max(1, self.now - self._since), None

    def _urgencies(self) -> dict[int, float]:
        """Of the goals that wait for no other. Each is as urgent as any that waits for it."""
        sources, goals = self._motives.sources, list(self.goals.values())
        urgencies = {goal.number: self.priority(goal) for goal in goals}
        if all(goal.parent == NO_GOAL and not sources[goal.source].section.after for goal in goals):
            return urgencies
        by_source, lent, waiting = dict[str, list[Goal]](), dict[str, float](), {goal.parent for goal in goals}
        for goal in goals:
            by_source.setdefault(goal.source, []).append(goal)
        for name in (name for name in sources if name in by_source):
            for goal in by_source[name]:
                urgencies[goal.number] = max(urgencies[goal.number], lent.get(name, 0), urgencies.get(goal.parent, 0))
                for other in (other for other in sources[name].section.after if other in by_source):
                    lent[other] = max(lent.get(other, 0), urgencies[goal.number])
                    waiting.add(goal.number)
        return {number: urgency for number, urgency in urgencies.items() if number not in waiting}

    def _half_life(self, goal: Goal) -> float:
        return self._motives.sources[goal.source].section.half_life or self._motives.section.half_life

    def _forgotten_at(self, goal: Goal) -> float:
        assert goal.fading_since is not None
        share = goal.priority * goal.weight / self._motives.section.forget
        return goal.fading_since + self._half_life(goal) * math.log2(max(share, 1))
