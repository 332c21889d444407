"""Learning the priorities of states from reward.

For each trial the agent draws a ranking from the Plackett-Luce distribution of its priorities, and afterwards moves
those by REINFORCE (Williams, 1992). As they part, it explores less.
"""

import math
from typing import NamedTuple

import numpy as np

from icarus.actors.messages import NO_STATE
from icarus.actors.sensing.tracking import Tracking
from icarus.knowledge.agent import Agent
from icarus.runtime import kernels
from icarus.runtime.kernels import inlined, kernel
from icarus.runtime.module import Array
from icarus.runtime.randomness import uniform

_RATE, _MEMORY, _MOST_ADVANTAGE = 0.3, 30.0, 3.0
_STREAM = 0x5E45 << 32
"""Keeps its draws apart from those of a world that has the agent's number."""
_TRIALS, _MEAN, _VARIANCE = range(3)


class Trials(NamedTuple):
    priority: Array
    returns: Array
    """The number of trials, and the recent mean and variance of their returns."""
    drawn: Array
    ranking: Array
    """These two are sensing's table of states."""
    used: Array
    reward: Array
    steps: Array
    draws: Array
    seed: int
    first_agent: int
    length: int
    learns: bool


class Priorities:
    def __init__(self, agent: Agent, tracking: Tracking, agents: range, seed: int) -> None:
        table, sensing, count = tracking.table, agent.sections.sensing, len(agents)
        self._states, shape = tracking.state, table.priority.shape
        self._trials = Trials(
            priority=np.zeros(shape),
            returns=np.zeros((count, 3)),
            drawn=table.priority,
            ranking=table.ranking,
            used=np.zeros(shape, bool),
            reward=np.zeros(count),
            steps=np.zeros(count, np.int64),
            draws=np.zeros(count, np.int64),
            seed=seed,
            first_agent=agents.start,
            length=sensing.trial,
            learns=sensing.learn,
        )
        flags = np.zeros(0, bool)
        kernels.load(_renew, self._trials, flags, flags)
        kernels.load(_credit, self._trials, self._states, flags, np.zeros((0, 0)), flags)

    def renew(self, active: Array, afresh: Array) -> None:
        """`afresh` flags those that begin an episode, and gains those that begin a trial within one."""
        _renew(self._trials, active, afresh)

    def credit(self, active: Array, feedback: Array, ended: Array) -> None:
        _credit(self._trials, self._states, active, feedback, ended)

    def learned(self) -> dict[str, Array]:
        return {"priority": self._trials.priority, "returns": self._trials.returns}

    def arrays(self) -> dict[str, Array]:
        return {name: each for name, each in self._trials._asdict().items() if isinstance(each, np.ndarray)}


@kernel
def _credit(trials: Trials, states: Array, active: Array, feedback: Array, ended: Array) -> None:
    for agent in range(len(active)):
        if active[agent]:
            trials.reward[agent] += feedback[agent, 0]
            trials.steps[agent] += 1
            if states[agent] != NO_STATE:
                trials.used[agent, states[agent]] = True
            if trials.learns and (ended[agent] or trials.steps[agent] == trials.length):
                _reinforce(trials, agent, _advantage(trials.returns[agent], trials.reward[agent]))


@kernel
def _renew(trials: Trials, active: Array, afresh: Array) -> None:
    for agent in range(len(active)):
        if active[agent] and (afresh[agent] or (trials.learns and trials.steps[agent] >= trials.length)):
            _draw_ranking(trials, agent)
            afresh[agent], trials.reward[agent], trials.steps[agent] = True, 0.0, 0


@inlined
def _advantage(returns: Array, reward: float) -> float:
    """In deviations, so that the scale of the rewards does not matter."""
    returns[_TRIALS] += 1
    share, surplus = 1 / min(returns[_TRIALS], _MEMORY), reward - returns[_MEAN]
    returns[_MEAN] += share * surplus
    returns[_VARIANCE] = (1 - share) * (returns[_VARIANCE] + share * surplus * surplus)
    advantage = surplus / math.sqrt(returns[_VARIANCE]) if returns[_VARIANCE] > 0 else 0.0
    return float(min(max(advantage, -_MOST_ADVANTAGE), _MOST_ADVANTAGE))


@inlined
def _reinforce(trials: Trials, agent: int, advantage: float) -> None:
    """The order below the last state that was used made no difference, and gets neither praise nor blame."""
    priority, ranking, chances = trials.priority[agent], trials.ranking[agent], trials.drawn[agent]
    last = len(ranking) - 1
    while last >= 0 and not trials.used[agent, ranking[last]]:
        last -= 1
    for state in range(len(priority)):
        chances[state] = math.exp(priority[state])
    for place in range(last + 1):
        total = 0.0
        for state in ranking[place:]:
            total += chances[state]
        for state in ranking[place:]:
            priority[state] += _RATE * advantage * ((state == ranking[place]) - chances[state] / total)


@inlined
def _draw_ranking(trials: Trials, agent: int) -> None:
    """Adds Gumbel noise, and sorts by insertion."""
    drawn, ranking = trials.drawn[agent], trials.ranking[agent]
    for state in range(len(drawn)):
        trials.draws[agent] += 1
        chance = uniform(trials.seed, _STREAM + trials.first_agent + agent, trials.draws[agent])
        noise = -math.log(-math.log(chance)) if trials.learns else 0.0
        drawn[state], trials.used[agent, state], place = trials.priority[agent, state] + noise, False, state
        while place and drawn[ranking[place - 1]] < drawn[state]:
            ranking[place] = ranking[place - 1]
            place -= 1
        ranking[place] = state
