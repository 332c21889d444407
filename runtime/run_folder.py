"""The run folder: who owns it, the run's status, and the request to stop."""

import fcntl
import itertools
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, BinaryIO, Literal, Self

from icarus.runtime.errors import UsageError
from icarus.runtime.files import read_json, write_json

State = Literal["running", "finished", "stopped", "failed"]
EXPORT_DUE = ".export-due"
"""Is in the folder from a run's start until its memory has been written, so that resuming can make up for a crash."""


@dataclass(frozen=True)
class Status:
    state: State
    step: int = 0
    """Steps that every cohort still at work has taken."""
    checkpoint: int | None = None
    """The step that `resume` would go on from."""
    progress: float = 0.0
    generation: int = 0
    """How many times the run has been resumed."""
    actors: list[dict[str, Any]] = field(default_factory=list)
    message: str | None = None
    """Why the run failed, or what it is waiting for."""


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._status, self._lock, self._stop = path / "status.json", path / ".lock", path / ".stop"

    @classmethod
    def create(cls, path: Path) -> Self:
        """Takes a folder that is new or empty. Of two runs that try at once, one gets it."""
        try:
            path.mkdir(parents=True, exist_ok=True)
            if any(path.iterdir()):
                raise FileExistsError
            (path / ".lock").touch(exist_ok=False)
        except FileExistsError:
            advice = "; `icarus resume` goes on with the run in it" if (path / "status.json").exists() else ""
            raise UsageError(f"{path}: exists already, and is never overwritten{advice}") from None
        except OSError as error:
            raise UsageError(f"{path}: cannot make the run folder: {error.strerror}") from None
        return cls(path)

    @classmethod
    def create_under(cls, parent: Path, name: str) -> Self:
        stem = f"{name}-{time.strftime('%Y%m%d-%H%M%S')}"
        for number in itertools.count(1):
            path = parent / (stem if number == 1 else f"{stem}-{number}")
            try:
                path.mkdir(parents=True)
            except FileExistsError:
                continue
            except OSError as error:
                raise UsageError(f"{path}: cannot make the run folder: {error.strerror}") from None
            break
        return cls.create(path)

    @classmethod
    def open(cls, path: Path) -> Self:
        folder = cls(path)
        if not folder._status.is_file():
            raise UsageError(f"{path}: " + ("not a run folder: no status.json" if path.exists() else "no such run"))
        return folder

    @contextmanager
    def owned(self) -> Iterator[BinaryIO]:
        """Marks the run as alive for as long as any process holds the file given."""
        try:
            lock = self._lock.open("ab")
        except OSError as error:
            raise UsageError(f"{self.path}: cannot write to the run folder: {error.strerror}") from None
        with lock:
            # A reader of the status holds the lock for an instant, so ask more than once.
            for _ in range(20):
                if _try_lock(lock, fcntl.LOCK_EX):
                    break
                time.sleep(0.01)
            else:
                raise UsageError(f"{self.path}: the run is still going")
            self._stop.unlink(missing_ok=True)
            try:
                yield lock
            finally:
                self._stop.unlink(missing_ok=True)

    def status(self) -> Status:
        """The status for an outsider: a run whose processes are gone is not running, whatever it last wrote."""
        # Looking before and after keeps a run that starts or ends just now from passing for dead.
        was_owned = self._is_owned()
        status = self.written_status()
        if status.state == "running" and not was_owned and not self._is_owned():
            return replace(status, state="failed", message="the run's processes were killed")
        return status

    def written_status(self) -> Status:
        try:
            return Status(**read_json(self._status))
        except TypeError:
            raise UsageError(f"{self._status}: damaged: not the fields of a status") from None

    def write_status(self, status: Status) -> None:
        write_json(self._status, asdict(status), durable=status.state != "running" or not status.actors)

    def mark_ended(self, state: State, message: str | None = None) -> None:
        """Ends the status of a run whose supervisor did not get to it."""
        status = self.written_status()
        if status.state == "running":
            self.write_status(replace(status, state=state, message=message))

    def request_stop(self) -> None:
        self._stop.touch()

    def stop_requested(self) -> bool:
        return self._stop.exists()

    def _is_owned(self) -> bool:
        try:
            with self._lock.open("rb") as lock:
                return not _try_lock(lock, fcntl.LOCK_SH)
        except FileNotFoundError:
            return False


def _try_lock(file: BinaryIO, mode: int) -> bool:
    try:
        fcntl.flock(file, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
