"""The facts that an agent's readings give, by the rules in its file."""

from functools import lru_cache

import numpy as np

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
        self._facts = lru_cache(1 << 14)(self._facts_of)

    def changes(self, readings: Array, active: Array) -> list[tuple[int, tuple[Atom, ...]]]:
        if not self._rules:
            return []
        self._evaluator.evaluate(readings)
        tests = self._evaluator.tests
        numbers = np.floor(np.where(tests[self._rule_of] & active, self._evaluator.numbers, 0))
        if not np.isfinite(numbers).all():
            number, row = np.argwhere(~np.isfinite(numbers))[0]
            cause = f"for agent {self._agents[row]}, {numbers[number, row]} cannot be part of a name"
            raise self._file.mistake(("facts", int(self._rule_of[number]), "fact"), cause)
        now = np.concatenate([tests, numbers])
        rows = np.flatnonzero((now != self._last).any(axis=0) & active)
        self._last[:, rows] = now[:, rows]
        return [(row, self._facts(*values)) for row, values in zip(rows.tolist(), now[:, rows].T.tolist(), strict=True)]

    def _facts_of(self, *values: float) -> tuple[Atom, ...]:
        numbers = map(int, values[len(self._rules) :])
        facts = [rule.template.format(*[next(numbers) for _ in rule.numbers]) for rule in self._rules]
        return tuple(tuple(fact.split()) for fact, holds in zip(facts, values, strict=False) if holds)
