"""The keeper: a child process of the launcher that owns the embedded Ray, and removes every trace of it.

Being a process keeps Ray's settings, token and signal handlers out of the user's program. Having its own session
keeps Ctrl-C and Ctrl-Z away from Ray. And it outlives a killed launcher long enough to checkpoint and tidy up,
and one that detaches for as long as the run takes.
"""

import os
import pickle
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO, NoReturn, Protocol

from icarus.runtime import embedded_ray
from icarus.runtime.errors import IcarusError, RunFailed, UsageError, explained
from icarus.runtime.logs import output_file
from icarus.runtime.processes import adopt_orphans, end_descendants
from icarus.runtime.run_folder import RunFolder
from icarus.runtime.scratch import new_scratch_folder

_ABORT, _RELEASE = b"!", b"+"
_ORPHAN_SECONDS = 60
"""How long a run whose launcher has died may take to checkpoint."""
_LAST_WORDS = 12_000
"""Characters of a failure. Any more might not fit into a pipe that is read only afterwards."""

_leaving = threading.Lock()


class Task(Protocol):
    """A run or a sweep."""

    @property
    def folder(self) -> RunFolder: ...

    @property
    def import_path(self) -> tuple[str, ...]: ...

    def run_on_ray(self, scratch: Path | None) -> None: ...


def run_embedded(job: Task, lock: BinaryIO | None, may_leave: Callable[[], bool]) -> None:
    """Runs the job under a keeper, which shares the run folder's lock. Any exception here aborts the run."""
    output_path, scratch = output_file(job.folder.location, "ray.out"), new_scratch_folder()
    with (output_path or Path(os.devnull)).open("ab") as output:
        keeper = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=output,
            cwd=scratch,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(job.import_path)},
            pass_fds=[lock.fileno()] if lock else [],
            start_new_session=True,
        )
    assert keeper.stdin and keeper.stdout
    leaves = False
    with keeper.stdout:
        try:
            with suppress(BrokenPipeError):
                pickle.dump((job, scratch), keeper.stdin)
                keeper.stdin.flush()
            # A signal that lands on another thread would not wake this one from a blocking wait to run its handler.
            while keeper.poll() is None and not (leaves := may_leave()):
                time.sleep(0.02)
        finally:
            with suppress(BrokenPipeError), keeper.stdin:
                keeper.stdin.write(_RELEASE if leaves else _ABORT)
            if leaves:
                threading.Thread(target=keeper.wait, daemon=True).start()
            else:
                _end(keeper, scratch)
        if not leaves and keeper.returncode:
            kind = UsageError if keeper.returncode == UsageError.exit_code else RunFailed
            hint = f"; see {output_path}" if output_path else ""
            raise kind(keeper.stdout.read().decode() or f"the embedded Ray ended with code {keeper.returncode}{hint}")


def _end(keeper: subprocess.Popen[bytes], scratch: Path) -> None:
    with suppress(subprocess.TimeoutExpired):
        keeper.wait(10)
    # Only a keeper that was killed, or is stuck, leaves anything for this.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(keeper.pid, signal.SIGKILL)
    keeper.wait()
    shutil.rmtree(scratch, ignore_errors=True)


def _keep() -> NoReturn:
    adopt_orphans()
    launcher = os.dup(1)  # a failure must reach it even if the run folder's disk is full
    os.dup2(2, 1)
    job, scratch = pickle.load(sys.stdin.buffer)
    leave = partial(_leave, job, scratch, launcher)
    threading.Thread(target=_watch_launcher, args=(job, leave), daemon=True).start()
    try:
        embedded_ray.start(scratch)
        job.run_on_ray(scratch)
    except BaseException as error:
        leave(explained(error, "the embedded Ray"))
    leave(None)


def _watch_launcher(job: Task, leave: Callable[[None], NoReturn]) -> None:
    if (word := sys.stdin.buffer.read(1)) == _RELEASE:
        return
    if word != _ABORT:
        with suppress(IcarusError):
            job.folder.request_stop()
        time.sleep(_ORPHAN_SECONDS)
    leave(None)


def _leave(job: Task, scratch: Path, launcher: int, failure: IcarusError | None) -> NoReturn:
    _leaving.acquire()
    try:
        end_descendants()  # `ray.shutdown` would miss what a half-started Ray has spawned
        shutil.rmtree(scratch, ignore_errors=True)
        if failure:
            with suppress(OSError):
                os.write(launcher, str(failure)[-_LAST_WORDS:].encode(errors="replace"))
            job.folder.mark_ended("failed", str(failure))
    finally:
        os._exit(failure.exit_code if failure else 0)


if __name__ == "__main__":
    _keep()
