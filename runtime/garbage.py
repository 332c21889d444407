"""When Python looks for cycles of objects."""

import gc
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_SECONDS_TO_GROW_OLD = 2.0
"""With those thresholds, nothing reaches the oldest generation sooner. Searching that takes a tenth of a second."""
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
    began = time.monotonic()
    with collecting_seldom():
        yield
    gc.collect(1 if time.monotonic() - began < _SECONDS_TO_GROW_OLD else 2)
