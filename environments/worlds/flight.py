"""The slalom of Langley (1997). The paper gives its sensors and controls but no equations, so these are ours."""

import math

from icarus.environments.protocol import Outcome
from icarus.environments.spaces import ActionSpace
from icarus.environments.worlds.vehicle import Fleet, Vehicle, close_step, draw, within
from icarus.runtime.kernels import inlined, kernel
from icarus.runtime.module import Array

_SPEED, _SPACING, _HALF_WIDTH, _HALF_HEIGHT = 20.0, 640.0, 30.0, 20.0
_ROLL_STEP, _MAX_ROLL, _PITCH_STEP, _MAX_PITCH, _TURN = 5.0, 60.0, 1.0, 30.0, 4.0
"""Degrees. The heading changes by the last times the tangent of the roll, as in a level turn."""
_GATES = 2
_ROLL, _PITCH, _HEADING, _ALTITUDE, _GATE_SENSORS = range(5)
_X, _Y, _MISSED, _PASSED, _CENTRES = range(5)
_VIEW = ("left", "right", "top", "bottom", "distance")
_VIEW_SIZE = len(_VIEW)


class Flight(Vehicle):
    """A plane that flies 20 m a step towards two gates, which are 60 m wide, 40 m high and 640 m apart.

    Observation: `roll`, `pitch`, `heading` (degrees, positive to the right and up) and `altitude` (m); for the
    `first` and the `second` gate, the angles from the nose to its `left`, `right`, `top` and `bottom`, and its
    `distance` along the course, which is negative once it is behind.
    Actions: the stick sideways and back, each -1, 0 or 1: times 5 degrees of roll, and 1 of pitch.
    Reward: 1 for each gate that it flies through.
    Measures: `error`, the mean distance from a gate's centre on passing it, or at the end if it never does.
    Episodes: start level; each gate lies up to 100 m to the side and 60 m above or below of what came before.
    Terminated at the second gate, truncated after `cycles` steps.
    """

    sensor_names = (
        *("roll", "pitch", "heading", "altitude"),
        *(f"{gate}_{name}" for gate in ("first", "second") for name in _VIEW),
    )
    actions = ActionSpace.box([-1, -1], [1, 1], int)

    def __init__(self, worlds: range, seed: int, cycles: int = 70) -> None:
        super().__init__(worlds, seed, cycles, _CENTRES + 2 * _GATES, _reset, _step)

    def render(self, agent: int) -> Array:
        from icarus.environments.worlds import pictures

        plane = self.observe()[agent]
        return pictures.slalom(plane[_ROLL], plane[_PITCH], plane[_GATE_SENSORS:].reshape(_GATES, -1))


@kernel
def _reset(fleet: Fleet, worlds: Array) -> None:
    for row in range(len(worlds)):
        if worlds[row]:
            course, plane, side, height = fleet.motion[row], fleet.shown[row], 0.0, 1000.0
            course[_X] = course[_Y] = course[_MISSED] = course[_PASSED] = 0.0
            plane[_ROLL], plane[_PITCH], plane[_HEADING], plane[_ALTITUDE] = 0.0, 0.0, 0.0, height
            for gate in range(_GATES):
                side, height = side + draw(fleet, row, -100.0, 100.0), height + draw(fleet, row, -60.0, 60.0)
                course[_CENTRES + 2 * gate], course[_CENTRES + 2 * gate + 1] = side, height
            _look(course, plane)


@kernel
def _step(fleet: Fleet, actions: Array, active: Array, outcome: Outcome) -> None:
    for row in range(len(active)):
        if not active[row]:
            continue
        course, plane = fleet.motion[row], fleet.shown[row]
        _fly(course, plane, actions[row, 0], actions[row, 1])
        _look(course, plane)
        outcome.reward[row], ahead = 0.0, 0.0
        for gate in range(int(course[_PASSED]), _GATES):
            forward, side, up = _offset(course, plane, gate)
            if forward <= 0:
                outcome.reward[row] = abs(side) <= _HALF_WIDTH and abs(up) <= _HALF_HEIGHT
                course[_MISSED] += math.hypot(side, up)
                course[_PASSED] += 1
            else:
                ahead += math.sqrt(forward * forward + side * side + up * up)
        close_step(fleet, row, course[_PASSED] == _GATES, (course[_MISSED] + ahead) / _GATES, outcome)


@inlined
def _fly(course: Array, plane: Array, sideways: float, back: float) -> None:
    plane[_ROLL] = within(plane[_ROLL] + _ROLL_STEP * sideways, _MAX_ROLL)
    plane[_PITCH] = within(plane[_PITCH] + _PITCH_STEP * back, _MAX_PITCH)
    plane[_HEADING] += _TURN * math.tan(math.radians(plane[_ROLL]))
    pitch, heading = math.radians(plane[_PITCH]), math.radians(plane[_HEADING])
    course[_X] += _SPEED * math.cos(pitch) * math.cos(heading)
    course[_Y] += _SPEED * math.cos(pitch) * math.sin(heading)
    plane[_ALTITUDE] += _SPEED * math.sin(pitch)


@inlined
def _offset(course: Array, plane: Array, gate: int) -> tuple[float, float, float]:
    side, height = course[_CENTRES + 2 * gate], course[_CENTRES + 2 * gate + 1]
    return _SPACING * (gate + 1) - course[_X], side - course[_Y], height - plane[_ALTITUDE]


@inlined
def _look(course: Array, plane: Array) -> None:
    for gate in range(_GATES):
        forward, side, up = _offset(course, plane, gate)
        view = plane[_GATE_SENSORS + _VIEW_SIZE * gate :]
        view[0] = math.degrees(math.atan2(side - _HALF_WIDTH, forward)) - plane[_HEADING]
        view[1] = math.degrees(math.atan2(side + _HALF_WIDTH, forward)) - plane[_HEADING]
        view[2] = math.degrees(math.atan2(up + _HALF_HEIGHT, forward)) - plane[_PITCH]
        view[3] = math.degrees(math.atan2(up - _HALF_HEIGHT, forward)) - plane[_PITCH]
        view[4] = forward
