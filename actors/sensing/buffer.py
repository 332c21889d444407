"""The sensory buffer: the latest reading of each sensor, which changes only when that sensor is read."""

import numpy as np

from icarus.runtime.kernels import inlined, kernel
from icarus.runtime.module import Array


@inlined
def _is_wanted(wanted: Array, agent: int, sensor: int) -> bool:
    return bool((wanted[agent, sensor >> 6] >> np.uint64(sensor & 63)) & np.uint64(1))


@kernel
def request_unread(wanted: Array, active: Array, reads: Array, request: Array) -> None:
    """Asks for the wanted sensors that this cycle has not read yet, and marks them read."""
    for agent in range(len(request)):
        for sensor in range(request.shape[1]):
            request[agent, sensor] = _is_wanted(wanted, agent, sensor) & active[agent] & ~reads[agent, sensor]
            reads[agent, sensor] |= request[agent, sensor]


@kernel
def take_readings(request: Array, values: Array, held: Array) -> bool:
    """Says whether all that was taken is a number. The arrays are flat."""
    sound = True
    for index in range(len(held)):
        value, old = values[index], held[index]
        value = value if request[index] else old
        held[index] = value
        sound &= value == value
    return sound
