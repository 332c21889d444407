"""Has each source of goals post what it calls for."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from icarus.actors.goals.drives import Drive, keep_up
from icarus.actors.goals.generators import proposals
from icarus.actors.goals.goal_queue import GoalQueue
from icarus.actors.goals.matching import Match, Matching
from icarus.actors.memory.tf_tree import TFTree
from icarus.actors.views import View, Views
from icarus.environments.problems import digest
from icarus.knowledge.agent import Agent
from icarus.knowledge.goals import STANDING
from icarus.knowledge.logic import as_text
from icarus.knowledge.schema import DriveSection, GeneratorSection, GivenSection


class Sources:
    """All but explanations and failed plans, which answer to what happens rather than to what holds."""

    def __init__(self, agent: Agent, matching: Matching, views: Views, trees: Mapping[str, Any]) -> None:
        assert agent.motives
        self._matching, self._motives = matching, agent.motives
        self._trees, self.drives = {name: TFTree.load(dump) for name, dump in trees.items()}, dict[str, Drive]()
        self._proposals = views.memoized(self._proposals_of)
        self._calls_in = views.memoized(self._calls)
        self._times = sorted({section.at for section in agent.motives.section.given})
        self._posters: list[Callable[[int, View, GoalQueue], None]] = []
        for name, (section, *_) in agent.motives.sources.items():
            if name == STANDING:
                self._posters.append(self._post_standing)
            elif isinstance(section, GivenSection):
                self._posters.append(partial(self._post_given, section))
            elif isinstance(section, GeneratorSection):
                self._posters.append(partial(self._generate, section))
            elif isinstance(section, DriveSection):
                self.drives[name] = Drive(agent, name, matching, views.of)
                self._posters.append(self.drives[name].fire)

    def post(self, row: int, view: View, queue: GoalQueue, age: int, is_open: bool) -> float:
        """Generators are asked only if the agent `is_open` to new goals. Returns the steps until a given one is due."""
        self._age, self._is_open, self._standing = age, is_open, self._matching.standing_goal(view)
        for poster in self._posters:
            poster(row, view, queue)
        return next((time - age for time in self._times if time > age), math.inf) if self._times else math.inf

    def calls(self, row: int, view: View) -> bytes:
        """A digest of what the standing goal and the drives call for."""
        return self._calls_in(view, *[name for name, drive in self.drives.items() if drive.may_fire(row)])

    def _proposals_of(self, name: str, view: View) -> tuple[str, tuple[str, ...]]:
        return proposals(self._trees[name], view)

    def _calls(self, view: View, *drives: str) -> bytes:
        standing = self._matching.standing_goal(view)
        matches = [(name, [each[:2] for each in self._matching.matches(view, name)]) for name in drives]
        return digest((standing, standing and self._matching.holds(view, standing), matches))

    def _post_standing(self, row: int, view: View, queue: GoalQueue) -> None:
        text, section = self._standing, self._motives.section
        for goal in queue.of(STANDING):
            if goal.asked != text:
                queue.end(goal, "dropped", "it is no longer asked for")
        if text and section.priority > section.forget and not self._matching.holds(view, text):
            keep_up(queue, STANDING, [(Match(text, "", ()), section.priority, 1)], "it is asked for")

    def _post_given(self, section: GivenSection, row: int, view: View, queue: GoalQueue) -> None:
        if section.at != self._age:
            return
        name, priority, text = section.name, section.priority, as_text(self._motives.sources[section.name].goal)
        if not section.after and self._matching.holds(view, text):
            queue.refuse(name, text, priority, "achieved", "it holds when it is given")
        elif not queue.post(name, text, priority, "it is given"):
            is_orphan = section.parent and not queue.of(section.parent)
            queue.refuse(
                name, text, priority, "dropped", "its parent is not there" if is_orphan else "the queue is full"
            )

    def _generate(self, section: GeneratorSection, row: int, view: View, queue: GoalQueue) -> None:
        if not self._is_open or section.priority <= self._motives.section.forget or queue.of(section.name):
            return
        if section.name in self._trees:  # `check` has no memory to take it from
            scenario, goals = self._proposals(section.name, view)
            if text := next((text for text in goals if queue.takes(section.name, text)), None):
                queue.post(section.name, text, section.priority, f"its tree finds scenario {scenario}")
