"""Learning about state durations: how long a state runs before its successors are worth a look."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from icarus.knowledge.agent import Agent
from icarus.runtime.kernels import inlined
from icarus.runtime.module import Array

_COUNT, _SUM, _SQUARES = 0, 1, 2


class Durations(NamedTuple):
    moments: Array
    """The number, sum and sum of squares of durations for each agent and state. No rows if the learner is off."""
    prior: Array
    """The same for one imagined duration of each state."""
    deviations: float


def new_durations(agent: Agent, learners: int) -> Durations:
    prior = [(1, state.mean_duration, state.mean_duration**2 + state.sd_duration**2) for state in agent.states]
    deviations = NormalDist().inv_cdf(agent.sections.sensing.duration_threshold)
    return Durations(np.zeros((learners, len(prior), 3)), np.array(prior, float), deviations)


@inlined
def age_for_successors(durations: Durations, agent: int, state: int) -> float:
    """The age past which the chance that the state is still active is below the threshold."""
    count, total, squares = (
        durations.prior[state, _COUNT],
        durations.prior[state, _SUM],
        durations.prior[state, _SQUARES],
    )
    if len(durations.moments):
        count += durations.moments[agent, state, _COUNT]
        total += durations.moments[agent, state, _SUM]
        squares += durations.moments[agent, state, _SQUARES]
    mean = total / count
    return float(mean - durations.deviations * math.sqrt(max(squares / count - mean * mean, 0.0)))


@inlined
def count_duration(durations: Durations, agent: int, state: int, duration: float) -> None:
    if len(durations.moments):
        durations.moments[agent, state, _COUNT] += 1
        durations.moments[agent, state, _SUM] += duration
        durations.moments[agent, state, _SQUARES] += duration * duration
