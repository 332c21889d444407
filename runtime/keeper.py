"""The keeper: a child process of the launcher that owns the embedded Ray, and removes every trace of it.

Being a process keeps Ray's settings, token and signal handlers out of the user's program. Having its own session
keeps Ctrl-C and Ctrl-Z away from Ray. And it outlives a killed launcher long enough to checkpoint and tidy up.
"""

import os
import pickle
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NoReturn

from icarus.runtime import embedded_ray
from icarus.runtime.errors import IcarusError, RunFailed, UsageError, explained
from icarus.runtime.job import Job
from icarus.runtime.logs import log_folder
from icarus.runtime.processes import adopt_orphans, end_descendants
from icarus.runtime.run_folder import RunFolder

_ABORT = b"!"
_ORPHAN_SECONDS = 60
"""How long a run whose launcher has died may take to checkpoint."""

_leaving = threading.Lock()


def run_embedded(job: Job, scratch: Path, lock: BinaryIO) -> None:
    """Runs the job under a keeper, which shares the run folder's lock. Any exception here aborts the run."""
    output_path = log_folder(job.folder) / "ray.out"
    with output_path.open("ab") as output:
        keeper = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            cwd=scratch,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(job.import_path)},
            pass_fds=[lock.fileno()],
            start_new_session=True,
        )
    assert keeper.stdin
    try:
        with suppress(BrokenPipeError):
            pickle.dump((job, scratch), keeper.stdin)
            keeper.stdin.flush()
        # A signal that lands on another thread would not wake this one from a blocking wait to run its handler.
        while keeper.poll() is None:
            time.sleep(0.02)
    finally:
        with suppress(BrokenPipeError), keeper.stdin:
            keeper.stdin.write(_ABORT)
        with suppress(subprocess.TimeoutExpired):
            keeper.wait(10)
        # Only a keeper that was killed, or is stuck, leaves anything for this.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(keeper.pid, signal.SIGKILL)
        keeper.wait()
    if keeper.returncode:
        message = RunFolder(job.folder).written_status().message
        kind = UsageError if keeper.returncode == UsageError.exit_code else RunFailed
        raise kind(message or f"the embedded Ray ended with code {keeper.returncode}; see {output_path}")


def _keep() -> NoReturn:
    adopt_orphans()
    job, scratch = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_watch_launcher, args=(job, scratch), daemon=True).start()
    try:
        embedded_ray.start(scratch)
        from icarus.runtime.ray_actors import run_on_ray

        run_on_ray(job, scratch)
    except BaseException as error:
        _leave(job, scratch, explained(error, "the embedded Ray"))
    _leave(job, scratch, None)


def _watch_launcher(job: Job, scratch: Path) -> None:
    if sys.stdin.buffer.read(1) != _ABORT:
        with suppress(OSError):
            RunFolder(job.folder).request_stop()
        time.sleep(_ORPHAN_SECONDS)
    _leave(job, scratch, None)


def _leave(job: Job, scratch: Path, failure: IcarusError | None) -> NoReturn:
    _leaving.acquire()
    try:
        end_descendants()  # `ray.shutdown` would miss what a half-started Ray has spawned
        shutil.rmtree(scratch, ignore_errors=True)
        if failure:
            print(failure, flush=True)
            RunFolder(job.folder).mark_ended("failed", str(failure))
    finally:
        os._exit(failure.exit_code if failure else 0)


if __name__ == "__main__":
    _keep()
