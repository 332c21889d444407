"""Taking readings in: they correct the belief, teach the model, and make a surprised agent read more."""

import math

from icarus.actors.sensing.foresight import (
    COUNT,
    FAR,
    HIGH,
    HUGE,
    JOLT,
    LOW,
    MEAN,
    NEAR,
    STUDY,
    VARIANCE,
    Foresight,
    as_read,
    is_steady,
    negligible,
    noise_of,
    study_for,
)
from icarus.actors.sensing.kalman import UNREAD, correct
from icarus.actors.sensing.lessons import study
from icarus.runtime.kernels import called, inlined, kernel, unsigned
from icarus.runtime.module import Array

PRACTICE = 500
"""The lessons for which a new agent reads all that it may."""
_SURPRISE = 3.0
"""Deviations of a reading from the belief."""
_DOUBT_RATE, _DOUBTS = 0.08, (1.0, 30.0)


@kernel
def take_in(foresight: Foresight, states: Array, active: Array, reads: Array, held: Array) -> None:
    """`held` has the readings where `reads` says, and gets the beliefs."""
    for agent in range(unsigned(len(active))):
        has_read = False
        for sensor in range(unsigned(reads.shape[1])):
            has_read |= reads[agent, sensor]
        if has_read:
            _take(foresight, agent, states[agent], reads[agent], held[agent])


@called
def _take(foresight: Foresight, agent: int, state: int, reads: Array, held: Array) -> None:
    belief, vigil, ages, errors = foresight.belief, foresight.vigil, foresight.rows[0], foresight.rows[1]
    is_lesson, is_sound = foresight.learns and vigil.study[agent] > 0, True
    vigil.study[agent] = max(vigil.study[agent] - 1, 0)
    for sensor in range(len(reads)):
        ages[sensor] = belief.age[agent, sensor]
        is_lesson &= ages[sensor] <= foresight.sweep
        is_sound &= abs(held[sensor]) < HUGE
        errors[sensor] = held[sensor] - belief.mean[agent, sensor] if reads[sensor] else 0.0
    if foresight.learns and foresight.habits.practice[agent] < PRACTICE:
        study_for(foresight, agent, 1)
    if not is_sound:
        return _start_afresh(foresight, agent, reads, held)
    for sensor in range(len(reads)):
        if reads[sensor] and not is_lesson and belief.age[agent, sensor] < UNREAD:
            _judge(foresight, agent, state, sensor, errors[sensor])
    if is_lesson and foresight.sweep > 1:
        _decouple(belief.covariance[agent])
    for sensor in range(len(reads)):
        if reads[sensor]:
            _widen(foresight, agent, state, sensor, held[sensor])
            correct(belief, agent, sensor, held[sensor], noise_of(foresight, agent, state, sensor))
    if is_lesson:
        study(foresight, agent, state, reads, held, errors, ages)
    vigil.trail_length[agent] *= is_lesson and vigil.study[agent] > 0
    for sensor in range(len(reads)):
        vigil.residual[agent, sensor] *= is_lesson
        if not foresight.standing[sensor]:
            held[sensor] = as_read(foresight, agent, sensor, belief.mean[agent, sensor])
    return None


@inlined
def _decouple(covariance: Array) -> None:
    """Or one sensor's reading would put a jump into the trail of another."""
    for row in range(len(covariance)):
        for column in range(len(covariance)):
            covariance[row, column] *= row == column


@inlined
def _start_afresh(foresight: Foresight, agent: int, reads: Array, held: Array) -> None:
    """Nothing can be predicted from infinity, so the agent acts on its readings until they are finite again."""
    belief = foresight.belief
    for sensor in range(len(reads)):
        belief.mean[agent, sensor] = held[sensor] if abs(held[sensor]) < HUGE else 0.0
        belief.age[agent, sensor] = UNREAD if reads[sensor] else max(belief.age[agent, sensor], UNREAD) + 1
    study_for(foresight, agent, 1)


@inlined
def _judge(foresight: Foresight, agent: int, state: int, sensor: int, error: float) -> None:
    """The doubt is steered so that errors are as large as they are expected to be."""
    variance = foresight.belief.covariance[agent, sensor, sensor] + noise_of(foresight, agent, state, sensor)
    squared, doubt = error * error / (variance + negligible(foresight, agent, sensor) ** 2), foresight.habits.doubt
    if foresight.learns:
        steered = doubt[agent, sensor] * math.exp(_DOUBT_RATE * (min(squared, _SURPRISE**2) - 1))
        doubt[agent, sensor] = min(max(steered, _DOUBTS[0]), _DOUBTS[1])
    if foresight.learns and squared > JOLT**2 and is_steady(foresight, agent, state, sensor):
        foresight.dynamics.jolts[agent, state, sensor] += (
            error * error / (foresight.belief.age[agent, sensor] + PRACTICE)
        )
    if squared > _SURPRISE**2 and abs(error) * foresight.vigil.tolerance[agent, sensor, NEAR] > 1:
        study_for(foresight, agent, STUDY)


@inlined
def _widen(foresight: Foresight, agent: int, state: int, sensor: int, reading: float) -> None:
    extremes, tolerance = foresight.habits.extremes[agent, sensor], foresight.vigil.tolerance[agent, sensor]
    extremes[LOW], extremes[HIGH] = min(extremes[LOW], reading), max(extremes[HIGH], reading)
    spread = foresight.habits.spread[agent, sensor]
    if foresight.uses[state, sensor] and state >= 0 and foresight.belief.age[agent, sensor] <= foresight.sweep:
        spread[COUNT] = min(spread[COUNT] + 1, 2 * PRACTICE)
        offset = reading - spread[MEAN]
        spread[MEAN] += offset / spread[COUNT]
        spread[VARIANCE] += (offset * (reading - spread[MEAN]) - spread[VARIANCE]) / spread[COUNT]
    if reading != math.floor(reading):
        foresight.habits.fractional[agent, sensor] = 1.0
    if foresight.uses[-1, sensor]:
        least = 1e-50 if foresight.habits.fractional[agent, sensor] else 1.0  # less would be rounded away
        tolerance[NEAR] = 1 / (foresight.tolerance * math.sqrt(spread[VARIANCE]) + 1e-50)
        tolerance[FAR] = 1 / max(foresight.tolerance * (extremes[HIGH] - extremes[LOW]), least)
