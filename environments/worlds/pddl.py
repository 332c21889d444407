"""Any PDDL problems as a world."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from icarus.environments.protocol import Environment, Outcome, Scene
from icarus.environments.spaces import ActionSpace
from icarus.environments.worlds.options import LARGE, require_shares, require_wholes
from icarus.knowledge.agent import Agent
from icarus.knowledge.inference import Facts, Situation, Universe
from icarus.knowledge.logic import Problem, as_text
from icarus.knowledge.pddl.domains import read_domain
from icarus.knowledge.pddl.problems import problem_files, read_problem
from icarus.knowledge.pddl.syntax import text_of
from icarus.knowledge.planning import step_names
from icarus.knowledge.planning_options import is_text
from icarus.runtime.errors import UsageError, did_you_mean
from icarus.runtime.module import Array, Rows, restore_arrays
from icarus.runtime.paths import user_path
from icarus.runtime.randomness import draws

_OPTIONS = ("failure", "length")


class PddlWorld(Environment):
    """World w plays problem w + e in its episode e, and starts again after the last.

    Observation: no sensors; a scene with the problem's objects, facts and goal.
    Actions: the number of an operator, or -1 to wait; then those of its arguments among the objects.
    Reward: -1 for each step.
    Measures: `illegal`, 1 if the action did not apply; it then does nothing.
    Episodes: terminated when the goal holds; truncated after `length` steps.
    Options: `failure`, the chance that an action does nothing; `length`.
    """

    observation_size = 0
    measures = ("illegal",)

    def __init__(
        self, worlds: range, seed: int, problems: list[Problem], failure: float = 0.0, length: int = 1_000
    ) -> None:
        require_shares(failure=failure)
        require_wholes(length=(length, 1, LARGE))
        self._worlds, self._seed, self._failure, self._length = np.array(worlds), seed, failure, length
        self._universes, self._operators = list(map(Universe, problems)), list(problems[0].domain.operators.values())
        self._goals, self._objects = (
            [as_text(each.goal) for each in problems],
            [list(each.objects) for each in problems],
        )
        arity, objects = len(step_names(problems[0])) - 1, max(map(len, self._objects))
        self.actions = ActionSpace.box([-1] * (1 + arity), [len(self._operators) - 1] + [objects - 1] * arity, np.int64)
        self._counts = {name: np.zeros(len(worlds), np.int64) for name in ("episodes", "age", "steps")}
        self._facts = [Facts()] * len(worlds)
        self._outcome, self._scene = lru_cache(1 << 12)(self._outcome_of), lru_cache(1 << 12)(self._scene_of)

    def reset(self, worlds: Array) -> None:
        self._counts["episodes"] += worlds
        self._counts["age"] *= ~worlds
        for row, problem in zip(np.flatnonzero(worlds).tolist(), self._problems()[worlds].tolist(), strict=True):
            self._facts[row] = self._universes[problem].start

    def observe(self) -> Array:
        return np.zeros((len(self._worlds), 0))

    def scenes(self) -> Sequence[Scene]:
        return list(map(self._scene, self._problems().tolist(), self._facts, strict=False))

    def step(self, actions: Array, active: Array) -> Outcome:
        fails = draws(self._seed, self._worlds, self._counts["steps"], 1)[:, 0] < self._failure
        solved, illegal, problems = np.zeros_like(active), np.zeros((len(active), 1)), self._problems().tolist()
        carried_out = np.where(fails[:, None], -1, actions).astype(int).tolist()
        for row in np.flatnonzero(active).tolist():
            self._facts[row], solved[row], illegal[row] = self._outcome(
                problems[row], self._facts[row], *carried_out[row]
            )
        self._counts["steps"] += active
        self._counts["age"] += active
        return Outcome(np.full(len(active), -1.0), solved, ~solved & (self._counts["age"] >= self._length), illegal)

    def save(self) -> Rows:
        return {**self._counts, "facts": list(map(sorted, self._facts))}

    def restore(self, saved: Rows) -> None:
        restore_arrays(self._counts, saved)
        self._facts = list(map(frozenset, saved["facts"]))

    def _problems(self) -> Array:
        return np.asarray((self._worlds + self._counts["episodes"] - 1) % len(self._universes))

    def _scene_of(self, number: int, facts: Facts) -> Scene:
        universe = self._universes[number]
        problem = universe.problem
        return Scene(universe.static.facts | facts, problem.objects, self._goals[number], None, problem.values)

    def _outcome_of(self, problem: int, facts: Facts, operator: int, *arguments: int) -> tuple[Facts, bool, bool]:
        universe, objects = self._universes[problem], self._objects[problem]
        situation, is_legal = Situation(universe, facts), True
        if operator >= 0:
            name, arguments = self._operators[operator].name, arguments[: len(self._operators[operator].parameters)]
            is_legal = all(0 <= each < len(objects) for each in arguments)
            if is_legal := is_legal and situation.allows(step := (name, *map(objects.__getitem__, arguments))):
                situation = Situation(universe, situation.after(step))
        return situation.facts, situation.holds(universe.problem.goal, {}), not is_legal


def maker(agent: Agent) -> Callable[[range, int], Environment]:
    file, section, folder = agent.file, agent.sections.environment, agent.file.folder or Path()
    for name in section.options.keys() - _OPTIONS:
        raise file.mistake(("environment", "options"), f"there is no option {name!r}{did_you_mean(name, _OPTIONS)}")
    with file.at("environment", "domain"):
        domain = read_domain(text_of(str(section.domain), "the domain", folder))
        if domain.tasks:
            raise UsageError("is hierarchical; give the world in PDDL, and the methods and tasks under [planning]")
    problems, own = [], None if is_text(section.domain) else folder / user_path(str(section.domain))
    for index, source in enumerate(section.problems):
        with file.at("environment", "problems", index):
            sources = [source] if is_text(source) else problem_files(str(folder / user_path(source)), own)
            problems += [read_problem(text_of(each, "the problem"), domain) for each in sources]
    return partial(PddlWorld, problems=problems, **section.options)
