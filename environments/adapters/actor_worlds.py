"""Worlds in named Ray actors that the user has started. They are left running."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from icarus.environments.adapters.attached import Attached, offers
from icarus.environments.adapters.perception import Senses
from icarus.environments.adapters.single_worlds import INTERFACE, SingleWorlds
from icarus.environments.protocol import Environment, Objects, Outcome, Scene
from icarus.runtime.errors import RunFailed, UsageError
from icarus.runtime.module import Array, Rows
from icarus.runtime.named_actor import NamedActor

_DECLARATIONS = ("observation_size", "actions", "agents_per_world", "measures", "sensor_names")


def attach(worlds: range, seed: int, names: Sequence[str], timeout: float, senses: Senses) -> Environment:
    if len(set(names)) < len(names):
        raise UsageError("an actor holds one world, so it can be named only once")
    first = NamedActor(names[0], timeout)
    declared = first.attributes([*_DECLARATIONS, *INTERFACE[:2]])
    if "observation_size" not in declared:
        return _ActorEach(worlds, seed, names, timeout, senses)
    if len(names) > 1:
        raise UsageError("an actor that is an icarus.Environment holds all the worlds, so name only one")
    return _ActorOfAll(first, declared)


class _Remote:
    """Stands for an environment, as far as `SingleWorlds` does not call it."""

    reset = step = None

    def __init__(self, name: str, timeout: float) -> None:
        self.actor = NamedActor(name, timeout)
        vars(self).update(self.actor.attributes(INTERFACE[:2]))


class _ActorEach(SingleWorlds):
    """Actors with Gymnasium's interface, which step side by side."""

    is_live = True

    def __init__(self, worlds: range, seed: int, names: Sequence[str], timeout: float, senses: Senses) -> None:
        super().__init__(worlds, seed, lambda world: _Remote(names[world], timeout), senses)
        self.worlds = len(names)

    def __str__(self) -> str:
        return " or ".join(str(env.actor) for env in self._envs[:3]) + " or another" * (len(self._envs) > 3)

    def _step_each(self, rows: list[int], actions: Sequence[Any]) -> list[Any]:
        return _all([self._envs[row].actor.ask("step", action) for row, action in zip(rows, actions, strict=True)])

    def _reset_each(self, rows: list[int], seeds: list[int | None]) -> list[Any]:
        return _all([self._envs[row].actor.ask("reset", seed=seed) for row, seed in zip(rows, seeds, strict=True)])

    def _call(self, row: int, name: str) -> Any:
        return self._envs[row].actor.ask(name)()


class _ActorOfAll(Attached):
    """An actor that is an `icarus.Environment`, with as many worlds as it was made with."""

    is_live = is_one_batch = True

    def __init__(self, actor: NamedActor, declared: dict[str, Any]) -> None:
        self._actor = actor
        vars(self).update({name: declared[name] for name in _DECLARATIONS if name in declared})
        self.offered = frozenset(actor.run(_offered)())
        self.worlds = len(self.observe()) // self.agents_per_world

    def __str__(self) -> str:
        return str(self._actor)

    def reset(self, worlds: Array) -> None:
        self._actor.ask("reset", worlds)()

    def observe(self) -> Array:
        return np.array(self._actor.ask("observe")())

    def read(self, mask: Array) -> Array:
        return np.array(self._actor.ask("read", mask)())

    def objects(self) -> Objects | None:
        if "objects" not in self.offered or (objects := self._actor.ask("objects")()) is None:
            return None
        # Ray's arrays are read-only, for which every kernel would be compiled again.
        attributes = {name: np.array(column) for name, column in objects["attributes"].items()}
        return {"owner": np.array(objects["owner"]), "whole": np.array(objects["whole"]), "attributes": attributes}

    def scenes(self) -> Sequence[Scene] | None:
        return self._actor.ask("scenes")() if "scenes" in self.offered else None

    def step(self, actions: Array, active: Array) -> Outcome:
        if not isinstance(outcome := self._actor.ask("step", actions, active)(), Outcome):
            raise RunFailed(f"step() must return an icarus.Outcome, not {type(outcome).__name__}")
        return Outcome._make(None if part is None else np.array(part) for part in outcome)

    def save(self) -> Rows:
        return {}

    def restore(self, saved: Rows) -> Array:
        return np.ones(self.worlds or 0, bool)


def _offered(world: Environment) -> list[str]:
    return [name for name in ("read", "objects", "scenes") if offers(world, name)]


def _all(answers: list[Callable[[], Any]]) -> list[Any]:
    return [answer() for answer in answers]
