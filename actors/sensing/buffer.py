"""The sensory buffer: the latest reading of each sensor, which changes only when that sensor is read."""

from typing import NamedTuple

import numpy as np

from icarus.runtime.kernels import BLOCK, block_from, inlined, kernel, unsigned
from icarus.runtime.module import Array


class Buffer(NamedTuple):
    held: Array
    reads: Array
    """The sensors that have been read in this step."""


@inlined
def take_wanted(buffer: Buffer, wanted: Array, values: Array, agents: range) -> bool:
    """Says whether all that is now held is a number."""
    held, reads, sensors = buffer.held, buffer.reads, unsigned(buffer.held.shape[1])
    for sensor in range(sensors):
        word, bit = wanted[sensor // np.uint64(64)], np.uint64(1) << sensor % np.uint64(64)
        for agent in agents:
            reads[agent, sensor] = word[agent] & bit != 0
    start, stop = agents.start, agents.stop
    return take_readings(reads[start:stop].reshape(-1), values[start:stop].reshape(-1), held[start:stop].reshape(-1))


@kernel
def request_unread(wanted: Array, reads: Array, request: Array) -> None:
    """Asks for the wanted sensors that this cycle has not read yet, and marks them read."""
    for block in range(0, len(request), BLOCK):
        for sensor in range(request.shape[1]):
            word, bit = wanted[sensor // 64], np.uint64(1) << np.uint64(sensor % 64)
            for agent in block_from(block, len(request)):
                is_wanted = word[agent] & bit != 0
                request[agent, sensor] = is_wanted & ~reads[agent, sensor]
                reads[agent, sensor] = is_wanted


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
