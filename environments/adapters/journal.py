"""What it takes to replay the current episode of worlds whose state cannot be saved."""

from collections.abc import Callable
from typing import Any

import numpy as np

from icarus.runtime import kernels
from icarus.runtime.kernels import kernel
from icarus.runtime.module import Array, Rows
from icarus.runtime.randomness import mix_number


@kernel
def _witness(digests: Array, rows: Array, observations: Array, rewards: Array) -> None:
    for place, row in enumerate(rows):
        running = mix_number(digests[row], rewards[place])
        for value in observations[place]:
            running = mix_number(running, value)
        digests[row] = running


def episode_seed(seed: int, world: int, episode: int) -> int:
    """For an environment whose generator cannot be saved. Its first episode is seeded as Gymnasium's are."""
    return int(np.random.SeedSequence([seed, world, episode]).generate_state(1)[0] >> 1) if episode else seed + world


class Journal:
    """For each world: its random state before the last reset, the actions since, and a hash of what they led to."""

    def __init__(self, worlds: int, action_size: int) -> None:
        self.episodes, self._action_size = np.full(worlds, -1), action_size
        """The number of each one's current episode."""
        self.random_states: list[Any] = [None] * worlds
        self._actions = [bytearray() for _ in range(worlds)]
        self._digests = np.zeros(worlds, np.uint64)
        kernels.load(_witness, self._digests, np.zeros(0, np.intp), np.zeros((0, 0)), np.zeros(0))

    def begin(self, row: int, episode: int, random_state: object = None) -> None:
        self.episodes[row], self.random_states[row], self._digests[row] = episode, random_state, 0
        self._actions[row].clear()

    def enter(self, rows: list[int], actions: Array) -> None:
        """`actions` has floats for each of these."""
        logs = self._actions
        for row, entry in zip(rows, actions.view(f"V{8 * self._action_size}")[:, 0].tolist(), strict=True):
            logs[row] += entry

    def witness(self, rows: Array, observations: Array, rewards: Array) -> None:
        """The last two have an entry for each of `rows`."""
        _witness(self._digests, rows, observations, rewards)

    def save(self) -> Rows:
        return {
            "episodes": self.episodes,
            "random_states": self.random_states,
            "actions": self._actions,
            "digests": self._digests,
        }

    def replay(self, saved: Rows, step: Callable[[Array, Array], Array]) -> Array:
        """Once the saved episodes have been begun again. Flags the worlds in which things went otherwise.

        `step` takes actions and the worlds that are to take them, and flags those that are over.
        """
        histories = [np.frombuffer(log).reshape(-1, self._action_size) for log in saved["actions"]]
        lengths = np.array([len(history) for history in histories])
        actions, ended = np.zeros((len(histories), self._action_size)), np.zeros(len(histories), bool)
        for index in range(lengths.max()):
            active = (lengths > index) & ~ended
            for row in np.flatnonzero(active).tolist():
                actions[row] = histories[row][index]
            ended |= active & step(actions, active)
        return np.asarray(ended | (self._digests != saved["digests"]))
