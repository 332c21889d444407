"""The run folder: who owns it, the run's status, and the request to stop."""

import fcntl
import itertools
import secrets
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, BinaryIO, Literal, Self

from icarus.runtime.errors import Damaged, RunFailed, StorageFailed, UsageError
from icarus.runtime.files import read_json, write_json
from icarus.runtime.storage import Location, Place

State = Literal["running", "finished", "stopped", "failed"]
EXPORT_DUE = ".export-due"
"""Is in the folder from a run's start until its memory has been written, so that resuming can make up for a crash."""
SWEEP = "sweep.json"
"""Marks the folder of a sweep, which has a status but no checkpoints."""
SILENT_SECONDS = 20.0
"""A run that no lock vouches for is taken for dead after so long without a heartbeat."""
_STATUS, _LOCK, _STOP, _CLAIM = "status.json", ".lock", ".stop", ".claim"


@dataclass(frozen=True)
class Status:
    state: State
    step: int = 0
    """Steps that every cohort still at work has taken."""
    checkpoint: int | None = None
    """The step that `resume` would go on from."""
    progress: float = 0.0
    generation: int = 0
    """How many times the run has been resumed, or has recovered."""
    actors: list[dict[str, Any]] = field(default_factory=list)
    message: str | None = None
    """Why the run failed, or what it is waiting for."""
    recoveries: int = 0
    losses: dict[str, int] = field(default_factory=dict)
    """How often each actor has been lost since the checkpoint."""
    heartbeat: float | None = None
    """When this was written, in Unix time, by a run on a cluster or in a bucket."""


