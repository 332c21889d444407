"""The environment module in real time: the only module that reads the clock."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from icarus.environments.clocks import Clock, Metronome
from icarus.environments.messages import Reads
from icarus.environments.module import joined
from icarus.runtime.module import Alarm, Array, Cohort, Module, Rows


class RealTime(Module):
    """It puts a clock around the lockstep module. A tick calls `begin`, that module's phases, and `timing`.

    While the agents are late, the world steps with their last actions, and they never see those steps' percepts.
    So a tick is one step of the agents, and one or more of the world.
    """

    def __init__(self, cohort: Cohort, make: Callable[[Cohort], Any], rate: float, steps: int | None) -> None:
        self._inner, self._rate, self._limit, self._cohort = make(cohort), rate, steps, cohort
        self._clock: Clock | None = None
        """It starts with the first actions."""
        self._held: list[Any] = []
        self._steps, self._is_in_tick = 0, False
        self._episodes: list[tuple[Any, ...]] = []
        self._timing: list[tuple[int, float, bool]] = []

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    @property
    def finished(self) -> bool:
        return bool(self._inner.finished) or (self._limit is not None and self._steps >= self._limit)

    def progress(self) -> float:
        return max(float(self._inner.progress()), self._steps / self._limit if self._limit else 0)

    def begin(self) -> None:
        self._catch_up()
        self._read_at, self._read_in, self._is_in_tick = time.monotonic(), self._steps, True

    def alarm(self) -> Alarm | None:
        return self._clock.alarm() if self._clock and self._is_in_tick and not self.finished else None

    def keep_time(self) -> None:
        self._catch_up()

    def act(self, *messages: Any) -> Any:
        latency, self._is_in_tick = time.monotonic() - self._read_at, False
        self._catch_up()
        if not self._clock:
            self._clock = self._inner.own_clock or Metronome(self._rate)
        self._step(messages, latency, is_met=self._steps == self._read_in)
        self._held = [Reads(np.zeros_like(each.mask)) if isinstance(each, Reads) else each for each in messages]
        by_role = ([each[role] for each in self._episodes if each[role]] for role in range(len(messages) // 2))
        episodes = [joined(tables) if tables else None for tables in by_role]
        self._episodes.clear()
        return tuple(episodes) if len(episodes) > 1 else episodes[0]

    def timing(self) -> dict[str, Array] | None:
        """A row for each step of the world in this tick."""
        if not self._timing:
            return None
        steps, latencies, met = map(np.array, zip(*self._timing, strict=True))
        self._timing.clear()
        return {
            "agent": np.full(len(steps), self._cohort.agents.start),
            "step": steps,
            "latency": latencies,
            "met": met,
        }

    def save(self) -> Rows:
        return {**self._inner.save(), "clock.steps": np.full(len(self._cohort.worlds), self._steps)}

    def restore(self, saved: Rows) -> None:
        self._inner.restore(saved)
        self._steps = int(saved["clock.steps"].max())

    def totals(self) -> Rows:
        return dict(self._inner.totals())

    def close(self) -> None:
        self._inner.close()

    def _catch_up(self) -> None:
        for _ in range(self._clock.overdue() if self._clock and not self.finished else 0):
            if self._clock and self._clock.overdue():
                self._step(self._held, np.nan, is_met=False)

    def _step(self, messages: Any, latency: float, *, is_met: bool) -> None:
        if self.finished or not self._clock:
            return
        with self._clock.stepping() as is_kept:
            episodes = self._inner.act(*messages)
        self._episodes.append(episodes if isinstance(episodes, tuple) else (episodes,))
        if not self._inner.failure:
            self._timing.append((self._steps, latency, is_met and is_kept))
            self._steps += 1
