"""A planning module that works, but does not deliberate."""

from functools import lru_cache

import numpy as np

from icarus.actors.messages import Plans, Requests
from icarus.environments.binding import Binding
from icarus.environments.problems import Problems
from icarus.knowledge.inference import Situation, Universe
from icarus.knowledge.logic import Atom, conjuncts
from icarus.runtime.module import Cohort, Module
from icarus.runtime.randomness import draws
from icarus.runtime.wire import unsealed

_STREAM = 1 << 59


class Impulses(Module):
    """In place of planning: one step, at random among those after which most of the goal holds."""

    def __init__(self, cohort: Cohort, binding: Binding) -> None:
        super().__init__(cohort, binding)
        self._problems, self._tick = Problems(binding.agent), cohort.start
        self._best_steps = lru_cache(1 << 14)(self._best_steps_for)

    def think(self, requests: Requests) -> Plans:
        asked = {row: self._best_steps(request) for row, request in dict(requests.sealed).items() if request}
        streams, self._tick = _STREAM + self.cohort.agents.start + np.array(list(asked)), self._tick + 1
        chances = draws(self.cohort.seed, streams, np.full(len(asked), self._tick), 1)[:, 0].tolist()
        pairs = zip(asked.items(), chances, strict=True)
        return Plans([(row, steps[int(chance * len(steps)) :][:1]) for (row, steps), chance in pairs])

    def _best_steps_for(self, request: bytes) -> tuple[Atom, ...]:
        setting, facts = unsealed(request)
        universe = Universe(problem := self._problems.with_goal(self._problems.assemble(setting, facts), setting))
        now, worth = Situation(universe, universe.start), {}
        for operator in problem.domain.operators.values():
            for binding in now.solutions(operator.parameters, operator.precondition, {}):
                step = operator.name, *[binding[name] for name, _ in operator.parameters]
                then = Situation(universe, now.after(step))
                worth[step] = sum(then.holds(part, {}) for part in conjuncts(problem.goal))
        return tuple(step for step in worth if worth[step] == max(worth.values()))
