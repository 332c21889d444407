"""Carrying a movement out: the transform to a joint-centred schema, the motor program, monitoring and correction."""

from typing import NamedTuple

import numpy as np

from icarus.actors.motor.kinematics import (
    Arm,
    Vector,
    approach,
    correction_for,
    forward,
    inverse,
    limited,
    plus,
    put,
    size,
    turns_for,
    vector,
)
from icarus.actors.motor.splines import TIME, blend, point_at, position_weights, segment_at, velocity_weights
from icarus.knowledge.arm import VIEWER_STATES, ArmSection
from icarus.runtime.kernels import called, kernel
from icarus.runtime.module import Array

IDLE, MOVING, ARRIVED, UNREACHABLE = range(4)
SIZE, ERRORS = 1, 2
"""In the motor buffer, after the time: the hand's error, and then each joint's."""
_BUFFER, _SUBSTEPS, _HOMING_PERIODS, _LONGEST = 50, 4, 6, 1e9
_LARGEST_LEAD = 0.2
"""Beyond it, something else has moved the arm."""

PROGRESS = np.dtype(
    [(name, np.int64) for name in ("phase", "age", "duration", "states", "noted", "is_lost", "is_automatic")]
)


class Control(NamedTuple):
    speed: float
    period: int
    tolerance: float
    bias: float


class Movements(NamedTuple):
    """One for each agent."""

    progress: Array
    viewer: Array
    joint: Array
    transform: Array
    """The joint-centred schema as the inverse kinematic transform gave it."""
    buffer: Array
    """The errors that the program would have made without correction."""
    lead: Array
    """How far the commands were ahead of the joints at the start, as they must be where servos sag."""
    offset: Array
    """What corrections have added to the program."""
    drift: Array
    """The velocity with which they add to it."""
    command: Array


def new_movements(agents: int, section: ArmSection) -> Movements:
    joints = len(section.joints)
    shapes = (
        (VIEWER_STATES, 7),
        (section.states, 1 + 2 * joints),
        (VIEWER_STATES, 1 + 2 * joints),
        (_BUFFER, ERRORS + joints),
    )
    rest = [np.zeros((agents, *shape)) for shape in (*shapes, *[(joints,)] * 4)]
    return Movements(np.zeros(agents, PROGRESS), *rest)


@kernel
def begin(arm: Arm, control: Control, movements: Movements, rows: Array, angles: Array) -> None:
    """From these agents' viewer-centred schemas and postures."""
    for row in rows:
        own, viewer, length = movements.progress[row], movements.viewer[row], 0.0
        own["states"] = segment_at(viewer, 1.0) + 2
        for state in range(1, own["states"]):
            length += size(plus(vector(viewer[state, 1:]), -1.0, vector(viewer[state - 1, 1:])))
        periods = max(1, int(np.ceil(min(length / control.speed, _LONGEST) / control.period)))
        own["age"], own["duration"], own["noted"] = 0, periods * control.period, 0
        own["is_lost"] = own["is_automatic"] = 0
        is_reachable = _transform(arm, viewer, angles[row], movements.transform[row], control.tolerance)
        own["phase"] = MOVING if is_reachable else UNREACHABLE
        for joint in range(len(arm.links)):
            movements.offset[row, joint] = movements.drift[row, joint] = 0
            lead = movements.command[row, joint] - angles[row, joint]
            movements.lead[row, joint] = lead if abs(lead) < _LARGEST_LEAD else 0.0


@called
def _transform(arm: Arm, viewer: Array, start: Array, states: Array, tolerance: float) -> bool:
    """It follows the path between states, so that the elbow does not flip where it need not."""
    joints = len(arm.links)
    for state in range(segment_at(viewer, 1.0) + 2):
        states[state, TIME], before = viewer[state, TIME], states[state - 1, 1:] if state else start
        angles = states[state, 1:]
        for joint in range(joints):
            angles[joint] = before[joint]
        for step in range(1, _SUBSTEPS * (state > 0)):
            span = viewer[state, TIME] - viewer[state - 1, TIME]
            approach(arm, angles, point_at(viewer, viewer[state - 1, TIME] + span * step / _SUBSTEPS))
        if viewer[state, TIME] == 1 and not inverse(arm, angles, before, vector(viewer[state, 1:]), tolerance):
            return False
        if state:  # on the way, it comes as near as it can
            approach(arm, angles, vector(viewer[state, 1:]))
        forward(arm, angles)
        turns_for(arm, vector(viewer[state, 4:]))
        for joint in range(joints):
            angles[joints + joint] = min(max(arm.turns[joint], -4 * np.pi), 4 * np.pi)
    return True


