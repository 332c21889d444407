"""The knowledge-rich track: an explanation pattern links a violated expectation to a cause, and a goal against it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass
from typing import Any, NamedTuple, cast

from icarus.actors.goals.goal_queue import GoalQueue
from icarus.actors.goals.matching import Match, Matching
from icarus.actors.messages import Surprises
from icarus.actors.views import View, Views
from icarus.knowledge.agent import Agent
from icarus.knowledge.logic import Literal, unifier, written
from icarus.knowledge.schema import ExplanationSection

_WATCH, _ANY_TYPE, _STATISTICAL = 40, -2, ""
_MOST_RECORDS = 1_000


class Hypothesis(NamedTuple):
    source: str
    match: Match
    effect: str


@dataclass(slots=True)
class Trial:
    """Of one response."""

    kind: int
    """The type of the anomaly, or -1."""
    source: str
    goal: str
    until: float = math.inf
    """Once the goal is achieved: the response has worked if the trouble stays away until then."""


class Explanations:
    """Each agent tries one response at a time to each trouble: a predicate that surprises it, or any anomaly."""

    def __init__(self, agent: Agent, matching: Matching, views: Views) -> None:
        assert agent.motives
        sources = agent.motives.sources
        self._patterns = {each.name: sources[each.name] for each in agent.sections.explanations}
        self._matching, self._hypotheses = matching, views.memoized(self._hypotheses_for)
        self._watch = 2 * agent.sections.anomalies.window if agent.sections.anomalies else _WATCH
        self.heeds_anomalies = any(pattern.surprise is None for pattern in self._patterns.values())
        self._trials: list[dict[str, Trial]] = [{} for _ in views.of]
        self.records: list[dict[tuple[int, str, str], int]] = [{} for _ in views.of]
        """By type, pattern and goal: how often it has worked, less how often it has not."""

    def respond(self, row: int, view: View, queue: GoalQueue, surprises: Surprises, kind: int, is_acute: bool) -> float:
        """Returns the next step at which a verdict is due."""
        trials, is_acute = self._trials[row], is_acute and self.heeds_anomalies
        if not (self._patterns and (trials or surprises or is_acute)):
            return math.inf
        troubles = self._hypotheses(view, surprises, is_acute)
        for trouble, trial in list(trials.items()):
            if (worked := self._verdict(trial, view, queue, trouble, trouble in troubles)) is not None:
                self._note(self.records[row], trials.pop(trouble), worked)
        for trouble, hypotheses in troubles.items():
            if trouble not in trials and (new := self._try_the_best(self.records[row], queue, hypotheses, kind)):
                trials[trouble] = new
        return min((trial.until for trial in trials.values()), default=math.inf)

    def end_trials(self, row: int) -> None:
        self._trials[row].clear()

    def save(self) -> dict[str, list[Any]]:
        trials = [{trouble: astuple(trial) for trouble, trial in own.items()} for own in self._trials]
        return {"trials": trials, "records": [[(*key, score) for key, score in own.items()] for own in self.records]}

    def restore(self, records: Sequence[Any], trials: Sequence[Any] = ()) -> None:
        self.records = [{(kind, source, goal): score for kind, source, goal, score in own} for own in records]
        for own, saved in zip(self._trials, trials, strict=False):
            own.update({trouble: Trial(*fields) for trouble, fields in saved.items()})

    def _verdict(self, trial: Trial, view: View, queue: GoalQueue, trouble: str, is_back: bool) -> bool | None:
        if (trial.source, trial.goal) in queue.goals:
            return None
        if trial.until == math.inf:
            trial.until = queue.now + (self._section(trial.source).watch or self._watch)
            return None if self._matching.holds(view, trial.goal) else False
        # A window goes on showing an anomaly for a while after its cause is gone.
        return not is_back if queue.now >= trial.until or (is_back and trouble != _STATISTICAL) else None

    def _note(self, records: dict[tuple[int, str, str], int], trial: Trial, worked: bool) -> None:
        for key in _keys(trial.kind, trial.source, trial.goal):
            records[key] = records.pop(key, 0) + (1 if worked else -1)
        while len(records) > _MOST_RECORDS:
            del records[next(iter(records))]

    def _try_the_best(
        self, records: dict[tuple[int, str, str], int], queue: GoalQueue, hypotheses: list[Hypothesis], kind: int
    ) -> Trial | None:
        def standing(each: Hypothesis) -> list[int]:
            return [records.get(key, 0) for key in _keys(kind, each.source, each.match.goal)]

        for each in sorted(hypotheses, key=standing, reverse=True):
            source, (goal, cause, _), effect = each
            reason = f"{cause} explains {effect}" + ", and this has worked before" * (standing(each) > [0, 0, 0])
            if queue.takes(source, goal) and queue.post(source, goal, self._section(source).priority, reason):
                return Trial(kind, source, goal)
        return None

    def _hypotheses_for(self, view: View, surprises: Surprises, is_acute: bool) -> dict[str, list[Hypothesis]]:
        """By trouble. One that a pattern knows is there even if no cause holds."""
        troubles = dict[str, list[Hypothesis]]()
        for name, pattern in self._patterns.items():
            statistical = [(_STATISTICAL, (), "an anomaly")] * is_acute
            for trouble, given, effect in _unified(pattern.surprise, surprises) if pattern.surprise else statistical:
                matches = self._matching.matches(view, name, given)
                troubles.setdefault(trouble, []).extend(Hypothesis(name, match, effect) for match in matches)
        return troubles

    def _section(self, source: str) -> ExplanationSection:
        return cast(ExplanationSection, self._patterns[source].section)


def _keys(kind: int, source: str, goal: str) -> list[tuple[int, str, str]]:
    """In the order in which they count."""
    return [(kind, source, goal), (_ANY_TYPE, source, goal), (kind, source, "")]


def _unified(pattern: Literal, surprises: Surprises) -> Iterator[tuple[str, tuple[tuple[str, str], ...], str]]:
    for fact, holds in surprises:
        if holds == pattern.positive and (binding := unifier(pattern.atom, fact)) is not None:
            yield written(fact[:1], holds), tuple(binding.items()), written(fact, holds)
