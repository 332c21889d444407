"""Holds what a live simulator sends against the agent file, before any other module gets it."""

from collections.abc import Sequence

import numpy as np

from icarus.environments.messages import SceneChange
from icarus.environments.problems import NO_SETTING, Problems, plain_fact
from icarus.environments.protocol import Scene
from icarus.knowledge.agent import Agent
from icarus.runtime.errors import RunFailed
from icarus.runtime.module import Array


class Vetting:
    """Another module would fail in the middle of a tick, where nothing can be saved. Other worlds can be replayed."""

    def __init__(self, agent: Agent, agents: range) -> None:
        self._sensors, self._agents = agent.sensors, agents
        self._problems = Problems(agent) if agent.planning else None
        self._settings = [NO_SETTING] * len(agents)

    def check_readings(self, values: Array, wanted: Array) -> None:
        for row, column in np.argwhere(np.isnan(values) & wanted):
            raise RunFailed(f"agent {self._agents[row]} got NaN for the sensor {self._sensors[column]!r}")

    def check_scenes(self, scenes: Sequence[Scene], changes: list[SceneChange]) -> None:
        assert self._problems
        for row, _, setting in changes:
            facts = list(map(plain_fact, scenes[row].facts))
            if setting:
                self._settings[row] = setting
                self._problems.standing_goal(self._problems.assemble(setting, facts), setting)
            else:
                self._problems.strangers(self._settings[row], facts)
