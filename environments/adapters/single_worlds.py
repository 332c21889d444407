"""Environments with Gymnasium's interface, each of which holds one world, as a batch."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np

from icarus.environments.adapters.attached import Perceived
from icarus.environments.adapters.journal import Journal, episode_seed
from icarus.environments.adapters.native_actions import NativeActions
from icarus.environments.adapters.perception import Perception, Senses
from icarus.environments.protocol import Outcome
from icarus.runtime.errors import NotInstalled, RunFailed, UsageError
from icarus.runtime.module import Array, Rows

INTERFACE = ("observation_space", "action_space", "reset", "step")


class SingleWorlds(Perceived):
    """World `i` is first reset with `seed + i`, and without a seed after that if it has Gymnasium's `np_random`.

    Such a world cannot be trusted to pickle, so it is restored by replaying its current episode.
    """

    def __init__(self, worlds: range, seed: int, make: Callable[[int], Any], senses: Senses) -> None:
        self._worlds, self._seed, self._envs, count = worlds, seed, [], len(worlds)
        with ExitStack() as stack:
            for world in worlds:
                self._envs.append(env := make(world))
                stack.callback(getattr(env, "close", lambda: None))
            if not all(hasattr(env, name) for name in INTERFACE):
                raise UsageError(f"its class must derive from icarus.Environment, or else have {', '.join(INTERFACE)}")
            self._native = NativeActions(env.action_space)
            self._perceive_by(Perception(senses, env.observation_space, count, self._call))
            self._closing = stack.pop_all()
        self.actions, self._journal = self._native.flat, Journal(count, self._native.flat.size)
        self._outcome = Outcome(np.zeros(count), np.zeros(count, bool), np.zeros(count, bool))

    def reset(self, worlds: Array) -> None:
        rows, episodes = np.flatnonzero(worlds).tolist(), self._journal.episodes
        for row in rows:
            generator = self._generator(row) if episodes[row] >= 0 else None
            self._journal.begin(row, episodes[row] + 1, generator and generator.bit_generator.state)
        self._begin(rows)

    def step(self, actions: Array, active: Array) -> Outcome:
        rows = np.flatnonzero(active)
        if not len(rows):
            return self._outcome
        chosen, listed = actions.take(rows, axis=0), rows.tolist()
        if not self.is_live:
            self._journal.enter(listed, chosen)
        results = self._step_each(listed, self._native.each(chosen))
        try:
            observations, rewards, terminated, truncated, infos = zip(*results, strict=True)
        except ValueError, TypeError:
            raise RunFailed(
                "the environment's step() must return (observation, reward, terminated, truncated, info)"
            ) from None
        try:
            self._outcome.terminated[rows], self._outcome.truncated[rows] = terminated, truncated
            self._outcome.reward[rows] = earned = np.array(rewards, float).reshape(len(rows))
        except (ValueError, TypeError) as error:
            raise RunFailed(f"the environment must give one reward, and a flag for each ending: {error}") from None
        self._journal.witness(rows, self.perception.take(rows, observations, infos), earned)
        return self._outcome

    def save(self) -> Rows:
        return self._journal.save()

    def restore(self, saved: Rows) -> Array:
        if self.is_live:
            self._journal.episodes[:] = saved["episodes"]
            return np.ones(len(self._envs), bool)
        later = np.flatnonzero(saved["episodes"] > 0).tolist()  # a first episode is under way already
        for row in later:
            if (state := saved["random_states"][row]) and (generator := self._generator(row)):
                generator.bit_generator.state = state
            self._journal.begin(row, saved["episodes"][row], state)
        self._begin(later)
        return self._journal.replay(saved, lambda *arguments: np.logical_or(*self.step(*arguments)[1:3]))

    def render(self, agent: int) -> Array | None:
        return picture_of(self._envs[agent]) if self._envs else None

    def close(self) -> None:
        self._closing.close()

    def _step_each(self, rows: list[int], actions: Sequence[Any]) -> list[Any]:
        envs = self._envs
        return [envs[row].step(action) for row, action in zip(rows, actions, strict=True)]

    def _reset_each(self, rows: list[int], seeds: list[int | None]) -> list[Any]:
        return [self._envs[row].reset(seed=seed) for row, seed in zip(rows, seeds, strict=True)]

    def _generator(self, row: int) -> np.random.Generator | None:
        generator = getattr(getattr(self._envs[row], "unwrapped", None), "np_random", None)
        return generator if isinstance(generator, np.random.Generator) else None

    def _begin(self, rows: list[int]) -> None:
        if not rows:
            return
        states, episodes = self._journal.random_states, self._journal.episodes
        seeds = [None if states[row] else episode_seed(self._seed, self._worlds[row], episodes[row]) for row in rows]
        results = self._reset_each(rows, seeds)
        if not all(isinstance(each, tuple) and len(each) == 2 and isinstance(each[1], dict) for each in results):
            raise RunFailed("the environment's reset() must return (observation, info)")
        witnessed = self.perception.take(np.array(rows), *zip(*results, strict=True))
        self._journal.witness(np.array(rows), witnessed, np.zeros(len(rows)))

    def _call(self, row: int, name: str) -> Any:
        return method_of(self._envs[row], name)()


def picture_of(env: Any) -> Array | None:
    """The mode is set only for the moment, since some environments step differently in it."""
    inner = getattr(env, "unwrapped", env)
    if "rgb_array" not in getattr(inner, "metadata", {}).get("render_modes", ()):
        return None
    from gymnasium.error import DependencyNotInstalled

    if not os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"}:
        os.environ.setdefault("SDL_VIDEODRIVER", "dummy")  # or pygame complains of the screen that it does not need
    # Some of PettingZoo's keep the mode in another object within.
    holders = [inner, inner.env] if hasattr(getattr(inner, "env", None), "render_mode") else [inner]
    modes = [getattr(each, "render_mode", None) for each in holders]
    try:
        for each in holders:
            each.render_mode = "rgb_array"
        return None if (picture := inner.render()) is None else np.asarray(picture)
    except DependencyNotInstalled as error:
        raise NotInstalled(f"the environment cannot draw itself: {error}") from None
    finally:
        for each, mode in zip(holders, modes, strict=True):
            each.render_mode = mode


def method_of(env: Any, name: str) -> Any:
    """Of the environment, or of any wrapper around it."""
    while not callable(method := getattr(env, name, None)):
        if (env := getattr(env, "env", None) or getattr(env, "aec_env", None)) is None:
            raise UsageError(f"the environment has no method {name!r}")
    return method
