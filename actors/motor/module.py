"""The motor module: turns each agent's active state into an action, and takes it through its plan."""

from typing import TYPE_CHECKING, Any

import numpy as np

from icarus.actors.messages import Feelings, Intentions, News, Plans, Requests, Setbacks, Situation, Steps
from icarus.actors.motor.actions import look_up, tabulate
from icarus.actors.motor.execution import Execution
from icarus.environments.binding import Binding
from icarus.environments.messages import Actions
from icarus.environments.spaces import first_outside, nearest_to_zero, refusal
from icarus.knowledge.evaluation import Evaluator
from icarus.runtime import kernels
from icarus.runtime.errors import RunFailed
from icarus.runtime.module import Array, Cohort, Module, Rows, shaped

if TYPE_CHECKING:
    from icarus.actors.motor.reaching import Reaching


class Motor(Module):
    """A tick calls `act`; and first `monitor`, `ask`, `receive` and `pick`, if the agent plans. An arm adds `feel`.

    If it also chooses its goals, `watch` and `intend` take the place of `monitor`, and `relay` follows `pick`.
    """

    def __init__(self, cohort: Cohort, binding: Binding) -> None:
        self.cohort, self.binding = cohort, binding
        count = len(cohort.agents)
        self._table, formulas = tabulate(binding.agent, binding.actions)
        self._evaluator = Evaluator(binding.agent.expressions, count, numbers=formulas) if formulas else None
        self._evaluated = self._evaluator.numbers if self._evaluator else np.zeros((0, 0))
        self._readings_shape = (count, binding.agent.expressions.column_count)
        self._actions = np.tile(nearest_to_zero(binding.actions), (count, 1))  # a world may get an inactive agent's too
        self._execution = binding.agent.planning and Execution(binding.agent, cohort, plans_aside=binding.plans_aside)
        self._reaching: Reaching | None = None
        if binding.agent.limb:
            from icarus.actors.motor import reaching  # it needs memory's kernels

            self._reaching = reaching.Reaching(binding, cohort.agents)
        states, flags, self._chosen = np.zeros(0, np.int16), np.zeros(0, bool), Actions(self._actions)
        self._look_up = kernels.unchecked(look_up, self._table, states, flags, self._evaluated, self._actions)

    def monitor(self, news: News) -> None:
        assert self._execution
        self._execution.watch(news, self._reaching.failures() if self._reaching else {})

    def watch(self, news: News) -> Setbacks:
        self.monitor(news)
        return self.relay()

    def intend(self, intentions: Intentions) -> None:
        assert self._execution
        self._execution.intend(intentions)

    def ask(self) -> Requests | None:
        assert self._execution
        return self._execution.ask()

    def relay(self) -> Setbacks:
        assert self._execution
        return self._execution.setbacks()

    def receive(self, plans: Plans) -> None:
        assert self._execution
        self._execution.receive(plans)

    def pick(self) -> Steps:
        assert self._execution
        return self._execution.pick()

    def feel(self) -> Feelings:
        assert self._reaching
        return Feelings(self._reaching.beliefs, self._reaching.unwatched())

    def act(self, situation: Situation) -> Actions:
        shape = self._readings_shape[:1]
        states = shaped(situation.state, shape, np.int16, "the situation's states")
        active = shaped(situation.active, shape, bool, "the situation's active flags")
        if self._evaluator or self._reaching:
            readings = shaped(situation.readings, self._readings_shape, float, "the situation's readings")
        if self._reaching:
            readings = self._with_the_arms_commands(situation, states, active, readings)
        if self._evaluator:
            self._evaluator.evaluate(readings)
        if (row := self._look_up(self._table, states, active, self._evaluated, self._actions)) >= 0:
            raise RunFailed(f"sensing put agent {self.cohort.agents[row]} in state {states[row]}, which does not exist")
        if self._evaluator:
            self._refuse_outside(states, active)
        return self._chosen

    def save(self) -> Rows:
        return {name: rows for part in self._parts() for name, rows in part.save().items()}

    def restore(self, saved: Rows) -> None:
        for part in self._parts():
            part.restore(saved)

    def totals(self) -> Rows:
        return {name: rows for part in self._parts() for name, rows in part.totals().items()}

    def describe(self, row: int) -> dict[str, Any]:
        return {"action": self._actions[row].tolist(), **(self._execution.describe(row) if self._execution else {})}

    def _parts(self) -> list[Execution | Reaching]:
        return [part for part in (self._execution, self._reaching) if part]

    def _with_the_arms_commands(self, situation: Situation, states: Array, active: Array, readings: Array) -> Array:
        assert self._reaching and self.binding.agent.limb
        first, afresh = (shaped(each, active.shape, bool, "the situation's beginnings") for each in situation[3:])
        self._reaching.move(states, active, first, afresh, readings)
        (readings := readings.copy())[:, self.binding.agent.limb.columns] = self._reaching.beliefs
        return readings

    def _refuse_outside(self, states: Array, active: Array) -> None:
        agent, space = self.binding.agent, self.binding.actions
        if (row := first_outside(space, self._actions, active)) is not None:
            action = agent.actions[states[row]]
            cause = f"for agent {self.cohort.agents[row]}, {refusal(space, self._actions[row])}"
            raise agent.file.mistake(action.place if action else ("motor",), cause)
