"""The policy `predictive`: the agent acts on predictions, and reads when it is too unsure of them."""

import numpy as np

from icarus.actors.messages import NO_STATE
from icarus.actors.sensing.forecast import forecast
from icarus.actors.sensing.foresight import new_foresight
from icarus.actors.sensing.information import Probes, Verdicts, request_the_best, request_what_is_due
from icarus.actors.sensing.surprise import take_in
from icarus.actors.sensing.tracking import Tracking
from icarus.knowledge.agent import Agent
from icarus.knowledge.evaluation import Evaluator
from icarus.runtime import kernels
from icarus.runtime.module import Array


class Prediction:
    """A step calls `choose`, `take` and `note_actions`."""

    def __init__(self, agent: Agent, tracking: Tracking, standing: Array) -> None:
        count, sensors, self._tracking = len(tracking.state), len(agent.sensors), tracking
        self._foresight = new_foresight(agent, count, standing)
        nothing = (agent.expressions.parse(float("nan")),) * len(agent.states[0].action.parts)
        actions = [action.parts if action else nothing for action in agent.actions]
        numbers, parts = np.unique(actions, return_inverse=True)
        self._parts, matches = parts.reshape(len(actions), -1), [state.match for state in agent.states]
        self._trial = Evaluator(agent.expressions, 256, numbers=numbers.tolist(), tests=matches)
        self._actions = Evaluator(agent.expressions, count, numbers=numbers.tolist()) if agent.acts_by_formula else None
        most = count * (1 + 2 * sensors)
        self._probes = Probes(np.zeros((most, agent.expressions.column_count)), *np.zeros((2, most), np.int64))
        self._states = np.zeros(count, np.int16)
        flags, table, mask = np.zeros(0, bool), np.zeros((0, 0)), np.zeros((0, 0), bool)
        verdicts = Verdicts(mask, table, self._parts, tracking.successors.prior)
        self._forecast = kernels.unchecked(forecast, self._foresight, self._states, flags, flags, table)
        self._request_what_is_due = kernels.unchecked(
            request_what_is_due, self._foresight, self._states, table, mask, self._probes
        )
        self._request_the_best = kernels.unchecked(
            request_the_best, self._foresight, tracking.table, self._states, self._probes, verdicts, mask
        )
        self._take_in = kernels.unchecked(take_in, self._foresight, self._states, flags, mask, table)

    def choose(self, active: Array, first: Array, held: Array, with_beliefs: Array | None, request: Array) -> None:
        """Puts predictions in `held`. `request` is clear, and `first` flags the agents that begin an episode."""
        self._states[:] = self._tracking.state
        self._forecast(self._foresight, self._states, active, first, held)
        if self._foresight.standing.any():
            request[:] = active[:, None] & self._foresight.standing
        if count := self._request_what_is_due(self._foresight, self._states, held, request, self._probes):
            if with_beliefs is not None:
                beliefs = slice(held.shape[1], None)
                self._probes.readings[:count, beliefs] = with_beliefs[self._probes.owner[:count], beliefs]
            self._trial.evaluate(self._probes.readings[:count])
            verdicts = Verdicts(self._trial.tests, self._trial.numbers, self._parts, self._tracking.successors.prior)
            self._request_the_best(self._foresight, self._tracking.table, self._states, self._probes, verdicts, request)

    def take(self, active: Array, reads: Array, held: Array) -> None:
        self._take_in(self._foresight, self._states, active, reads, held)

    def carry_on(self, active: Array, reads: Array) -> int:
        """Agents whose predictions match no state keep to their last, and read in the next step. Returns how many."""
        foresight, states = self._foresight, self._tracking.state
        rows = np.flatnonzero(active & (states == NO_STATE) & (reads.sum(axis=1) < foresight.budget))
        states[rows], foresight.vigil.study[rows] = self._states[rows], foresight.sweep
        self._tracking.unmatched[rows] -= 1
        return len(rows)

    def note_actions(self, readings: Array) -> None:
        if self._actions:
            self._actions.evaluate(readings)
            taken = self._actions.numbers[self._parts[self._tracking.state], np.arange(len(readings))[:, None]]
            self._foresight.belief.causes[:, -taken.shape[1] :] = taken

    def deviations(self, row: int) -> list[float]:
        return list(np.sqrt(self._foresight.belief.covariance[row].diagonal()).tolist())

    def learned(self) -> dict[str, Array]:
        return {**self._foresight.dynamics._asdict(), **self._foresight.habits._asdict()}

    def arrays(self) -> dict[str, Array]:
        return {**self.learned(), **self._foresight.belief._asdict(), **self._foresight.vigil._asdict()}
