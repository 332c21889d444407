"""The account of what each agent did: its running hash, its current episode and its totals."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from icarus.environments.protocol import Outcome
from icarus.runtime import kernels
from icarus.runtime.errors import RunFailed
from icarus.runtime.kernels import BLOCK, block_from, inlined, kernel
from icarus.runtime.module import Array, Rows
from icarus.runtime.randomness import mix, mix_number

FIXED_COLUMNS = (
    "agent",
    "episode",
    "steps",
    "return",
    "terminated",
    "truncated",
    "interrupted",
    "sensing_cost",
    "hash",
)

# A tally has these rows, then one for each sensor's reads, then one for each measure's sum; and a column per agent.
_STEPS, _RETURN, _READS = 0, 1, 2


@kernel
def _enter_step(trace: Array, tally: Array, active: Array, actions: Array, reads: Array, outcome: Outcome) -> int:
    """Returns how many episodes ended, or -1 if a reward is not finite."""
    ended, finite = 0, True
    for block in range(0, len(active), BLOCK):
        agents = block_from(block, len(active))
        _add_to_tally(tally, agents, active, reads, outcome)
        _add_to_trace(trace, agents, active, actions, reads, outcome.reward)
        for agent in agents:
            ended += active[agent] & (outcome.terminated[agent] | outcome.truncated[agent])
            finite &= ~active[agent] | np.isfinite(outcome.reward[agent])
    return ended if finite else -1


@inlined
def _add_to_tally(tally: Array, agents: range, active: Array, reads: Array, outcome: Outcome) -> None:
    sensors = reads.shape[1]
    measures: Array = outcome.measures  # type: ignore[assignment]
    for agent in agents:
        reward = outcome.reward[agent]
        tally[_STEPS, agent] += active[agent]
        tally[_RETURN, agent] += reward if active[agent] else 0.0
    for sensor in range(sensors):
        for agent in agents:
            tally[_READS + sensor, agent] += active[agent] & reads[agent, sensor]
    for measure in range(measures.shape[1]):
        for agent in agents:
            value = measures[agent, measure]
            tally[_READS + sensors + measure, agent] += value if active[agent] else 0.0


@inlined
def _add_to_trace(trace: Array, agents: range, active: Array, actions: Array, reads: Array, rewards: Array) -> None:
    for sensor in range(reads.shape[1]):
        for agent in agents:
            trace[agent] += _key(sensor) * np.uint64(active[agent] & reads[agent, sensor])
    for part in range(actions.shape[1]):
        for agent in agents:
            running = mix_number(trace[agent], actions[agent, part])
            trace[agent] = running if active[agent] else trace[agent]
    for agent in agents:
        running = mix_number(trace[agent], rewards[agent])
        trace[agent] = running if active[agent] else trace[agent]


@inlined
def _key(sensor: int) -> np.uint64:
    return mix(np.uint64(0), np.uint64(sensor))


class Ledger:
    def __init__(self, agents: range, costs: Mapping[str, float], measures: Sequence[str]) -> None:
        self._agents, self._costs, self._measures = agents, dict(costs), measures
        count = len(agents)
        self._trace = np.zeros(count, np.uint64)
        self._tally = np.zeros((_READS + len(costs) + len(measures), count))
        self._closed = np.zeros_like(self._tally)
        self._finished_return = np.zeros(count)
        self._interrupted = np.zeros(count, np.int64)
        self.finished = np.zeros(count, np.int64)
        """How many episodes each agent has finished."""
        flags, table = np.zeros(0, bool), np.zeros((0, 0))
        outcome = Outcome(np.zeros(0), flags, flags, table)
        self._enter_step = kernels.unchecked(
            _enter_step, self._trace, self._tally, flags, table, table.astype(bool), outcome
        )

    def arrays(self) -> dict[str, Array]:
        return {
            "trace": self._trace,
            "tally": self._tally.T,
            "closed": self._closed.T,
            "finished": self.finished,
            "finished_return": self._finished_return,
            "interrupted": self._interrupted,
        }

    def enter_step(self, active: Array, actions: Array, reads: Array, outcome: Outcome) -> bool:
        """Says whether an episode ended. The arrays must have been `shaped`."""
        ended = self._enter_step(self._trace, self._tally, active, actions, reads, outcome)
        if ended < 0:
            row = int((active & ~np.isfinite(outcome.reward)).argmax())
            raise RunFailed(f"the environment gave agent {self._agents[row]} a reward of {outcome.reward[row]}")
        return ended > 0

    def under_way(self) -> Array:
        """The agents that have taken a step in their current episode."""
        return np.asarray(self._tally[_STEPS] > 0)

    def finish(self, rows: Array, outcome: Outcome) -> dict[str, Array]:
        episodes = self._close(rows, outcome.terminated[rows], outcome.truncated[rows])
        self.finished[rows] += 1
        self._finished_return[rows] += episodes["return"]
        return episodes

    def interrupt(self, rows: Array) -> dict[str, Array]:
        episodes = self._close(rows, np.zeros(len(rows), bool), np.zeros(len(rows), bool))
        self._interrupted[rows] += 1
        return episodes

    def describe(self, row: int) -> dict[str, Any]:
        steps, earned = self._tally[[_STEPS, _RETURN], row].tolist()
        return {
            "episode": int(self.finished[row] + self._interrupted[row]),
            "episode_step": int(steps),
            "return": earned,
        }

    def totals(self) -> Rows:
        whole_run = self._closed + self._tally
        sensors = len(self._costs)
        return {
            **{name: self.arrays()[name] for name in ("trace", "finished", "finished_return", "interrupted")},
            "steps": whole_run[_STEPS],
            **{f"reads.{name}": whole_run[_READS + index] for index, name in enumerate(self._costs)},
            "mean.sensing_cost": self._cost(whole_run),
            **{f"mean.{name}": whole_run[_READS + sensors + index] for index, name in enumerate(self._measures)},
        }

    def _close(self, rows: Array, terminated: Array, truncated: Array) -> dict[str, Array]:
        """Gives the episodes' rows of the results."""
        tally = self._tally[:, rows]
        self._closed[:, rows] += tally
        self._tally[:, rows] = 0
        steps, sensors = tally[_STEPS], len(self._costs)
        fixed = (
            rows + self._agents.start,
            self.finished[rows] + self._interrupted[rows],
            steps.astype(np.int64),
            tally[_RETURN],
            terminated,
            truncated,
            ~(terminated | truncated),
            self._cost(tally),
            self._trace[rows],
        )
        return {
            **dict(zip(FIXED_COLUMNS, fixed, strict=True)),
            **{f"reads_{name}": tally[_READS + index].astype(np.int64) for index, name in enumerate(self._costs)},
            **{name: tally[_READS + sensors + index] / steps for index, name in enumerate(self._measures)},
        }

    def _cost(self, tally: Array) -> Array:
        # Not a matrix product, whose rounding would depend on the size of the cohort.
        total = np.zeros(tally.shape[1])
        for index, cost in enumerate(self._costs.values()):
            total += cost * tally[_READS + index]
        return total
