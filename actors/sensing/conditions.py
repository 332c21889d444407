"""Learning about state conditions: how likely each condition and effect is to hold at the next step."""

from typing import NamedTuple

import numpy as np

from icarus.knowledge.agent import Agent
from icarus.runtime.kernels import inlined
from icarus.runtime.module import Array

_PRIOR_CHECKS = 5.0
"""The paper's K_I. With the default prior of 0.4, H_I is 2."""
_HELD, _CHECKED = 0, 1


class Conditions(NamedTuple):
    counts: Array
    """H and K for each agent and literal. It has no rows if the learner is off."""
    prior: Array
    threshold: float


def new_conditions(agent: Agent, learners: int) -> Conditions:
    prior = np.array([literal.holds for state in agent.states for literal in state.conditions + state.effects], float)
    return Conditions(np.zeros((learners, len(prior), 2), np.uint32), prior, agent.sections.sensing.condition_threshold)


@inlined
def chance_of_holding(conditions: Conditions, agent: int, literal: int) -> float:
    """(H + H_I) / (K + K_I)."""
    held, checked = conditions.prior[literal] * _PRIOR_CHECKS, _PRIOR_CHECKS
    if len(conditions.counts):
        held += conditions.counts[agent, literal, _HELD]
        checked += conditions.counts[agent, literal, _CHECKED]
    return float(held / checked)


@inlined
def count_check(conditions: Conditions, agent: int, literal: int, held: bool) -> None:
    if len(conditions.counts):
        conditions.counts[agent, literal, _HELD] += held
        conditions.counts[agent, literal, _CHECKED] += 1
