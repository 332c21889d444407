"""The truck of Langley (1997), with the equations of Anderson and Miller's "Challenging Control Problems" (1991)."""

import math

from icarus.environments.protocol import Outcome
from icarus.environments.spaces import ActionSpace
from icarus.environments.worlds.vehicle import Fleet, Vehicle, close_step, draw, within
from icarus.runtime.kernels import inlined, kernel
from icarus.runtime.module import Array

_SPEED, _TRAILER_LENGTH, _WHOLE_LENGTH = 1.0, 14.0, 20.0
_WHEEL_STEP, _MAX_WHEEL, _MAX_HITCH, _WORTHLESS = 10.0, 70.0, 90.0, 30.0
_X, _Y, _TRAILER, _HITCH, _WHEEL = range(5)


class Truck(Vehicle):
    """A cab and a trailer that back towards a dock at x = 0, by a metre a step.

    Observation: `x` and `y` of the trailer's rear (m); the angles (degrees) of the `trailer`, of the cab against it
    (`hitch`, within 90) and of the `wheel`s (within 70).
    Actions: -1, 0 or 1 times 10 degrees more on the wheels.
    Reward: on docking, 1 less a thirtieth for each degree of error, but not below 0.
    Measures: `error`, the trailer's absolute angle at the end.
    Episodes: start 50 to 70 m away, with the trailer at 10 to 30 degrees and the hitch within 5; terminated at the
    dock, truncated after `cycles` steps.
    """

    sensor_names = ("x", "y", "trailer", "hitch", "wheel")
    actions = ActionSpace.discrete(3, start=-1)

    def __init__(self, worlds: range, seed: int, cycles: int = 90) -> None:
        super().__init__(worlds, seed, cycles, 0, _reset, _step)

    def render(self, agent: int) -> Array:
        from icarus.environments.worlds import pictures

        return pictures.truck(*self.observe()[agent])


@kernel
def _reset(fleet: Fleet, worlds: Array) -> None:
    for row in range(len(worlds)):
        if worlds[row]:
            truck = fleet.shown[row]
            truck[_X], truck[_Y], truck[_WHEEL] = draw(fleet, row, 50.0, 70.0), 0.0, 0.0
            truck[_TRAILER], truck[_HITCH] = draw(fleet, row, 10.0, 30.0), draw(fleet, row, -5.0, 5.0)


@kernel
def _step(fleet: Fleet, actions: Array, active: Array, outcome: Outcome) -> None:
    for row in range(len(active)):
        if active[row]:
            truck = fleet.shown[row]
            truck[_WHEEL] = within(truck[_WHEEL] + _WHEEL_STEP * actions[row, 0], _MAX_WHEEL)
            _back_up(truck)
            error, has_docked = abs(truck[_TRAILER]), truck[_X] <= 0
            outcome.reward[row] = max(1 - error / _WORTHLESS, 0.0) * has_docked
            close_step(fleet, row, has_docked, error, outcome)


@inlined
def _back_up(truck: Array) -> None:
    trailer, hitch, wheel = math.radians(truck[_TRAILER]), math.radians(truck[_HITCH]), math.radians(truck[_WHEEL])
    pushed = _SPEED * math.cos(wheel)
    moved = pushed * math.cos(hitch)
    truck[_X] -= moved * math.cos(trailer)
    truck[_Y] -= moved * math.sin(trailer)
    trailer_turn = -math.degrees(math.asin(pushed * math.sin(hitch) / _TRAILER_LENGTH))
    cab_turn = math.degrees(math.asin(_SPEED * math.sin(wheel) / _WHOLE_LENGTH))
    truck[_TRAILER] = (truck[_TRAILER] + trailer_turn + 180) % 360 - 180
    truck[_HITCH] = within(truck[_HITCH] + cab_turn - trailer_turn, _MAX_HITCH)
