"""Each actor logs JSON lines to a file of its own in the run folder. A log that cannot be written stops nothing."""

import ctypes
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO, cast

import structlog
from structlog.typing import FilteringBoundLogger

from icarus.runtime.errors import StorageFailed
from icarus.runtime.storage import Location

_PIECE_BYTES, _SENDING_SECONDS = 1 << 18, 5.0


def output_file(run: Location, name: str) -> Path | None:
    """For what a process prints, if the run folder is on its disk."""
    if not run.on_disk:
        return None
    with run.trying("be written"):
        (run.on_disk / "logs").mkdir(exist_ok=True)
        (path := run.on_disk / "logs" / name).touch()
    return path


def flush_output() -> None:
    """Empties Python's buffer of standard output and C's, which a simulator may have filled."""
    with suppress(OSError):
        sys.stdout.flush()
    ctypes.CDLL(None).fflush(None)


@contextmanager
def open_log(run: Location, actor: str, generation: int) -> Iterator[FilteringBoundLogger]:
    """Leaves structlog's global configuration, which belongs to the user's program, alone."""
    path = output_file(run, f"{actor}.jsonl")
    file = _Appended(path) if path else _InPieces(run / "logs", f"{actor}.{generation}")
    try:
        yield structlog.wrap_logger(
            structlog.WriteLogger(cast(TextIO, file)),
            processors=[
                structlog.processors.add_log_level,
                structlog.processors.TimeStamper(fmt="iso"),
                structlog.processors.JSONRenderer(),
            ],
            wrapper_class=structlog.make_filtering_bound_logger("debug"),
            context_class=dict,
        ).bind(actor=actor, pid=os.getpid(), generation=generation)
    finally:
        file.close()


class _Appended:
    def __init__(self, path: Path) -> None:
        self._file = path.open("ab", buffering=0)
        self.close = self._file.close

    def write(self, line: str) -> None:
        with suppress(OSError):
            self._file.write(line.encode())

    def flush(self) -> None:
        pass


class _InPieces:
    """For a store that cannot append: the latest piece is written again as it grows, but not for every line."""

    def __init__(self, folder: Location, stem: str) -> None:
        self._folder, self._stem = folder, stem
        self._piece, self._content, self._sent, self._due = 0, bytearray(), 0, 0.0

    def write(self, line: str) -> None:
        self._content += line.encode()

    def flush(self) -> None:
        if time.monotonic() >= self._due or len(self._content) >= _PIECE_BYTES:
            self.close()

    def close(self) -> None:
        if len(self._content) > self._sent:
            with suppress(StorageFailed):
                (self._folder / f"{self._stem}-{self._piece:04}.jsonl").write(bytes(self._content), durable=False)
        if len(self._content) >= _PIECE_BYTES:
            self._piece, self._content = self._piece + 1, bytearray()
        self._sent, self._due = len(self._content), time.monotonic() + _SENDING_SECONDS
