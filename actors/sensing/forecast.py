"""Moving every agent's belief on by a step, which is all that most steps of the policy `predictive` are."""

from icarus.actors.sensing.dynamics import bend
from icarus.actors.sensing.foresight import HUGE, KNOWN, MEAN, NEAR, Foresight, as_read, study_for
from icarus.actors.sensing.kalman import UNREAD, spread
from icarus.runtime.kernels import called, inlined, kernel, unsigned
from icarus.runtime.module import Array
from icarus.runtime.prefetch import prefetch, prefetch_run

_AHEAD = 6


@kernel
def forecast(foresight: Foresight, states: Array, active: Array, first: Array, held: Array) -> None:
    """Puts the predictions in `held`. Loops over two or three sensors cost half as much when they are unrolled."""
    sensors = held.shape[1]
    if sensors == 2:
        _forecast(foresight, states, active, first, held, unsigned(2))
    elif sensors == 3:
        _forecast(foresight, states, active, first, held, unsigned(3))
    else:
        _forecast(foresight, states, active, first, held, unsigned(sensors))


@inlined
def _forecast(foresight: Foresight, states: Array, active: Array, first: Array, held: Array, sensors: int) -> None:
    belief, study = foresight.belief, foresight.vigil.study
    for agent in range(unsigned(len(active))):
        is_due = is_unsure = False
        _fetch_model(foresight, states, min(agent + unsigned(_AHEAD), unsigned(len(active) - 1)), sensors)
        if active[agent]:
            if first[agent] or not _advance(foresight, agent, states[agent], sensors):
                _begin(foresight, agent)
            for sensor in range(sensors):
                if not foresight.standing[sensor]:
                    held[agent, sensor] = as_read(foresight, agent, sensor, belief.mean[agent, sensor])
                nearness = foresight.vigil.tolerance[agent, sensor, NEAR]
                is_unsure |= belief.covariance[agent, sensor, sensor] * nearness * nearness >= foresight.cheapest
                is_due |= (belief.age[agent, sensor] >= foresight.gap) | (study[agent] > 0)
        foresight.is_due[agent], foresight.is_unsure[agent] = is_due, is_unsure & (study[agent] == 0)


@inlined
def _fetch_model(foresight: Foresight, states: Array, agent: int, sensors: int) -> None:
    dynamics, state = foresight.dynamics, max(states[agent], 0)
    prefetch_run(dynamics.slopes, (agent, state, 0), sensors * unsigned(dynamics.slopes.shape[3]))
    prefetch_run(dynamics.scatter, (agent, state, 0), sensors * sensors)
    prefetch_run(dynamics.jolts, (agent, state), sensors)
    prefetch(dynamics.weight, (agent, state))
    prefetch(dynamics.is_curved, (agent, state))


@inlined
def _advance(foresight: Foresight, agent: int, state: int, sensors: int) -> bool:
    """False if a poor model has run away."""
    dynamics, habits, belief, scales = foresight.dynamics, foresight.habits, foresight.belief, foresight.rows[0]
    mean, causes, slopes = belief.mean[agent], belief.causes[agent], dynamics.slopes[agent, state]
    for sensor in range(sensors):
        causes[sensor] = mean[sensor]
        belief.age[agent, sensor] += 1
        scales[sensor] = min(habits.gain[agent, sensor], 1.0) * habits.doubt[agent, sensor]
    for sensor in range(sensors):
        change = slopes[sensor, unsigned(slopes.shape[1] - 1)]
        for cause in range(sensors):
            change += slopes[sensor, cause] * causes[cause]
        mean[sensor] += change
    for part in range(sensors, unsigned(len(causes))):
        for sensor in range(sensors):
            mean[sensor] += slopes[sensor, part] * causes[part]
    if dynamics.is_curved[agent, state]:
        bend(slopes, causes, habits.extremes[agent], mean, foresight.spare)
        slopes = foresight.spare
    spread(belief.covariance[agent], slopes, dynamics.scatter[agent, state], scales, foresight.table, sensors)
    if dynamics.weight[agent, state] < KNOWN:
        study_for(foresight, agent, 2)
    size = 0.0
    for sensor in range(sensors):
        belief.covariance[agent, sensor, sensor] += dynamics.jolts[agent, state, sensor]
        size += mean[sensor] ** 2 + belief.covariance[agent, sensor, sensor]
    return bool(size < HUGE**2)


@called
def _begin(foresight: Foresight, agent: int) -> None:
    """The first steps are a lesson, so that a change in the world shows before it does harm."""
    belief = foresight.belief
    for sensor in range(belief.age.shape[1]):
        belief.age[agent, sensor] = UNREAD
        belief.mean[agent, sensor] = foresight.habits.spread[agent, sensor, MEAN]  # until the budget lets it be read
        for other in range(belief.age.shape[1]):
            belief.covariance[agent, sensor, other] = 0.0
    study_for(foresight, agent, 1 + foresight.learns * (1 + (foresight.sweep > 1)))
