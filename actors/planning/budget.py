"""Long work is a generator that yields the work done since it last did, so that its caller can pause or drop it.

A unit of work is one elementary step of a kernel, which takes a few nanoseconds.
"""

from collections.abc import Callable, Generator

import numpy as np

from icarus.runtime.module import Array

type Working[Outcome] = Generator[int, None, Outcome]

SLICE = 1_000_000
"""How much a kernel does before it returns."""
DONE, PAUSED, FULL, EXHAUSTED = range(4)
"""Why a kernel has returned."""
NONE = -1
_MOST_ROWS = 2**31 - 1


class OutOfRoom(Exception):
    pass


class Overdue(Exception):
    pass


class Room:
    """The bytes that one attempt may still take."""

    def __init__(self, left: int, is_overdue: Callable[[int], bool] = lambda _: False) -> None:
        self.left, self._is_overdue = left, is_overdue

    def charge(self, work: int) -> None:
        """For work at a place from which it cannot yield."""
        if self._is_overdue(work):
            raise Overdue

    def take(self, size: int) -> None:
        self.left -= size
        if self.left < 0:
            raise OutOfRoom

    def grown(self, array: Array, rows: int) -> Array:
        """With at least so many rows. The old ones stay paid for, which covers the moment at which both exist."""
        if rows <= len(array):
            return array
        rows, row_bytes = max(rows, 2 * len(array)), array.strides[0]
        if rows > _MOST_ROWS:
            raise OutOfRoom
        self.take(rows * row_bytes - array.nbytes // 2)
        larger = np.zeros((rows, *array.shape[1:]), array.dtype)
        larger[: len(array)].view(np.uint8)[...] = array.view(np.uint8)
        return larger


def finished[Outcome](work: Working[Outcome]) -> Outcome:
    try:
        while True:
            next(work)
    except StopIteration as stop:
        outcome: Outcome = stop.value
        return outcome
