"""Learning from the steps in which an agent studies, and noticing that the world has changed.

Under a budget the sensors are read in turn. A reading's error is then shared out over the steps since the last, and a
step is a lesson once every sensor has been read after it. Lessons then owe something to the model, and so fade sooner.
"""

import math

from icarus.actors.sensing.dynamics import fit, forget, learn
from icarus.actors.sensing.foresight import HUGE, JOLT, KNOWN, STUDY, Foresight, is_steady, negligible, study_for
from icarus.runtime.kernels import called, inlined
from icarus.runtime.module import Array

_MISFIT = 4.0
"""Deviations of a lesson from the model."""
_CHANGED, _RELEARNING = 4, 40
"""After so many misfits in a row, a state forgets its lessons, and the agent studies for so many sweeps."""
_SPAN, _SPAN_UNDER_A_BUDGET = 1_000.0, 60.0
"""Lessons fade once a state has so many."""
_REFITS = 20, 8
"""Once a state has had the first number of lessons, it is fitted again only after the second, or a misfit."""
_GAIN_RATE, _GAINS = 0.03, (0.05, 1.3)


@called
def study(foresight: Foresight, agent: int, state: int, reads: Array, held: Array, errors: Array, ages: Array) -> None:
    """The causes are filtered, so noise does not bias the slopes. A lesson that does not fit counts for less."""
    dynamics, vigil, lesson, sweep = foresight.dynamics, foresight.vigil, foresight.rows[2], foresight.sweep
    worst = _misfit(foresight, agent, state, errors) if dynamics.weight[agent, state] > KNOWN else 0.0
    vigil.misfits[agent, state] = (vigil.misfits[agent, state] + 1) * (worst > _MISFIT)
    if worst > _MISFIT:
        study_for(foresight, agent, STUDY)
    if vigil.misfits[agent, state] >= _CHANGED * sweep:
        forget(dynamics, agent, state, 0.0)
        worst = 0.0
        for sensor in range(len(reads)):
            dynamics.jolts[agent, state, sensor] = 0.0
        study_for(foresight, agent, _RELEARNING)
    if not _extend_trail(foresight, agent, state, reads, held, errors, ages) or worst > JOLT:
        return
    causes, after, state = vigil.trail[agent, sweep], vigil.trail[agent, sweep - 1], vigil.trail_states[agent, sweep]
    for sensor in range(len(reads)):
        lesson[sensor - len(reads)] = after[sensor] - causes[sensor]
    if dynamics.weight[agent, state] > (_SPAN if sweep == 1 else _SPAN_UNDER_A_BUDGET):
        forget(dynamics, agent, state, 0.9)
    learn(dynamics, agent, state, causes, lesson, (_MISFIT / max(worst, _MISFIT)) ** 2)
    foresight.habits.practice[agent] += 1 / sweep
    weight = dynamics.weight[agent, state]
    if worst > _MISFIT or weight < _REFITS[0] or int(weight) % _REFITS[1] == 0 or sweep > 1:
        fit(dynamics, agent, state, len(causes), foresight.table)


@inlined
def _extend_trail(
    foresight: Foresight, agent: int, state: int, reads: Array, held: Array, errors: Array, ages: Array
) -> bool:
    """Says whether its oldest step is now a lesson."""
    trail, states, causes = foresight.vigil.trail[agent], foresight.vigil.trail_states[agent], foresight.belief.causes
    length, size = foresight.vigil.trail_length, 0.0
    for ago in range(len(trail) - 1, 0, -1):
        states[ago] = state if ago == 1 else states[ago - 1]
        for cause in range(trail.shape[1]):
            trail[ago, cause] = causes[agent, cause] if ago == 1 else trail[ago - 1, cause]
            size += abs(trail[ago, cause])
    for sensor in range(len(reads)):
        trail[0, sensor] = held[sensor] if reads[sensor] else foresight.belief.mean[agent, sensor]
        for ago in range(1, int(ages[sensor]) * reads[sensor]):
            trail[ago, sensor] += errors[sensor] * (1 - ago / ages[sensor])
    length[agent] += 1
    return bool(length[agent] >= foresight.sweep and size < HUGE)


@inlined
def _misfit(foresight: Foresight, agent: int, state: int, errors: Array) -> float:
    """The largest error, in deviations."""
    scatter, worst = foresight.dynamics.scatter[agent, state], 0.0
    jolts = foresight.dynamics.jolts[agent, state]
    for sensor in range(len(scatter)):
        variance = scatter[sensor, sensor] + negligible(foresight, agent, sensor) ** 2
        residual = errors[sensor] / (math.sqrt(variance) * foresight.sweep)
        worst, is_lone = max(worst, abs(residual)), foresight.vigil.misfits[agent, state] == 0
        jolt = errors[sensor] ** 2 * (abs(residual) > JOLT and is_lone and is_steady(foresight, agent, state, sensor))
        jolts[sensor] += (jolt - jolts[sensor]) / (foresight.dynamics.weight[agent, state] + 1)
        _adapt_gain(foresight, agent, sensor, min(max(residual, -2.0), 2.0) * (abs(residual) < _MISFIT))
    return worst


@inlined
def _adapt_gain(foresight: Foresight, agent: int, sensor: int, residual: float) -> None:
    """A filter that follows noise errs first one way and then the other; a sluggish one errs the same way again."""
    gain, residuals = foresight.habits.gain, foresight.vigil.residual
    steered = gain[agent, sensor] * math.exp(_GAIN_RATE * residual * residuals[agent, sensor])
    if foresight.habits.fractional[agent, sensor]:
        gain[agent, sensor] = min(max(steered, _GAINS[0]), _GAINS[1])
    residuals[agent, sensor] = residual
