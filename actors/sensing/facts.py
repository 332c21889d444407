"""The facts that an agent's readings give, by the rules in its file."""

from functools import lru_cache

import numpy as np

from icarus.actors.sensing.object_facts import ObjectFacts
from icarus.actors.sight import Sight
from icarus.environments.protocol import Objects
from icarus.knowledge.agent import Agent
from icarus.knowledge.evaluation import Evaluator
from icarus.knowledge.logic import Atom
from icarus.runtime.module import Array


class SensedFacts:
    """It saves nothing: after a restart, everything counts as new."""

    def __init__(self, agent: Agent, agents: range) -> None:
        assert agent.planning
        self._file, self._agents, self._rules = agent.file, agents, agent.planning.facts
        numbers, tests = (
            [number for rule in self._rules for number in rule.numbers],
            [rule.test for rule in self._rules],
        )
        self._evaluator = Evaluator(agent.expressions, len(agents), numbers=numbers, tests=tests)
        self._rule_of = np.arange(len(tests)).repeat([len(rule.numbers) for rule in self._rules] or 0)
        self._last = np.full((len(tests) + len(numbers), len(agents)), np.nan)
        self._agent, self._of_objects = agent, ObjectFacts(agent, len(agents)) if agent.planning.object_facts else None
        self._is_stale = np.ones(len(agents), bool)
        self._facts = lru_cache(1 << 14)(self._facts_of)

    def changes(self, readings: Array, active: Array, objects: Objects | None) -> list[tuple[int, tuple[Atom, ...]]]:
        if not (self._rules or self._of_objects):
            return []
        self._evaluator.evaluate(readings)
        tests = self._evaluator.tests
        numbers = np.floor(np.where(tests[self._rule_of] & active, self._evaluator.numbers, 0))
        if not np.isfinite(numbers).all():
            number, row = np.argwhere(~np.isfinite(numbers))[0]
            cause = f"for agent {self._agents[row]}, {numbers[number, row]} cannot be part of a name"
            raise self._file.mistake(("facts", int(self._rule_of[number]), "fact"), cause)
        now = np.concatenate([tests, numbers])
        self._is_stale |= (now != self._last).any(axis=0)
        if self._of_objects:
            self._is_stale |= self._of_objects.changed(readings, Sight(objects, active, self._agent.known_objects))
        rows = np.flatnonzero(self._is_stale & active)
        self._last[:, rows], self._is_stale[rows] = now[:, rows], False
        facts = [
            (row, self._facts(*values)) for row, values in zip(rows.tolist(), now[:, rows].T.tolist(), strict=True)
        ]
        return [(row, own + self._of_objects.of(row)) for row, own in facts] if self._of_objects else facts

    def _facts_of(self, *values: float) -> tuple[Atom, ...]:
        numbers = map(int, values[len(self._rules) :])
        facts = [rule.template.format(*[next(numbers) for _ in rule.numbers]) for rule in self._rules]
        return tuple(tuple(fact.split()) for fact, holds in zip(facts, values, strict=False) if holds)