@dataclass(frozen=True)
class RunFolder:
    location: Location
    claim: str | None = None
    """That of one launch. Only the latest may write, which fences a run that was wrongly taken for dead."""

    @classmethod
    def create(cls, place: Place | None, name: str) -> Self:
        """Takes a folder that is new or empty; with no `place`, one under `runs` that is called after `name`.

        Of two runs that try at once on a disk, one gets it.
        """
        location = Location.of(_new_folder(name) if place is None else place)
        try:
            if path := location.on_disk:
                path.mkdir(parents=True, exist_ok=True)
            if location.names():
                raise FileExistsError
            if path:
                (path / _LOCK).touch(exist_ok=False)
        except FileExistsError:
            advice = "; `icarus resume` goes on with the run in it" if (location / _STATUS).exists() else ""
            raise UsageError(f"{location}: exists already, and is never overwritten{advice}") from None
        except OSError as error:
            raise UsageError(f"{location}: cannot make the run folder: {error.strerror}") from None
        return cls(location)

    @classmethod
    def open(cls, place: Place) -> Self:
        location = Location.of(place)
        if not (location / _STATUS).exists():
            cause = "not a run folder: no status.json" if location.exists() else "no such run"
            raise UsageError(f"{location}: {cause}")
        return cls(location)

    def refuse_a_sweep(self) -> None:
        if (self.location / SWEEP).exists():
            raise UsageError(f"{self.location}: is a sweep, not a run; its table.csv has each run's seed and settings")

    @property
    def poll_seconds(self) -> float:
        """How often to look at it, or to write the status. A bucket charges by the request."""
        return 1.0 if self.location.is_url else 0.2

    @contextmanager
    def locked(self) -> Iterator[BinaryIO | None]:
        """On a disk, marks the run as alive for as long as any process holds the file given."""
        if not (path := self.location.on_disk):
            yield None
            return
        try:
            lock = (path / _LOCK).open("ab")
        except OSError as error:
            raise UsageError(f"{path}: cannot write to the run folder: {error.strerror}") from None
        with lock:
            # A reader of the status holds the lock for an instant, and a run that has ended for a little longer.
            for attempt in itertools.count():
                if _try_lock(lock, fcntl.LOCK_EX):
                    break
                if attempt >= 20 and (attempt >= 500 or self.last_status().state == "running"):
                    raise self.still_going()
                time.sleep(0.01)
            yield lock

    def is_beating(self) -> bool:
        """Listens for a heartbeat, since another machine's clock may be wrong."""
        status = self.last_status()
        if status.state != "running" or status.heartbeat is None:
            return False
        silence = min(max(time.time() - status.heartbeat, 0), SILENT_SECONDS - 3)
        for _ in range(round((SILENT_SECONDS - silence) / self.poll_seconds)):
            time.sleep(self.poll_seconds)
            if (now := self.last_status()) != status:
                return now.state == "running"
        return False

    def claimed(self) -> Self:
        (self.location / _STOP).remove()
        (self.location / _CLAIM).write((claim := secrets.token_hex(8)).encode())
        return replace(self, claim=claim)

    def holds_claim(self) -> bool:
        with suppress(OSError):
            return (self.location / _CLAIM).read_bytes().decode() == self.claim
        return False

    def is_on_this_node(self) -> bool:
        with suppress(StorageFailed):
            return self.holds_claim()
        return False

    def check_claim(self) -> None:
        if not self.holds_claim():
            raise RunFailed(f"{self.location}: has been removed, or the run has been resumed elsewhere")

    def status(self) -> Status:
        """The status for an outsider: a run whose processes are gone is not running, whatever it last wrote."""
        # Looking before and after keeps a run that starts or ends just now from passing for dead.
        was_locked = self._is_locked()
        status = self.written_status()
        if status.state != "running" or was_locked or self._is_locked():
            return status
        if status.heartbeat is None:
            return replace(status, state="failed", message="the run's processes were killed")
        if (silence := time.time() - status.heartbeat) > SILENT_SECONDS:
            cause = "it has been killed, or has lost its cluster or its store"
            return replace(status, state="failed", message=f"no word from the run for {silence:,.0f} s: {cause}")
        return status

    def written_status(self) -> Status:
        try:
            return Status(**read_json(self.location / _STATUS))
        except TypeError:
            raise Damaged(f"{self.location / _STATUS}: damaged: not the fields of a status") from None

    def last_status(self) -> Status:
        """A power cut may have spoilt the file, which must not keep a run from being resumed."""
        try:
            return self.written_status()
        except Damaged as error:
            return Status("failed", message=str(error))

    def write_status(self, status: Status, *, durable: bool = True) -> None:
        self.check_claim()
        write_json(self.location / _STATUS, asdict(status), durable=durable)

    def mark_ended(self, state: State, message: str | None = None) -> None:
        """Ends the status of a run whose supervisor did not get to it."""
        status = self.written_status()
        if status.state == "running":
            self.write_status(replace(status, state=state, message=message))

    def request_stop(self) -> None:
        (self.location / _STOP).write(b"", durable=False)

    def stop_and_wait(self) -> None:
        said = None
        if self.written_status().state == "running":
            self.request_stop()
        while (now := self.status()).state == "running" or self.is_beating():
            if now.message not in (None, said):
                print(said := now.message, file=sys.stderr)
            time.sleep(self.poll_seconds)

    def stop_requested(self) -> bool:
        return (self.location / _STOP).exists()

    def still_going(self) -> UsageError:
        return UsageError(f"{self.location}: the run is still going; `icarus stop` ends it")

    def _is_locked(self) -> bool:
        if path := self.location.on_disk:
            with suppress(FileNotFoundError), (path / _LOCK).open("rb") as lock:
                return not _try_lock(lock, fcntl.LOCK_SH)
        return False


def _try_lock(file: BinaryIO, mode: int) -> bool:
    try:
        fcntl.flock(file, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _new_folder(name: str) -> Path:
    stem = f"{name}-{time.strftime('%Y%m%d-%H%M%S')}"
    for number in itertools.count(1):
        path = Path("runs", stem if number == 1 else f"{stem}-{number}")
        try:
            path.mkdir(parents=True)
        except FileExistsError:
            continue
        except OSError as error:
            raise UsageError(f"{path}: cannot make the run folder: {error.strerror}") from None
        break
    return path
