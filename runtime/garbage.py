"""How often Python looks for cycles of objects."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collecting_seldom() -> Iterator[None]:
    """A batch, an import or a compilation is thousands of small objects, which it would search again and again."""
    thresholds = gc.get_threshold()
    gc.set_threshold(thresholds[0] and max(thresholds[0], 200_000), max(thresholds[1], 50))
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
