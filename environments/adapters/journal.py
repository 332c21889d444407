"""What it takes to replay the current episode of worlds whose state cannot be saved."""

from typing import Any

import numpy as np

from icarus.runtime import kernels
from icarus.runtime.kernels import kernel
from icarus.runtime.module import Array, Rows
from icarus.runtime.randomness import mix_number


@kernel
def _witness(digests: Array, rows: Array, observations: Array, rewards: Array) -> None:
    for row in rows:
        running = mix_number(digests[row], rewards[row])
        for value in observations[row]:
            running = mix_number(running, value)
        digests[row] = running


class Journal:
    """For each world: its random state before the last reset, the actions since, and a hash of what they led to."""

    def __init__(self, worlds: int) -> None:
        self.random_states: list[Any] = [None] * worlds
        self.actions = [bytearray() for _ in range(worlds)]
        self.digests = np.zeros(worlds, np.uint64)
        kernels.load(_witness, self.digests, np.zeros(0, np.intp), np.zeros((0, 0)), np.zeros(0))

    def begin(self, row: int, random_state: object) -> None:
        self.random_states[row] = random_state
        self.actions[row].clear()
        self.digests[row] = 0

    def witness(self, rows: Array, observations: Array, rewards: Array) -> None:
        _witness(self.digests, rows, observations, rewards)

    def save(self) -> Rows:
        return {"random_states": self.random_states, "actions": self.actions, "digests": self.digests}
