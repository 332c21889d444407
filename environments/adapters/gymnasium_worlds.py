"""Gymnasium environments as a batch of worlds."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec, find_highest_version, get_env_id, parse_env_id

from icarus.environments.adapters.journal import Journal
from icarus.environments.protocol import Environment, Outcome
from icarus.environments.spaces import ActionSpace
from icarus.runtime.errors import RunFailed, UsageError
from icarus.runtime.module import Array, Rows
from icarus.runtime.user_code import import_module


def find_spec(name: str, folder: Path | None) -> EnvSpec:
    """Hosts get the spec and not the name, so that they also know what the user's own program has registered."""
    module, _, identifier = name.rpartition(":")
    if module:
        import_module(module, folder)
    try:
        namespace, stem, version = parse_env_id(identifier)
        if version is None:
            version = find_highest_version(namespace, stem)
        return gymnasium.spec(get_env_id(namespace, stem, version))
    except gymnasium.error.Error as error:
        raise UsageError(str(error)) from None


class GymnasiumWorlds(Environment):
    """World `i` is first reset with `seed + i`, and without a seed after that.

    Such a world cannot be trusted to pickle, so it is restored by replaying its current episode.
    """

    def __init__(self, worlds: range, seed: int, spec: EnvSpec, options: dict[str, Any]) -> None:
        self._envs = [_make(spec, options) for _ in worlds]
        self._seeds = [seed + world for world in worlds]
        self._space: Any = self._envs[0].action_space
        self.actions = _action_space(self._space)
        self._action_type = self.actions.low.dtype
        self._observation_shape = _observation_shape(self._envs[0].observation_space)
        self.observation_size = int(np.prod(self._observation_shape))
        count = len(worlds)
        self._observations = np.zeros((count, self.observation_size))
        self._outcome = Outcome(np.zeros(count), np.zeros(count, bool), np.zeros(count, bool))
        self._journal: Journal | None = None

    def reset(self, worlds: Array) -> None:
        rows = np.flatnonzero(worlds).tolist()
        if self._journal is None:
            self._journal = Journal(len(self._envs))
            self._begin(rows, [None] * len(rows))
        else:
            self._begin(rows, [self._random_state(row) for row in rows])

    def observe(self) -> Array:
        return self._observations

    def step(self, actions: Array, active: Array) -> Outcome:
        assert self._journal
        rows = np.flatnonzero(active)
        if not len(rows):
            return self._outcome
        chosen = actions[rows].astype(self._action_type)
        # Taken before the environments can change the arrays that they are given.
        encoded = chosen.view(f"V{chosen[0].nbytes}")[:, 0].tolist()
        native = chosen[:, 0].tolist() if self._space.shape == () else chosen.reshape(-1, *self._space.shape)
        envs, logs, results = self._envs, self._journal.actions, []
        for row, action, entry in zip(rows.tolist(), native, encoded, strict=True):
            logs[row] += entry
            results.append(envs[row].step(action))
        if len(results[0]) != 5:
            raise RunFailed("the environment's step() must return (observation, reward, terminated, truncated, info)")
        observations, rewards, terminated, truncated, _ = zip(*results, strict=True)
        self._outcome.terminated[rows], self._outcome.truncated[rows] = terminated, truncated
        self._record(rows, observations, rewards)
        return self._outcome

    def save(self) -> Rows:
        assert self._journal
        return self._journal.save()

    def restore(self, saved: Rows) -> Array:
        assert self._journal
        # The first episode is under way already; any other starts from its own random state.
        later = [row for row, state in enumerate(saved["random_states"]) if state is not None]
        for row in later:
            if saved["random_states"][row]:
                self._envs[row].unwrapped.np_random.bit_generator.state = saved["random_states"][row]
        self._begin(later, [saved["random_states"][row] for row in later])
        histories = [np.frombuffer(log, self._action_type).reshape(-1, self.actions.size) for log in saved["actions"]]
        lengths = np.array([len(history) for history in histories])
        actions, ended = np.zeros((len(histories), self.actions.size)), np.zeros(len(histories), bool)
        for index in range(lengths.max()):
            active = (lengths > index) & ~ended
            for row in np.flatnonzero(active).tolist():
                actions[row] = histories[row][index]
            outcome = self.step(actions, active)
            ended |= active & (outcome.terminated | outcome.truncated)
        lost: Array = ended | (self._journal.digests != saved["digests"])
        return lost

    def close(self) -> None:
        for env in self._envs:
            env.close()

    def _random_state(self, row: int) -> Mapping[str, Any]:
        """Empty for an environment with a generator of its own kind, whose replay will then not match."""
        generator = self._envs[row].unwrapped.np_random
        return generator.bit_generator.state if isinstance(generator, np.random.Generator) else {}

    def _begin(self, rows: list[int], random_states: list[Any]) -> None:
        """A random state of None marks a world's first, seeded, episode."""
        assert self._journal
        observations = []
        for row, state in zip(rows, random_states, strict=True):
            self._journal.begin(row, state)
            result = self._envs[row].reset(seed=self._seeds[row] if state is None else None)
            if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)):
                raise RunFailed("the environment's reset() must return (observation, info)")
            observations.append(result[0])
        if rows:
            self._record(np.array(rows), observations, [0.0] * len(rows))

    def _record(self, rows: Array, observations: Any, rewards: Any) -> None:
        assert self._journal
        try:
            self._observations[rows] = np.array(observations, float).reshape(len(rows), self.observation_size)
            self._outcome.reward[rows] = np.array(rewards, float).reshape(len(rows))
        except (ValueError, TypeError) as error:
            raise RunFailed(
                f"the environment must give an observation of shape {self._observation_shape} and one reward: {error}"
            ) from None
        self._journal.witness(rows, self._observations, self._outcome.reward)


def _make(spec: EnvSpec, options: dict[str, Any]) -> gymnasium.Env[Any, Any]:
    try:
        # The adapter checks what matters itself, with messages that name the agent and the step.
        return gymnasium.make(spec, **({"disable_env_checker": True} | options))
    except gymnasium.error.Error as error:
        raise UsageError(str(error)) from None
    except TypeError as error:
        if any(f"unexpected keyword argument {name!r}" in str(error) for name in options):
            raise UsageError(f"{spec.id} refuses its options: {str(error).partition(' was raised')[0]}") from None
        raise


def _action_space(space: spaces.Space[Any]) -> ActionSpace:
    if isinstance(space, spaces.Discrete):
        return ActionSpace.discrete(int(space.n), int(space.start))
    if isinstance(space, spaces.Box):
        return ActionSpace.box(space.low, space.high, space.low.dtype)
    raise UsageError(f"a {type(space).__name__} action space is not supported; Discrete and Box are")


def _observation_shape(space: spaces.Space[Any]) -> tuple[int, ...]:
    if isinstance(space, spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary):
        return tuple(space.shape or ())
    if isinstance(space, spaces.Tuple) and all(isinstance(part, spaces.Discrete) for part in space):
        return (len(space),)
    raise UsageError(f"this {type(space).__name__} observation space is not supported; one array of numbers is")