@kernel
def advance(arm: Arm, control: Control, movements: Movements, rows: Array, angles: Array, hands: Array) -> None:
    """Takes what the last commands have led to, and gives the next."""
    for row in rows:
        own, states = movements.progress[row], movements.joint[row]
        if own["phase"] == MOVING and own["age"] and not (own["is_automatic"] and own["age"] % control.period):
            _monitor(arm, control, movements, row, angles[row], hands[row])
        if own["phase"] != MOVING:
            continue
        own["age"] += 1
        time = min(1.0, own["age"] / own["duration"])
        segment = segment_at(states, time)
        weights = position_weights(states, segment, time)
        for joint in range(len(arm.links)):
            movements.offset[row, joint] += movements.drift[row, joint]
            wanted = blend(states, segment, weights, joint) + movements.lead[row, joint] + movements.offset[row, joint]
            movements.command[row, joint] = limited(arm, joint, wanted)


@called
def _monitor(arm: Arm, control: Control, movements: Movements, row: int, angles: Array, hand: Array) -> None:
    """Every step leaves its trace in the buffer, but only a check leads to a correction."""
    own, offset = movements.progress[row], movements.offset[row]
    time, is_a_check = min(1.0, own["age"] / own["duration"]), own["age"] % control.period == 0
    error = uncorrected = plus(point_at(movements.viewer[row], time), -1.0, vector(hand))
    forward(arm, angles)
    correction_for(arm, error)
    turns, is_off = arm.turns, size(error) > control.tolerance
    for joint in range(len(turns)):
        uncorrected = plus(uncorrected, offset[joint], vector(arm.columns[joint]))
        if is_a_check:
            movements.drift[row, joint] = is_off * turns[joint] / control.period
    if own["age"] <= own["duration"]:
        own["noted"] = (own["age"] * min(own["duration"], _BUFFER) - 1) // own["duration"] + 1
        note = movements.buffer[row, own["noted"] - 1]
        note[TIME], note[SIZE] = time, size(uncorrected)
        for joint in range(len(turns)):
            note[ERRORS + joint] = turns[joint] + offset[joint]
    if is_a_check and own["age"] >= own["duration"] + is_off * _HOMING_PERIODS * control.period:
        own["phase"] = ARRIVED
    elif is_a_check and own["age"] >= own["duration"]:
        _home(arm, control, movements, row, angles, error)


@called
def _home(arm: Arm, control: Control, movements: Movements, row: int, angles: Array, error: Vector) -> None:
    """The path may have led into a posture from which the target cannot be had. The transform then knows a better."""
    posture, transform = movements.drift[row], movements.transform[row]
    for joint in range(len(posture)):
        posture[joint] = angles[joint]
    is_lost = approach(arm, posture, plus(forward(arm, angles), 1.0, error)) > control.tolerance
    last = movements.joint[row, movements.progress[row]["states"] - 1]
    for joint in range(len(posture)):
        better = transform[segment_at(transform, 1.0) + 1, 1 + joint] if is_lost else posture[joint]
        movements.offset[row, joint] = movements.command[row, joint] - movements.lead[row, joint] - last[1 + joint]
        movements.drift[row, joint] = (better - angles[joint]) / control.period
    movements.progress[row]["is_lost"] |= is_lost


@kernel
def add_transform(movements: Movements, rows: Array, factor: float, schemas: Array) -> None:
    """To each of these agents' schemas, at the times of its states."""
    for index, row in enumerate(rows):
        transform, joints = movements.transform[row], movements.command.shape[1]
        for state in schemas[index, : movements.progress[row]["states"]]:
            segment = segment_at(transform, state[TIME])
            positions, velocities = (
                position_weights(transform, segment, state[TIME]),
                velocity_weights(transform, segment, state[TIME]),
            )
            for joint in range(joints):
                state[1 + joint] += factor * blend(transform, segment, positions, joint)
                state[1 + joints + joint] += factor * blend(transform, segment, velocities, joint)


@kernel
def locate(arm: Arm, angles: Array, hands: Array) -> None:
    for row in range(len(angles)):
        put(hands[row], forward(arm, angles[row]))
