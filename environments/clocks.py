"""What says when the world's next step is due."""

import time
from typing import TYPE_CHECKING, Protocol

from icarus.runtime.module import Alarm

if TYPE_CHECKING:
    from icarus.environments.adapters.link import Link


class Clock(Protocol):
    def overdue(self) -> int:
        """How many steps should have been taken by now."""

    def alarm(self) -> Alarm: ...

    def await_step(self) -> None:
        """Returns when the world may be asked for its next step, which it then counts as taken."""


class Metronome:
    """It starts at the first step."""

    def __init__(self, rate: float) -> None:
        self._period, self._due = 1 / rate, time.monotonic()

    def overdue(self) -> int:
        return max(0, int((time.monotonic() - self._due) // self._period) + 1)

    def alarm(self) -> Alarm:
        return Alarm(seconds=max(0.0, self._due - time.monotonic()))

    def await_step(self) -> None:
        if (early := self._due - time.monotonic()) > 0:
            time.sleep(early)
        self._due += self._period


class SimulatorClock:
    """Each state that the simulator sends is a step that it has taken."""

    def __init__(self, link: "Link") -> None:
        self._link = link

    def overdue(self) -> int:
        return self._link.waiting(look=True)

    def alarm(self) -> Alarm:
        return Alarm(descriptor=self._link.connection.fileno())

    def await_step(self) -> None:
        pass
