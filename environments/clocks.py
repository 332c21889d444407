"""What says when the world's next step is due."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, Protocol

from icarus.runtime.module import Alarm

if TYPE_CHECKING:
    from icarus.environments.adapters.link import Link

_STEPS_TIMED = 8


class Clock(Protocol):
    def overdue(self) -> int:
        """How many steps should have been taken by now."""

    def alarm(self) -> Alarm: ...

    def stepping(self) -> AbstractContextManager[bool]:
        """Is entered when the world may be asked for its next step. Says whether the world itself keeps the rate."""


class Metronome:
    """It starts at the first step. A world that is slower than the rate could never catch up, so it owes no steps."""

    def __init__(self, rate: float) -> None:
        self._period, self._due = 1 / rate, time.monotonic()
        self._took, self._is_kept = deque[float](maxlen=_STEPS_TIMED), True

    def overdue(self) -> int:
        return self._is_kept * max(0, int((time.monotonic() - self._due) // self._period) + 1)

    def alarm(self) -> Alarm:
        return Alarm(seconds=max(0.0, self._due - time.monotonic())) if self._is_kept else Alarm()

    @contextmanager
    def stepping(self) -> Iterator[bool]:
        if (early := self._due - time.monotonic()) > 0:
            time.sleep(early)
        began = time.monotonic()
        yield self._is_kept
        self._took.append(time.monotonic() - began)
        self._is_kept = sum(self._took) < self._period * len(self._took)
        self._due = (self._due if self._is_kept else began) + self._period


class SimulatorClock:
    """Each state that the simulator sends is a step that it has taken."""

    def __init__(self, link: Link) -> None:
        self._link = link

    def overdue(self) -> int:
        return self._link.waiting(look=True)

    def alarm(self) -> Alarm:
        return Alarm(descriptor=self._link.connection.fileno())

    def stepping(self) -> AbstractContextManager[bool]:
        return nullcontext(True)
