"""When Python looks for cycles of objects."""

import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_lock, _usual = threading.Lock(), list[tuple[int, int, int]]()
"""The thresholds that each block under way has found. Only the first's are the program's own."""


@contextmanager
def collecting_seldom() -> Iterator[None]:
    """A batch, an import or a compilation is thousands of small objects, which it would search again and again."""
    with _lock:
        _usual.append(thresholds := gc.get_threshold())
        gc.set_threshold(thresholds[0] and max(thresholds[0], 200_000), max(thresholds[1], 50))
    try:
        yield
    finally:
        with _lock:
            gc.set_threshold(*_usual.pop())


@contextmanager
def collecting_after() -> Iterator[None]:
    """For a whole run. Its environments may hold much memory in few objects, which Python would not notice."""
    before, generation = _promotions(), 2
    try:
        with collecting_seldom():
            yield
        generation = 1 if _promotions() == before else 2  # searching the oldest takes a tenth of a second
    finally:
        gc.collect(generation)  # a failure still holds its own run, but no longer those before


def _promotions() -> int:
    """How often objects have been moved to the oldest generation."""
    return sum(each["collections"] for each in gc.get_stats()[1:])
