"""Drives (Langley and others, 1990, section 1.2): they match beliefs, and post goals with computed priorities."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from icarus.actors.goals.goal_queue import GoalQueue
from icarus.actors.goals.matching import Match, Matching
from icarus.actors.messages import Briefing
from icarus.actors.sight import Sight
from icarus.actors.views import View
from icarus.knowledge.agent import Agent
from icarus.knowledge.evaluation import Trial
from icarus.knowledge.schema import MAX_PRIORITY
from icarus.runtime.module import Array

Urge = tuple[Match, float, int]
"""With its priority, and that one's level."""
_LEVEL_SHIFT = 48
"""A float's first 16 bits tell priorities apart that differ by some 5%. A smaller change is not worth any thought."""


class Drive:
    """For a whole cohort."""

    def __init__(self, agent: Agent, name: str, matching: Matching, views: Sequence[View]) -> None:
        assert agent.motives
        self._agent, self._name, self._source = agent, name, agent.motives.sources[name]
        self._matches, self._views, self._least = matching.matches, views, agent.motives.section.forget
        when, priority = self._source.strength
        self._trial = Trial(agent.expressions, self._source.columns, tests=[when], numbers=[priority])
        self._blank = np.zeros((len(views), agent.expressions.column_count))
        self._is_constant = not agent.expressions.columns_of(when, priority)
        self._priorities: Any = None
        self.levels: Any = [[]] * len(views) if self._source.columns else np.zeros(len(views), np.int64)
        """By agent; and if the expressions have variables, then by match. It is 0 where the drive does not fire."""

    def weigh(self, briefing: Briefing, sight: Sight | None) -> list[int]:
        """Returns the agents for which its strength has changed."""
        if self._is_constant and self._priorities is not None:
            return []
        readings, before = self._blank if briefing.readings is None else briefing.readings, self.levels
        if sight and self._source.columns:
            with self._agent.file.at(*self._source.place):
                self._priorities, self.levels = self._weigh_each_match(readings, briefing.active, sight)
            return [row for row, (old, new) in enumerate(zip(before, self.levels, strict=True)) if old != new]
        self._priorities, self.levels = self._strengths([], readings, np.arange(len(readings)))
        return np.flatnonzero(before != self.levels).tolist()

    def may_fire(self, row: int) -> bool:
        return bool(self._source.columns or self.levels[row])

    def fire(self, row: int, view: View, queue: GoalQueue) -> None:
        priority, level, urges = self._priorities[row], self.levels[row], list[Urge]()
        if self._source.columns:
            urges = sorted(
                zip(self._matches(view, self._name), priority, level, strict=True), key=lambda each: -each[1]
            )
        elif level:
            urges = [(match, float(priority), int(level)) for match in self._matches(view, self._name)]
        keep_up(queue, self._name, urges, "the drive fires")

    def _strengths(self, values: list[Array], readings: Array, rows: Array) -> tuple[Array, Array]:
        (priorities,), (fires,) = self._trial.run(values, len(rows), readings, rows)
        fires &= ~np.isnan(values).any(axis=0)
        priorities = np.where(fires & (priorities > self._least), np.minimum(priorities, MAX_PRIORITY), 0)
        return priorities, priorities.view(np.int64) >> _LEVEL_SHIFT

    def _weigh_each_match(self, readings: Array, active: Array, sight: Sight) -> tuple[list[Any], list[Any]]:
        views = self._views
        matches = [self._matches(view, self._name) if is_on else () for view, is_on in zip(views, active, strict=True)]
        rows = [row for row, own in enumerate(matches) for _ in own]
        values, owners = [], np.array(rows, int)
        for column in self._source.columns:
            names = [match.objects[column.variable] for own in matches for match in own]
            if column.attribute is None:
                values.append(
                    np.array([views[row].universe.order[name] for row, name in zip(rows, names, strict=True)])
                )
            else:
                values.append(sight.of_names(column, sight.find(owners, texts := np.array(names, str)), texts))
        priorities, levels = (iter(each.tolist()) for each in self._strengths(values, readings, owners))
        return tuple([[next(each) for _ in own] for own in matches] for each in (priorities, levels))  # type: ignore[return-value]


def keep_up(queue: GoalQueue, source: str, urges: list[Urge], reason: str) -> None:
    """Goals follow their urges, of which the strongest come first. One that has none left begins to decay."""
    urged = set()
    for (text, condition, _), priority, level in urges:
        if not level or text in urged:
            continue
        urged.add(text)
        if goal := queue.goals.get((source, text)):
            if goal.level != level:
                goal.priority, goal.level, goal.fading_since = priority, level, None
                queue.record(goal, "reprioritised", reason)
        elif queue.takes(source, text):
            if not (goal := queue.post(source, text, priority, f"{reason} on {condition}" if condition else reason)):
                break
            goal.level = level
    for goal in queue.goals.values():
        if goal.source == source and goal.asked not in urged:
            goal.level = None
