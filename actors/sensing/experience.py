"""What sensing has learned, as whole numbers without the priors, so that it can be saved, added up and handed on."""

import math
import re
from collections.abc import Iterator

import numpy as np

from icarus.actors.memory.statistics import Key
from icarus.actors.messages import NO_STATE
from icarus.actors.sensing.conditions import priors
from icarus.actors.sensing.tracking import Tracking, lasting_arrays
from icarus.knowledge.agent import Agent
from icarus.runtime.module import Array, Rows

_LEARNERS = ("conditions", "durations", "successors")


class Experience:
    def __init__(self, agent: Agent) -> None:
        sensing, states = agent.sections.sensing, agent.sections.states
        self._learners = [
            name for name in _LEARNERS if sensing.policy == "learned" and getattr(sensing, f"learn_{name}")
        ]
        self._priors = {"conditions": priors(agent)[:-1], "durations": 0.0, "successors": 0.0}
        keys: dict[str, Iterator[Key]] = {
            "conditions": (
                (count, state.name, kind, _evenly_spaced(str(literal.test)))
                for state in states
                for kind in ("when", "effects")
                for literal in getattr(state, kind)
                for count in ("held", "checked")
            ),
            "durations": ((moment, state.name) for state in states for moment in ("stays", "steps", "squared steps")),
            "successors": (("followed", state.name, other.name) for state in states for other in states),
        }
        self.keys = [key for name in self._learners for key in keys[name]]
        """They name states and literals, so a memory still fits when the agent file has changed elsewhere."""

    def of(self, saved: Rows) -> Array:
        """A row for each agent and a column for each key, from what the module saves."""
        learned = [np.rint(saved[name] - self._priors[name]).astype(np.int64) for name in self._learners]
        return np.column_stack([counts.reshape(len(counts), math.prod(counts.shape[1:])) for counts in learned])

    def is_in(self, saved: Rows) -> bool:
        """A user's own module may save something else."""
        return all(name in saved for name in self._learners)

    def total(self, tracking: Tracking) -> Array:
        self.update_counts(tracking)
        return np.asarray(self.of(lasting_arrays(tracking)).sum(axis=0))

    def put(self, tracking: Tracking, experience: Array) -> None:
        """It has a row for each agent, or one for all."""
        arrays, start = lasting_arrays(tracking), 0
        for name in self._learners:
            shape = arrays[name].shape[1:]
            stop = start + math.prod(shape)
            arrays[name][:] = experience[:, start:stop].reshape(len(experience), *shape) + self._priors[name]
            start = stop
        for slot, agents, literals in self._watched(tracking):
            tracking.watch.held[slot, agents], tracking.watch.checked[slot, agents] = arrays["conditions"][
                agents, literals
            ].T

    def update_counts(self, tracking: Tracking) -> None:
        """The counts of the active state's literals are in the watch until the state ends."""
        for slot, agents, literals in self._watched(tracking):
            for column, watched in enumerate((tracking.watch.held, tracking.watch.checked)):
                tracking.conditions.counts[agents, literals, column] = watched[slot, agents]

    def _watched(self, tracking: Tracking) -> Iterator[tuple[int, Array, Array]]:
        if "conditions" in self._learners:
            first, state = tracking.table.first_literal, tracking.state
            for slot in range(len(tracking.watch.test)):
                agents = np.flatnonzero((state != NO_STATE) & (first[state] + slot < first[state + 1]))
                yield slot, agents, first[state[agents]] + slot


def _evenly_spaced(test: str) -> str:
    """Only the spaces between words stay, so that respacing an agent file keeps its statistics."""
    return re.sub(r"(?<!\w) | (?!\w)", "", " ".join(test.split()))
