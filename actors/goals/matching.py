"""Holds goals and their sources against what an agent believes."""

from itertools import islice
from typing import NamedTuple

from icarus.actors.sight import MAX_INSTANTIATIONS
from icarus.actors.views import View, Views
from icarus.knowledge.agent import Agent
from icarus.knowledge.inference import Universe
from icarus.knowledge.logic import TRUE, Formula, Quantified, as_text, conjunction, conjuncts, substituted
from icarus.knowledge.schema import MAX_GOALS
from icarus.runtime.errors import UsageError, did_you_mean


class Match(NamedTuple):
    goal: str
    condition: str
    """What holds, that calls for the goal. It may be empty."""
    objects: tuple[str, ...]


class Matching:
    def __init__(self, agent: Agent, views: Views) -> None:
        assert agent.motives
        self._file, self._sources, self._problems = agent.file, agent.motives.sources, views.problems
        self.holds, self.matches = views.memoized(self._holds), views.memoized(self._matches)
        self.standing_goal, self._instance = views.memoized(self._standing_goal), views.memoized(self._instance_of)
        self._formula, self._check_names = views.memoized(self._formula_of), views.memoized(self._check_names_in)

    def spelled_out(self, view: View, goal: str) -> str:
        """With a part for each instance of a `forall`, if those are not too many, so that some can be left out."""
        if "(forall " not in goal or not (formula := self._formula(view.universe, goal)):
            return goal
        parts: list[Formula] = []
        for part in conjuncts(formula):
            if isinstance(part, Quantified) and part.universal:
                bindings = islice(view.situation.solutions(part.variables, TRUE, {}), MAX_GOALS + 1)
                parts += [substituted(part.body, binding) for binding in bindings]
            else:
                parts.append(part)
        return as_text(conjunction(parts)) if len(parts) <= MAX_GOALS else goal

    def _holds(self, view: View, goal: str) -> bool | None:
        """None if it names what is no longer there."""
        formula = self._formula(view.universe, goal)
        return None if formula is None else view.situation.holds(formula, {})

    def _matches(self, view: View, name: str, given: tuple[tuple[str, str], ...] = ()) -> tuple[Match, ...]:
        """Each way in which the source's condition holds and its goal does not."""
        source = self._sources[name]
        bindings = view.situation.solutions(source.variables, source.condition, dict(given))
        variables = [variable for variable, _ in source.variables]
        found = [
            self._instance(name, *map(each.__getitem__, variables)) for each in islice(bindings, MAX_INSTANTIATIONS + 1)
        ]
        if len(found) > MAX_INSTANTIATIONS:
            raise self._file.mistake(source.place, f"matches in over {MAX_INSTANTIATIONS:,} ways")
        holds = {
            text: view.situation.holds(goal, {}) for text, goal in {each.goal: goal for each, goal in found}.items()
        }
        return tuple([match for match, _ in found if not holds[match.goal]])

    def _instance_of(self, name: str, *objects: str) -> tuple[Match, Formula]:
        """With its goal."""
        source = self._sources[name]
        binding = {variable: each for (variable, _), each in zip(source.variables, objects, strict=True)}
        goal, condition = substituted(source.goal, binding), as_text(substituted(source.condition, binding))
        return Match(as_text(goal), "" if source.condition == TRUE else condition, objects), goal

    def _standing_goal(self, view: View) -> str | None:
        """Every view is asked this first, so it is also where the sources' names are checked."""
        self._check_names(view.universe)
        return self._problems.standing_goal(view.universe.problem, view.setting)

    def _check_names_in(self, universe: Universe) -> None:
        for source in self._sources.values():
            for name in (name for name in source.named if name not in universe.order):
                hint = did_you_mean(name, universe.order)
                raise self._file.mistake(source.place, f"the agent knows no object {name!r}{hint}")

    def _formula_of(self, universe: Universe, goal: str) -> Formula | None:
        try:
            return self._problems.goal(universe.problem, goal, "")
        except UsageError:
            return None
