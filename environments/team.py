"""The environment module for worlds that agents join and leave, perhaps in several roles."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from icarus.environments.adapters.parallel_worlds import ParallelWorlds
from icarus.environments.binding import Binding
from icarus.environments.module import EnvironmentModule
from icarus.runtime.module import Cohort, Module, Rows, restore_arrays, section_of
from icarus.runtime.roles import of_role

_FOR_EACH_ROLE = ("observe", "read", "feed_back", "describe", "render")


class Team(Module):
    """Each role has an ordinary environment module. This steps the worlds for all, and counts episodes by world."""

    failure = own_clock = None

    def __init__(self, cohort: Cohort, bindings: Mapping[str, Binding], episodes: int | None) -> None:
        self._episodes, count = episodes, len(cohort.worlds)
        self._worlds: ParallelWorlds = next(iter(bindings.values())).make(cohort.worlds, cohort.seed)
        self._played, self._running = np.zeros(count, np.int64), np.ones(count, bool)
        self._worlds.reset(self._running)
        self._modules = {role: self._module_for(cohort, binding, role) for role, binding in bindings.items()}
        for role, module in self._modules.items():
            vars(self).update({of_role(method, role): getattr(module, method) for method in _FOR_EACH_ROLE})

    @property
    def finished(self) -> bool:
        return not self._running.any()

    def act(self, *messages: Any) -> Any:
        """Takes the actions and the reads of each role, and returns the rows of each one's episodes."""
        roles = list(zip(self._modules.values(), messages[::2], messages[1::2], strict=True))
        actions = [module.checked_actions(own).reshape(len(self._played), -1) for module, own, _ in roles]
        over = self._running & self._worlds.step(np.hstack(actions), self._running)
        self._played += over
        if self._episodes:
            self._running &= self._played < self._episodes
        self._worlds.reset(over & self._running)
        episodes = tuple(module.act(own, reads) for module, own, reads in roles)
        return episodes if len(episodes) > 1 else episodes[0]

    def progress(self) -> float:
        return float(self._played.mean()) / self._episodes if self._episodes else 0.0

    def save(self) -> Rows:
        parts = {"world": self._worlds.save(), **{f"role.{role}": each.save() for role, each in self._modules.items()}}
        return self._arrays() | {
            f"{part}.{name}": rows for part, saved in parts.items() for name, rows in saved.items()
        }

    def restore(self, saved: Rows) -> None:
        restore_arrays(self._arrays(), saved)
        lost = self._worlds.restore(section_of(saved, "world")) & self._running
        self._worlds.reset(lost)
        for role, module in self._modules.items():
            view = self._worlds.views[role]
            view.is_lost[:] = lost.repeat(view.agents_per_world)
            view.is_present &= self._running.repeat(view.agents_per_world)
            module.restore(section_of(saved, f"role.{role}"))

    def totals(self) -> Rows:
        return {
            of_role(name, role): rows for role, each in self._modules.items() for name, rows in each.totals().items()
        }

    def close(self) -> None:
        self._worlds.close()

    def _arrays(self) -> dict[str, Any]:
        return {"played": self._played, "running": self._running}

    def _module_for(self, cohort: Cohort, binding: Binding, role: str) -> EnvironmentModule:
        agents = cohort.with_agents_per_world(binding.agents_per_world).agents
        alone = replace(binding, make=lambda *_: self._worlds.views[role], agents_per_world=1)
        return EnvironmentModule(replace(cohort, agents=agents, worlds=agents), alone, None)
