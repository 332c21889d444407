"""A motor module that works, but does not watch what it does."""

from icarus.actors.motor.execution import Execution, Progress
from icarus.actors.motor.expectations import Expectation
from icarus.actors.motor.module import Motor
from icarus.actors.views import View
from icarus.environments.binding import Binding
from icarus.knowledge.inference import Facts
from icarus.runtime.module import Cohort


class Clockwork(Motor):
    """In place of the motor: gives each step of a plan `planning.patience` steps, and never checks what came of it."""

    def __init__(self, cohort: Cohort, binding: Binding) -> None:
        super().__init__(cohort, binding)
        self._execution = _Unwatched(binding.agent, cohort, plans_aside=False)


class _Unwatched(Execution):
    def _begin(self, row: int, own: Progress, view: View) -> None:
        own.expected, self._began[row] = Expectation(Facts(), Facts(), Facts()), self._tick
        self._begun.add(row)

    def _has_failed(self, row: int, own: Progress, view: View, expected: Expectation, cause: str) -> bool:
        if self._tick - self._began[row] >= self._patience:
            self._go_on(row, own, view)
        return False
