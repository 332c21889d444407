"""Keeps processes from outliving those that started them. The kernel helps only on Linux."""

import ctypes
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import psutil

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36


def ending_with_parent() -> Callable[[], object] | None:
    """For a child to call as it starts. It is then killed when the thread that started it ends, however that is."""
    return partial(ctypes.CDLL(None).prctl, _PR_SET_PDEATHSIG, int(signal.SIGKILL)) if sys.platform == "linux" else None


def adopt_orphans() -> None:
    """A dead child's own children then stay within reach."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def end_descendants() -> None:
    while descendants := psutil.Process().children(recursive=True):
        for process in descendants:
            with suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(descendants, timeout=0.1)
