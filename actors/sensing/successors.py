"""Learning about successor states: which states are likely enough to follow one that they are worth checking."""

from typing import NamedTuple

import numpy as np

from icarus.knowledge.agent import Agent
from icarus.runtime.kernels import inlined
from icarus.runtime.module import Array


class Successors(NamedTuple):
    counts: Array
    """C for each agent, state and successor, with T on the diagonal. It has no rows if the learner is off."""
    prior: Array
    """C_I: one for each declared successor, or else for each other state."""
    prior_totals: Array
    thresholds: Array


def new_successors(agent: Agent, learners: int) -> Successors:
    count = len(agent.states)
    prior = ~np.eye(count, dtype=bool)
    for index, state in enumerate(agent.states):
        if state.successors is not None:
            prior[index] = np.isin(np.arange(count), state.successors)
    prior_totals = prior.sum(axis=1).astype(float)
    # The paper's threshold is for a handful of states. Held against a uniform prior over many, it would rule out
    # every successor before any experience, so it is at most half of that prior.
    thresholds = np.minimum(agent.sections.sensing.successor_threshold, 0.5 / np.maximum(prior_totals, 1))
    return Successors(np.zeros((learners, count, count)), prior, prior_totals, thresholds)


@inlined
def is_likely(successors: Successors, agent: int, state: int, successor: int) -> bool:
    """Whether it is a successor at all, and (C + C_I) / (T + T_I) reaches the threshold."""
    if not len(successors.counts):
        return bool(successors.prior[state, successor])
    count = successors.counts[agent, state, successor] + successors.prior[state, successor]
    total = successors.counts[agent, state, state] + successors.prior_totals[state]
    return bool(successors.prior[state, successor] & (count >= successors.thresholds[state] * total))


@inlined
def count_succession(successors: Successors, agent: int, state: int, successor: int) -> None:
    if len(successors.counts):
        successors.counts[agent, state, successor] += 1
        successors.counts[agent, state, state] += 1
