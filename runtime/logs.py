"""Each actor logs JSON lines to a file of its own in the run folder."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import structlog
from structlog.typing import FilteringBoundLogger


def log_folder(run: Path) -> Path:
    folder = run / "logs"
    folder.mkdir(exist_ok=True)
    return folder


def flush_output() -> None:
    """Empties Python's buffer of standard output and C's, which a simulator may have filled."""
    sys.stdout.flush()
    ctypes.CDLL(None).fflush(None)


@contextmanager
def open_log(run: Path, actor: str, **context: object) -> Iterator[FilteringBoundLogger]:
    """Leaves structlog's global configuration, which belongs to the user's program, alone."""
    with (log_folder(run) / f"{actor}.jsonl").open("a", encoding="utf-8") as file:
        yield structlog.wrap_logger(
            structlog.WriteLogger(file),
            processors=[
                structlog.processors.add_log_level,
                structlog.processors.TimeStamper(fmt="iso"),
                structlog.processors.JSONRenderer(),
            ],
            wrapper_class=structlog.make_filtering_bound_logger("debug"),
            context_class=dict,
        ).bind(actor=actor, pid=os.getpid(), **context)
