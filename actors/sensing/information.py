"""Choosing what to read: a sensor is worth it if a result one deviation off could change what the agent does.

Finding that out takes probes: copies of an agent's readings, moved as such a result would move its belief. The agent's
expressions are evaluated for them between the two kernels.
"""

import math
from typing import NamedTuple

from icarus.actors.sensing.foresight import FAR, NEAR, Foresight, as_read, noise_of
from icarus.actors.sensing.kalman import narrow
from icarus.actors.sensing.state_table import StateTable, displaces, row_of
from icarus.runtime.kernels import called, inlined, kernel, unsigned, wide
from icarus.runtime.module import Array


class Probes(NamedTuple):
    readings: Array
    owner: Array
    sensor: Array
    """An agent's probes begin with its readings as they are, for which this is -1. Then come two for each sensor."""


class Verdicts(NamedTuple):
    matches: Array
    """By state and probe."""
    numbers: Array
    parts: Array
    """For each state and for none, which of the numbers are its action."""
    successors: Array


@kernel
def request_what_is_due(foresight: Foresight, states: Array, held: Array, request: Array, probes: Probes) -> int:
    """Returns the number of probes for the rest."""
    count = 0
    for agent in range(len(states)):
        if foresight.is_due[agent]:
            _request_the_oldest(foresight, agent, request[agent])
        if foresight.is_unsure[agent]:
            count = _probe(foresight, agent, states[agent], held[agent], probes, count)
    return count


@called
def _request_the_oldest(foresight: Foresight, agent: int, request: Array) -> None:
    age, least = foresight.belief.age[agent], 0 if foresight.vigil.study[agent] else foresight.gap
    for _ in range(_unspent(foresight, request)):
        oldest = -1
        for sensor in range(len(age)):
            if not request[sensor] and age[sensor] >= least and (oldest < 0 or age[sensor] > age[oldest]):
                oldest = sensor
        if oldest < 0:
            return
        request[oldest] = True


@inlined
def _unspent(foresight: Foresight, request: Array) -> int:
    left = foresight.budget
    for is_requested in request:
        left -= is_requested
    return left


@inlined
def _worth(foresight: Foresight, agent: int, state: int, covariance: Array, sensor: int, kind: int) -> float:
    """The most that a result one deviation off would move any belief, in tolerances and squared, over its cost."""
    most = 0.0
    for other in range(unsigned(len(covariance))):
        most = max(most, abs(covariance[sensor, other]) * foresight.vigil.tolerance[agent, other, kind])
    variance = covariance[sensor, sensor] + noise_of(foresight, agent, state, sensor)
    return float(most * most / (variance * foresight.costs[sensor])) if most > 0 and variance > 0 else 0.0


@inlined
def _probe(foresight: Foresight, agent: int, state: int, held: Array, probes: Probes, start: int) -> int:
    mean, covariance, count = foresight.belief.mean[agent], foresight.belief.covariance[agent], start + 1
    _copy(probes, start, agent, -1, held)
    for sensor in range(len(mean)):
        if not foresight.standing[sensor] and _worth(foresight, agent, state, covariance, sensor, NEAR) >= 1:
            deviation = math.sqrt(covariance[sensor, sensor] + noise_of(foresight, agent, state, sensor))
            for side in (-1.0, 1.0):
                _copy(probes, count, agent, sensor, held)
                for other in range(len(mean)):
                    moved = mean[other] + side * covariance[sensor, other] / deviation
                    probes.readings[count, other] = as_read(foresight, agent, other, moved)
                count += 1
    return count if count > start + 1 else start


@inlined
def _copy(probes: Probes, probe: int, agent: int, sensor: int, held: Array) -> None:
    probes.owner[probe], probes.sensor[probe] = agent, sensor
    for column in range(len(held)):
        probes.readings[probe, column] = held[column]


@kernel
def request_the_best(
    foresight: Foresight, table: StateTable, states: Array, probes: Probes, verdicts: Verdicts, request: Array
) -> None:
    kinds, probe, count = foresight.rows[1], 0, verdicts.matches.shape[1]
    while probe < count:
        agent, plain = probes.owner[probe], probe
        state = _state_of(table, verdicts, agent, states[agent], plain)
        for sensor in range(request.shape[1]):
            kinds[sensor] = FAR
        probe += 1
        while probe < count and probes.sensor[probe] >= 0:
            other = _state_of(table, verdicts, agent, states[agent], probe)
            for part in range(verdicts.parts.shape[1]):
                if (
                    verdicts.numbers[verdicts.parts[other, part], probe]
                    != verdicts.numbers[verdicts.parts[state, part], plain]
                ):
                    kinds[probes.sensor[probe]] = NEAR
            probe += 1
        _spend(foresight, agent, states[agent], kinds, request[agent])


@inlined
def _state_of(table: StateTable, verdicts: Verdicts, agent: int, state: int, probe: int) -> int:
    """The one that it would be in next, but for effects."""
    lasts, row = state >= 0 and verdicts.matches[state, probe], row_of(table, agent)
    for rival in table.ranking[row]:
        if verdicts.matches[rival, probe] and (
            not lasts or (verdicts.successors[state, rival] and displaces(table, row, state, rival))
        ):
            return wide(rival)
    return wide(state) if lasts else -1


@inlined
def _spend(foresight: Foresight, agent: int, state: int, kinds: Array, request: Array) -> None:
    """Greedily. Each read lowers the worth of those that would tell the same."""
    sensors = len(request)
    covariance = foresight.spare
    for row in range(sensors):
        for column in range(sensors):
            covariance[row, column] = foresight.belief.covariance[agent, row, column]
    for sensor in range(sensors):
        if request[sensor]:
            narrow(covariance, sensor, noise_of(foresight, agent, state, sensor))
    for _ in range(_unspent(foresight, request)):
        best, most = -1, 1.0
        for sensor in range(sensors):
            if not request[sensor]:
                worth = _worth(foresight, agent, state, covariance, sensor, int(kinds[sensor]))
                if worth > most:
                    best, most = sensor, worth
        if best < 0:
            return
        request[best] = True
        narrow(covariance, best, noise_of(foresight, agent, state, best))
