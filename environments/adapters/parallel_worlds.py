"""PettingZoo's parallel environments: worlds whose agents have names, come and go, and may play different roles."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np

from icarus.environments.adapters.attached import Perceived
from icarus.environments.adapters.journal import Journal, episode_seed
from icarus.environments.adapters.native_actions import NativeActions
from icarus.environments.adapters.perception import Perception, Senses
from icarus.environments.adapters.single_worlds import method_of, picture_of
from icarus.environments.protocol import Outcome
from icarus.runtime.errors import RunFailed, UsageError
from icarus.runtime.module import Array, Rows

_INTERFACE = ("possible_agents", "observation_space", "action_space", "reset", "step")


class RoleView(Perceived):
    """The agents of one role, as if each had a world of its own. `ParallelWorlds` resets and steps those."""

    def __init__(self, envs: Sequence[Any], names: list[Any], senses: Senses) -> None:
        self._envs, self.names, self.agents_per_world, env = envs, names, len(names), envs[0]
        for name in names:
            if any(space(name) != space(names[0]) for space in (env.observation_space, env.action_space)):
                raise UsageError(f"{names[0]!r} and {name!r} have different spaces; give them different [roles]")
        count, self.native = len(envs) * len(names), NativeActions(env.action_space(names[0]))
        self._perceive_by(Perception(senses, env.observation_space(names[0]), count, self._call))
        self.actions, self.is_present, self.is_lost = self.native.flat, np.zeros(count, bool), np.zeros(count, bool)
        self._outcome = Outcome(np.zeros(count), np.zeros(count, bool), np.zeros(count, bool))

    def rows_of(self, world: int) -> range:
        return range(world * len(self.names), (world + 1) * len(self.names))

    def take_outcome(self, world: int, rewards: Any, terminations: Any, truncations: Any) -> None:
        """An agent that is gone without a word has terminated."""
        remaining, (reward, terminated, truncated, _) = set(self._envs[world].agents), self._outcome
        for row, name in zip(self.rows_of(world), self.names, strict=True):
            if self.is_present[row] and name in remaining and name not in rewards:
                raise RunFailed(f"the environment must give a reward for each of its `agents`, as for {name!r}")
            reward[row], truncated[row] = rewards.get(name, 0), truncations.get(name, False)
            terminated[row] = terminations.get(name, False) or not (truncated[row] or name in remaining)

    def take_percepts(self, world: int, present: set[Any], observations: Any, infos: Any) -> tuple[Array, Array]:
        """Returns what a replay must bring again: some numbers of each observation, and the rewards."""
        rows = self.rows_of(world)
        self.is_present[rows] = flags = [name in present for name in self.names]
        self.perception.forget([row for row, flag in zip(rows, flags, strict=True) if not flag])
        names, here = [name for name in self.names if name in present], np.flatnonzero(flags) + rows.start
        for name in (name for name in names if name not in observations):
            raise RunFailed(f"the environment must give an observation for each of its `agents`, as for {name!r}")
        if not names:
            return np.zeros((0, 0)), np.zeros(0)
        # Without something to tell them apart, agents with one file and one view would act alike for ever.
        told = [
            {"number": row - rows.start, **infos.get(name, {})} for row, name in zip(here.tolist(), names, strict=True)
        ]
        seen = self.perception.take(here, [observations[name] for name in names], told)
        return seen, self._outcome.reward[here]

    def present(self) -> Array:
        return self.is_present

    def reset(self, worlds: Array) -> None:
        pass

    def step(self, actions: Array, active: Array) -> Outcome:
        return self._outcome

    def save(self) -> Rows:
        return {}

    def restore(self, saved: Rows) -> Array:
        return self.is_lost

    def render(self, agent: int) -> Array | None:
        return picture_of(self._envs[agent // self.agents_per_world])

    def _call(self, row: int, method: str) -> Any:
        world, place = divmod(row, len(self.names))
        return method_of(self._envs[world], method)(self.names[place])


class ParallelWorlds:
    """Every episode is seeded, since PettingZoo keeps no generator in a known place, and is restored by replay."""

    def __init__(self, worlds: range, seed: int, make: Callable[[], Any], senses: Mapping[str, Senses]) -> None:
        self._worlds, self._seed, self._envs = worlds, seed, []
        with ExitStack() as stack:
            for _ in worlds:
                self._envs.append(env := make())
                stack.callback(getattr(env, "close", lambda: None))
            if not all(hasattr(env, name) for name in _INTERFACE) or hasattr(env, "agent_iter"):
                raise UsageError(f"needs PettingZoo's parallel API, with {', '.join(_INTERFACE)}")
            cast = _cast(env.possible_agents, list(senses))
            self.views = {role: RoleView(self._envs, cast[role], senses[role]) for role in senses}
            self._closing = stack.pop_all()
        self._cuts = np.cumsum([view.agents_per_world * view.actions.size for view in self.views.values()])
        self._journal = Journal(len(worlds), int(self._cuts[-1]))
        self._present: list[set[Any]] = [set() for _ in worlds]

    def reset(self, worlds: Array) -> None:
        for row in np.flatnonzero(worlds).tolist():
            self._begin(row, self._journal.episodes[row] + 1)

    def step(self, actions: Array, active: Array) -> Array:
        """`actions` has a row for each world, role by role and agent by agent. Flags the worlds that are over."""
        rows, chosen = np.flatnonzero(active).tolist(), list[dict[Any, Any]]()
        self._journal.enter(rows, actions[rows])
        native = [
            view.native.each(part.reshape(-1, view.actions.size))
            for view, part in zip(self.views.values(), np.split(actions, self._cuts[:-1], axis=1), strict=True)
        ]
        for row in rows:
            chosen.append({})
            for view, own in zip(self.views.values(), native, strict=True):
                pairs = zip(view.names, view.rows_of(row), strict=True)
                chosen[-1] |= {name: own[place] for name, place in pairs if name in self._present[row]}
            self._step_one(row, chosen[-1])
        return np.array([not present for present in self._present])

    def broken_rule(self) -> str | None:
        return next(filter(None, (view.broken_rule() for view in self.views.values())), None)

    def save(self) -> Rows:
        return self._journal.save()

    def restore(self, saved: Rows) -> Array:
        for row in np.flatnonzero(saved["episodes"] > 0).tolist():
            self._begin(row, saved["episodes"][row])
        return self._journal.replay(saved, self.step)

    def close(self) -> None:
        self._closing.close()

    def _begin(self, row: int, episode: int) -> None:
        self._journal.begin(row, episode)
        result = self._envs[row].reset(seed=episode_seed(self._seed, self._worlds[row], episode))
        if not (_are_dicts(result, 2) and self._envs[row].agents):
            raise RunFailed("the environment's reset() must return (observations, infos), and leave it some `agents`")
        self._take_percepts(row, set(self._envs[row].agents), *result, rewarded=False)

    def _step_one(self, row: int, actions: dict[Any, Any]) -> None:
        if not _are_dicts(result := self._envs[row].step(actions), 5):
            raise RunFailed(
                "the environment's step() must return dicts (observations, rewards, terminations, truncations, infos)"
            )
        observations, rewards, terminations, truncations, infos = result
        for view in self.views.values():
            view.take_outcome(row, rewards, terminations, truncations)
        present = {name for name in self._envs[row].agents if not (terminations.get(name) or truncations.get(name))}
        self._take_percepts(row, present, observations, infos, rewarded=True)

    def _take_percepts(self, row: int, present: set[Any], observations: Any, infos: Any, *, rewarded: bool) -> None:
        for name in present.difference(self._envs[row].possible_agents):
            raise RunFailed(f"the environment's `agents` must be among its `possible_agents`, which {name!r} is not")
        self._present[row] = present
        for view in self.views.values():
            seen, rewards = view.take_percepts(row, present, observations, infos)
            self._journal.witness(np.full(len(seen), row), seen, rewards if rewarded else np.zeros(len(seen)))


def _are_dicts(result: object, count: int) -> bool:
    return isinstance(result, tuple) and len(result) == count and all(isinstance(each, Mapping) for each in result)


def _cast(names: Sequence[Any], roles: list[str]) -> dict[str, list[Any]]:
    """An agent plays the longest role that its name begins with, up to a number or an underscore."""
    cast: dict[str, list[Any]] = {role: [] for role in roles}
    for name in names:
        fitting = [role for role in roles if not role or re.fullmatch(rf"{role}(_.*|(?<!\d)\d+|)", str(name))]
        if not fitting:
            raise UsageError(f"none of the [roles] is for the agent {name!r}; a role's name is how its agents' begin")
        cast[max(fitting, key=len)].append(name)
    for role in (role for role in roles if not cast[role]):
        raise UsageError(f"no agent has the role {role!r}; their names are {', '.join(map(str, names)):.200}")
    return cast
