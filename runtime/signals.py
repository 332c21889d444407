"""Ctrl-C and SIGTERM."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from icarus.runtime.run_folder import RunFolder


@contextmanager
def stopping_on_signals(folder: RunFolder) -> Iterator[Callable[[], bool]]:
    """The first Ctrl-C or SIGTERM asks for a checkpoint and a stop. A second does not wait."""
    asked_at: float | None = None

    def stop(*_: object) -> None:
        nonlocal asked_at
        if asked_at is None:
            asked_at = time.monotonic()
            folder.request_stop()
        elif time.monotonic() - asked_at > 0.5:  # wrappers such as `timeout` deliver one signal twice
            raise KeyboardInterrupt

    in_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if in_main_thread else ()
    previous = {number: signal.signal(number, stop) for number in numbers}
    try:
        yield lambda: asked_at is not None
    finally:
        for number, handler in previous.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
    if asked_at is not None:
        raise KeyboardInterrupt
