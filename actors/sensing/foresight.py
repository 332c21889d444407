"""Everything that the kernels of the policy `predictive` work on."""

import math
from typing import NamedTuple

import numpy as np

from icarus.actors.sensing.dynamics import Dynamics, new_dynamics
from icarus.actors.sensing.kalman import Belief, new_belief
from icarus.knowledge.agent import Agent
from icarus.runtime.kernels import inlined
from icarus.runtime.module import Array

LOW, HIGH = 0, 1
NEAR, FAR = 0, 1
COUNT, MEAN, VARIANCE = range(3)
KNOWN = 5.0
"""A state with fewer lessons than this is studied."""
STUDY = 3
"""Sweeps, after a surprise."""
JOLT = 30.0
"""An error of so many deviations is a jump, which no regression would explain."""
HUGE = 1e40
"""Its cube can still be squared."""
_NEGLIGIBLE = 0.0005
"""Of a sensor's range, in a step."""
_FIRST_GAIN, _FIRST_DOUBT = 1.2, 2.0


class Habits(NamedTuple):
    """What each agent has found out about each sensor."""

    extremes: Array
    spread: Array
    """The number, mean and variance of its readings while studying states that depend on it."""
    fractional: Array
    """1 once it has read anything but a whole number."""
    gain: Array
    """The share of its scatter that is a real change and not noise, as a Kalman gain. Above 1 counts as 1."""
    doubt: Array
    """How much faster than the model says its error has been found to grow."""
    practice: Array
    """For each agent, the lessons that it has had."""


class Vigil(NamedTuple):
    """Where each agent is."""

    study: Array
    """For so many more steps it reads all that it may, and learns from that."""
    misfits: Array
    """By state, the lessons in a row that its model did not fit."""
    trail: Array
    trail_states: Array
    trail_length: Array
    """The causes and states of its last steps of study, the latest first."""
    residual: Array
    """Of each sensor in the last step's lesson, in deviations."""
    tolerance: Array
    """For each sensor, the reciprocal of the error that matters near a decision, and of one that matters anyway."""


class Foresight(NamedTuple):
    dynamics: Dynamics
    habits: Habits
    belief: Belief
    vigil: Vigil

    uses: Array
    """For each state, the sensors that it depends on. The last row has those on which any does."""
    costs: Array
    """Over their mean."""
    cheapest: float
    standing: Array
    """The sensors that something other than the states needs at every step."""
    gap: int
    budget: int
    sweep: int
    """The steps that it takes to read every sensor."""
    tolerance: float
    learns: bool

    is_due: Array
    is_unsure: Array
    """These two flag the agents that must read in this step, and those that may have to."""
    table: Array
    spare: Array
    rows: Array
    """These three are scratch."""


def new_foresight(agent: Agent, agents: int, standing: Array) -> Foresight:
    settings, states, sensors = agent.sections.sensing, len(agent.states) + 1, len(agent.sensors)
    causes = sensors + agent.acts_by_formula * len(agent.states[0].action.parts)
    nodes = [[*(each.test for each in state.conditions + state.effects), *state.action.parts] for state in agent.states]
    nodes.append([node for each in nodes for node in each] + list(agent.idle.parts if agent.idle else ()))
    sets = [agent.expressions.sensors_of(*each) for each in nodes]
    costs = np.array([sensor.cost for sensor in agent.sections.sensors.values()])
    budget, rows, fixed = min(settings.budget or sensors, sensors), (agents, sensors), int(standing.sum())
    sweep = max(math.ceil((sensors - fixed) / max(budget - fixed, 1)), 1)
    extremes = np.tile([np.inf, -np.inf], (*rows, 1))
    dynamics = new_dynamics(agents, states, sensors, causes)
    size = dynamics.centre.shape[-1]
    return Foresight(
        dynamics,
        Habits(
            extremes,
            np.zeros((*rows, 3)),
            np.zeros(rows),
            np.full(rows, _FIRST_GAIN),
            np.full(rows, _FIRST_DOUBT),
            np.zeros(agents),
        ),
        new_belief(agents, sensors, causes),
        Vigil(
            study=np.zeros(agents, np.int64),
            misfits=np.zeros((agents, states)),
            trail=np.zeros((agents, sweep + 1, causes)),
            trail_states=np.zeros((agents, sweep + 1), np.int64),
            trail_length=np.zeros(agents, np.int64),
            residual=np.zeros(rows),
            tolerance=np.zeros((*rows, 2)),
        ),
        uses=np.array([[bits >> sensor & 1 for sensor in range(sensors)] for bits in sets], bool),
        costs=costs / (costs.mean() or 1),
        cheapest=float(costs.min() / (costs.mean() or 1)),
        standing=standing,
        gap=settings.gap,
        budget=budget,
        sweep=sweep,
        tolerance=settings.tolerance,
        learns=settings.learn,
        is_due=np.zeros(agents, bool),
        is_unsure=np.zeros(agents, bool),
        table=np.zeros((size, size)),
        spare=np.zeros((sensors, sensors)),
        rows=np.zeros((3, size)),
    )


@inlined
def study_for(foresight: Foresight, agent: int, sweeps: int) -> None:
    foresight.vigil.study[agent] = max(foresight.vigil.study[agent], sweeps * foresight.sweep)


@inlined
def negligible(foresight: Foresight, agent: int, sensor: int) -> float:
    extremes = foresight.habits.extremes[agent, sensor]
    return float(_NEGLIGIBLE * max(extremes[HIGH] - extremes[LOW], 0.0) + 1e-100)


@inlined
def is_steady(foresight: Foresight, agent: int, state: int, sensor: int) -> bool:
    """Its model leaves no scatter, which doubt could scale up to cover its jumps."""
    return bool(foresight.dynamics.scatter[agent, state, sensor, sensor] < negligible(foresight, agent, sensor) ** 2)


@inlined
def noise_of(foresight: Foresight, agent: int, state: int, sensor: int) -> float:
    """The variance of a reading about the truth, from the steady state of a filter with this gain."""
    share = 1 - min(foresight.habits.gain[agent, sensor], 1.0)
    return float(share * foresight.dynamics.scatter[agent, state, sensor, sensor])


@inlined
def as_read(foresight: Foresight, agent: int, sensor: int, value: float) -> float:
    """A sensor that has read only whole numbers is taken to go on so, and a flag to keep to its two values."""
    extremes = foresight.habits.extremes
    if foresight.habits.fractional[agent, sensor]:
        return value
    low, high, whole = extremes[agent, sensor, LOW], extremes[agent, sensor, HIGH], np.rint(value) + 0.0
    return float(min(max(whole, low), high) if 0 <= high - low <= 1 else whole)
