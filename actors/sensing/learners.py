"""Sensing's learners of what is no count, and how that comes from a memory and goes into one."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from icarus.actors.memory.know_how import KnowHow
from icarus.actors.sensing.arguments import standing_sensors
from icarus.actors.sensing.state_table import tabulate
from icarus.actors.sensing.tracking import Tracking, lasting_arrays, new_tracking
from icarus.knowledge.agent import Agent
from icarus.runtime.module import Array

if TYPE_CHECKING:
    from icarus.actors.sensing.prediction import Prediction
    from icarus.actors.sensing.priorities import Priorities


class Learners:
    """Only those that the agent uses are imported, since each has kernels to load."""

    def __init__(self, agent: Agent, tracking: Tracking, agents: range, seed: int) -> None:
        self._agent, self._agents, sensing = agent, agents, agent.sections.sensing
        self.prediction: Prediction | None = None
        self.priorities: Priorities | None = None
        if sensing.policy == "predictive":
            from icarus.actors.sensing import prediction

            self.prediction = prediction.Prediction(agent, tracking, standing_sensors(agent))
        if sensing.learn_priorities:
            from icarus.actors.sensing import priorities

            self.priorities = priorities.Priorities(agent, tracking, agents, seed)

    def know_how(self) -> dict[str, KnowHow]:
        states = [state.name for state in self._agent.states]
        return {
            name: KnowHow(states, self._agent.sensors if each is self.prediction else [], each.learned())
            for name, each in self._named().items()
        }

    def usable(self, stored: Mapping[str, KnowHow]) -> list[str]:
        return [name for name, own in self.know_how().items() if name in stored and own.fits(stored[name])]

    def start_from(self, stored: Mapping[str, KnowHow]) -> None:
        for name in self.usable(stored):
            for key, rows in self.know_how()[name].arrays.items():
                rows[:] = stored[name].arrays[key].take(np.array(self._agents), axis=0, mode="wrap")

    def arrays(self) -> dict[str, Array]:
        return {f"{name}.{key}": rows for name, each in self._named().items() for key, rows in each.arrays().items()}

    def _named(self) -> dict[str, Any]:
        return {name: each for name, each in {"models": self.prediction, "priorities": self.priorities}.items() if each}


def of_one(agent: Agent) -> tuple[Tracking, Learners]:
    """As they are for a single new agent."""
    table, tests = tabulate(agent, 1)
    tracking = new_tracking(agent, table, np.zeros((len(tests), 1), bool))
    return tracking, Learners(agent, tracking, range(1), 0)


def bytes_per_agent(agent: Agent) -> int:
    """A lower bound on a run's memory."""
    tracking, learners = of_one(agent)
    return sum(
        array.nbytes for array in (tracking.tests, *lasting_arrays(tracking).values(), *learners.arrays().values())
    )
