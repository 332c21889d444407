"""A Gymnasium vector environment, in any of its autoreset modes, as a batch of worlds."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, NoReturn

import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import iterate

from icarus.environments.adapters.attached import Perceived
from icarus.environments.adapters.journal import episode_seed
from icarus.environments.adapters.native_actions import NativeActions
from icarus.environments.adapters.perception import Perception, Senses
from icarus.environments.protocol import Outcome
from icarus.runtime.errors import UsageError
from icarus.runtime.module import Array, Rows


class VectorWorlds(Perceived):
    """All its worlds step together and reset themselves, so one whose agent has stopped goes on unseen."""

    is_live = steps_regardless = True

    def __init__(self, worlds: range, seed: int, make: Callable[[int], Any], senses: Senses) -> None:
        self._seed, self._first_world, self._env = seed, worlds.start, make(len(worlds))
        with ExitStack() as stack:
            stack.callback(self._env.close)
            if self._env.num_envs != len(worlds):
                raise UsageError(f"a vector environment that is asked for {len(worlds)} must have that `num_envs`")
            self._mode = AutoresetMode(self._env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
            self._native = NativeActions(self._env.single_action_space)
            self._perceive_by(Perception(senses, self._env.single_observation_space, len(worlds), _refuse_method))
            stack.pop_all()
        self.actions, self._rows = self._native.flat, np.arange(len(worlds))
        self._present, self._starts = np.ones(len(worlds), bool), 0
        self._is_due = True

    def reset(self, worlds: Array) -> None:
        if self._is_due:
            self._take(*self._env.reset(seed=episode_seed(self._seed, self._first_world, self._starts)))
            self._is_due, self._starts = False, self._starts + 1

    def present(self) -> Array | None:
        """In the mode NEXT_STEP, a world spends the step after an episode on its reset."""
        return self._present if self._mode == AutoresetMode.NEXT_STEP else None

    def step(self, actions: Array, active: Array) -> Outcome:
        observations, rewards, terminated, truncated, infos = self._env.step(self._native.batch(actions))
        outcome = Outcome(np.array(rewards, float), np.array(terminated, bool), np.array(truncated, bool))
        ended = outcome.terminated | outcome.truncated
        self._present = ~ended
        if self._mode == AutoresetMode.DISABLED and ended.any():
            self._take(observations, infos, np.flatnonzero(~ended))
            observations, infos = self._env.reset(options={"reset_mask": ended.copy()})
            self._take(observations, infos, np.flatnonzero(ended))
        else:
            self._take(observations, infos)
        return outcome

    def save(self) -> Rows:
        return {"starts": np.full(len(self._rows), self._starts)}

    def restore(self, saved: Rows) -> Array:
        """With another seed, so that the episodes are not those of the start again."""
        self._is_due, self._starts = True, int(saved["starts"].max())
        self.reset(lost := np.ones(len(self._rows), bool))
        return lost

    def close(self) -> None:
        self._env.close()

    def _take(self, observations: Any, infos: dict[str, Any], some: Array | None = None) -> None:
        rows = self._rows if some is None else some
        if not len(rows):
            return
        self.perception.take_arrays(rows, lambda leaf: leaf.of(observations)[slice(None) if some is None else some])
        if self.perception.needs_each:
            each = list(iterate(self._env.observation_space, observations))
            self.perception.take_each(
                rows, [each[row] for row in rows], [_info_of(infos, row) for row in rows.tolist()]
            )


def _info_of(infos: dict[str, Any], row: int) -> dict[str, Any]:
    """Beside each key there may be a mask, which says of which worlds it holds."""
    return {
        key: _info_of(values, row) if isinstance(values, dict) else values[row]
        for key, values in infos.items()
        if not key.startswith("_") and (f"_{key}" not in infos or infos[f"_{key}"][row])
    }


def _refuse_method(row: int, name: str) -> NoReturn:
    raise UsageError("the worlds of a vector environment have no methods of their own")
