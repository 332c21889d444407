"""The facts that an agent holds of the objects in sight, by the rules in its file."""

import numpy as np

from icarus.actors.sight import Sight
from icarus.knowledge.agent import Agent
from icarus.knowledge.evaluation import Trial
from icarus.knowledge.logic import Atom
from icarus.runtime.module import Array


class ObjectFacts:
    def __init__(self, agent: Agent, agents: int) -> None:
        assert agent.planning
        self._file, self._rules = agent.file, agent.planning.object_facts
        self._trials = [Trial(agent.expressions, rule.columns, tests=[rule.test]) for rule in self._rules]
        self._names = [np.zeros((agents, 0), str)] * len(self._rules)
        """For each rule and agent, those of the objects of which it holds, and then nothing."""

    def changed(self, readings: Array, sight: Sight) -> Array:
        """Flags the agents for which they may have changed."""
        flags = np.zeros(len(readings), bool)
        for number, (rule, trial) in enumerate(zip(self._rules, self._trials, strict=True)):
            with self._file.at("facts", rule.place):
                values, names = [sight.of_places(column) for column in rule.columns], sight.names()
            holds = np.flatnonzero(trial.run(values, len(names), readings, sight.owners)[1][0] & (names != ""))
            owners, before = sight.owners[holds], self._names[number]
            places = np.arange(len(holds)) - np.searchsorted(owners, owners)
            now = self._names[number] = np.zeros(
                (len(flags), max(before.shape[1], places.max(initial=0) + 1)), names.dtype
            )
            now[owners, places] = names[holds]
            flags |= (now[:, : before.shape[1]] != before).any(axis=1) | (now[:, before.shape[1] :] != "").any(axis=1)
        return flags

    def of(self, row: int) -> tuple[Atom, ...]:
        return tuple(
            tuple([name.lower() if word is None else word for word in rule.words])
            for rule, names in zip(self._rules, self._names, strict=True)
            for name in filter(None, names[row].tolist())
        )
