"""Table 4 of the paper: after a movement, fine-tune the velocities or add the state with the largest error."""

from typing import NamedTuple

import numpy as np

from icarus.actors.motor.movement import ERRORS, SIZE, Control, Movements
from icarus.actors.motor.splines import TIME, blend, position_weights, segment_at, velocity_weights
from icarus.runtime.kernels import called, inlined, kernel
from icarus.runtime.module import Array

_SAME_TIME, _SWEEPS = 1e-4, 3


class Tuning(NamedTuple):
    """Room to work in."""

    changes: Array
    """By state and joint."""
    left: Array
    """Of each error in the buffer."""


def new_tuning(movements: Movements) -> Tuning:
    return Tuning(np.zeros((movements.joint.shape[1], movements.command.shape[1])), np.zeros(movements.buffer.shape[1]))


@kernel
def alter_schemas(control: Control, movements: Movements, tuning: Tuning, rows: Array, is_altered: Array) -> None:
    for index, row in enumerate(rows):
        own, states = movements.progress[row], movements.joint[row]
        buffer = movements.buffer[row, : own["noted"]]
        failure = buffer[buffer[:, SIZE].argmax()]
        is_altered[index] = failure[SIZE] > control.tolerance and not own["is_lost"]
        if not is_altered[index]:
            continue
        improvement = _best_tuning(states, own["states"], buffer, tuning)
        if improvement > control.bias or not _add_state(states, own["states"], failure):
            for state in range(own["states"]):
                for joint in range(tuning.changes.shape[1]):
                    states[state, 1 + tuning.changes.shape[1] + joint] += tuning.changes[state, joint]
        own["states"] = segment_at(states, 1.0) + 2


@called
def _best_tuning(states: Array, count: int, buffer: Array, tuning: Tuning) -> float:
    """Finds changes to the velocities by least squares. Returns the share of the squared error that they remove."""
    changes, left, removed, total = tuning.changes, tuning.left, 0.0, 0.0
    for joint in range(changes.shape[1]):
        for note in range(len(buffer)):
            left[note] = buffer[note, ERRORS + joint]
            total += left[note] ** 2
        for state in range(count):
            changes[state, joint] = 0
        for _ in range(_SWEEPS):
            for state in range(1, count - 1):  # a movement that starts or ends at rest must go on doing so
                overlap = squares = 0.0
                for note in range(len(buffer)):
                    effect = _effect(states, state, buffer[note, TIME])
                    overlap, squares = overlap + effect * left[note], squares + effect * effect
                change = overlap / (squares + _SAME_TIME**2)
                changes[state, joint], removed = changes[state, joint] + change, removed + change * overlap
                for note in range(len(buffer)):
                    left[note] -= change * _effect(states, state, buffer[note, TIME])
    return removed / total if total else 0.0


@inlined
def _effect(states: Array, state: int, time: float) -> float:
    """Of the state's velocity, on the position at that time."""
    if not states[state - 1, TIME] < time < states[state + 1, TIME]:
        return 0.0
    return (
        position_weights(states, state, time)[1]
        if time > states[state, TIME]
        else position_weights(states, state - 1, time)[3]
    )


@called
def _add_state(states: Array, count: int, failure: Array) -> bool:
    """It inherits the spline's velocity. One at the same time is moved instead. False if there is no room."""
    joints, time = len(failure) - ERRORS, failure[TIME]
    for state in range(count):
        if abs(states[state, TIME] - time) < _SAME_TIME:
            for joint in range(joints):
                states[state, 1 + joint] += failure[ERRORS + joint]
            return True
    if count == len(states):
        return False
    segment, new = segment_at(states, time), states[count]
    for joint in range(joints):
        new[1 + joint] = (
            blend(states, segment, position_weights(states, segment, time), joint) + failure[ERRORS + joint]
        )
        new[1 + joints + joint] = blend(states, segment, velocity_weights(states, segment, time), joint)
    new[TIME] = time
    for state in range(count, segment + 1, -1):
        for column in range(states.shape[1]):
            states[state, column], states[state - 1, column] = states[state - 1, column], states[state, column]
    return True
