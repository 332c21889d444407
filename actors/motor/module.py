"""The motor module: turns each agent's active state into an action, and takes it through its plan."""

import numpy as np

from icarus.actors.messages import Intentions, News, Plans, Requests, Setbacks, Situation, Steps
from icarus.actors.motor.actions import actions_of, look_up, tabulate
from icarus.actors.motor.execution import Execution
from icarus.environments.binding import Binding
from icarus.environments.messages import Actions
from icarus.knowledge.evaluation import Evaluator
from icarus.runtime import kernels
from icarus.runtime.errors import RunFailed
from icarus.runtime.module import Array, Cohort, Module, Rows, shaped


class Motor(Module):
    """A tick calls `act`; and before that `monitor` and `pick`, if the agent plans.

    If it also chooses its goals, `watch` and `intend` take the place of `monitor`, and `relay` follows `pick`.
    """

    def __init__(self, cohort: Cohort, binding: Binding) -> None:
        self.cohort, self.binding = cohort, binding
        count = len(cohort.agents)
        self._table, formulas = tabulate(binding.agent, binding.actions)
        self._evaluator = Evaluator(binding.agent.expressions, count, numbers=formulas) if formulas else None
        self._evaluated = self._evaluator.numbers if self._evaluator else np.zeros((0, 0))
        self._readings_shape = (count, binding.agent.expressions.column_count)
        self._actions = np.zeros((count, binding.actions.size))
        self._execution = binding.agent.planning and Execution(binding.agent, cohort.agents)
        kernels.load(look_up, self._table, np.zeros(0, np.int16), np.zeros(0, bool), self._evaluated, self._actions)

    def monitor(self, news: News) -> Requests:
        assert self._execution
        self._execution.watch(news)
        return self._execution.ask()

    def watch(self, news: News) -> Setbacks:
        assert self._execution
        self._execution.watch(news)
        return self._execution.setbacks()

    def intend(self, intentions: Intentions) -> Requests:
        assert self._execution
        self._execution.intend(intentions)
        return self._execution.ask()

    def relay(self) -> Setbacks:
        assert self._execution
        return self._execution.setbacks()

    def pick(self, plans: Plans) -> Steps:
        assert self._execution
        return self._execution.pick(plans)

    def act(self, situation: Situation) -> Actions:
        shape = self._readings_shape[:1]
        states = shaped(situation.state, shape, np.int16, "the situation's states")
        active = shaped(situation.active, shape, bool, "the situation's active flags")
        if self._evaluator:
            self._evaluator.evaluate(
                shaped(situation.readings, self._readings_shape, float, "the situation's readings")
            )
        if (row := look_up(self._table, states, active, self._evaluated, self._actions)) >= 0:
            raise RunFailed(f"sensing put agent {self.cohort.agents[row]} in state {states[row]}, which does not exist")
        if self._evaluator:
            self._refuse_outside(states, active)
        return Actions(self._actions)

    def save(self) -> Rows:
        return self._execution.save() if self._execution else {}

    def restore(self, saved: Rows) -> None:
        if self._execution:
            self._execution.restore(saved)

    def totals(self) -> Rows:
        return {"total.failed_steps": self._execution.failures} if self._execution else {}

    def _refuse_outside(self, states: Array, active: Array) -> None:
        agent, space = self.binding.agent, self.binding.actions
        if (row := space.first_outside(self._actions, active)) is not None:
            action = actions_of(agent)[states[row]]
            cause = f"for agent {self.cohort.agents[row]}, {space.refusal(self._actions[row])}"
            raise agent.file.mistake(action.place if action else ("motor",), cause)
