"""The supervisor watches the hosts, keeps the status and arranges checkpoints. No agent's message passes through it."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Protocol

from structlog.typing import FilteringBoundLogger

from icarus.runtime.checkpoints import Checkpoints
from icarus.runtime.errors import RunFailed, explained
from icarus.runtime.host import Report
from icarus.runtime.job import Job
from icarus.runtime.logs import open_log
from icarus.runtime.orders import Orders
from icarus.runtime.routes import Seat
from icarus.runtime.run_folder import RunFolder, State, Status

_WATCH_SECONDS = 0.2
_STALL_SECONDS = 10.0


class Crew(Protocol):
    """All the hosts of a run."""

    def call(self, method: str, *arguments: object) -> list[Any]:
        """Calls a method of every host at once. Returns when all have, or raises when one does."""

    def pause(self, stretch: int) -> None: ...

    def reports(self) -> list[Report]:
        """The newest reports. It does not wait long for a host that is stuck."""

    def abandon(self) -> None:
        """Closes whatever is still open, without waiting long and without raising."""


def supervise(job: Job, crew: Crew, node: str) -> None:
    """Takes a run to its end, or to a requested stop, and leaves the outcome in its status."""
    with open_log(job.folder, "supervisor", generation=job.generation) as log:
        _Supervisor(job, crew, node, log).run()


class _Supervisor:
    def __init__(self, job: Job, crew: Crew, node: str, log: FilteringBoundLogger) -> None:
        self._job, self._crew, self._node, self._log = job, crew, node, log
        self._folder, self._checkpoints = RunFolder(job.folder), Checkpoints(job.folder)
        self._orders, self._checkpoint = Orders(job.folder), job.start
        self._seconds = 0.0 if job.start is None else self._checkpoints.seconds(job.start)
        self._stretch = 0
        self._checkpoint_due = float("inf")
        self._reports: list[Report] = []
        self._reports_taken = 0
        self._last_change = time.monotonic()
        self._stall: str | None = None
        self._watch_error: Exception | None = None

    def run(self) -> None:
        self._log.info("started", layout=self._job.layout, cohorts=self._job.cohorts, step=self._checkpoint or 0)
        try:
            with self._watching():
                state = self._step_and_save()
                self._crew.call("close")
        except Exception as error:
            failure = explained(error, "the supervisor")
            self._end("failed", str(failure))
            if failure is error:
                raise
            raise failure from error
        else:
            self._end(state)
        finally:
            self._crew.abandon()

    def _step_and_save(self) -> State:
        self._crew.call("start")
        self._crew.call("connect")
        self._log.info("stepping")
        tick = self._checkpoint or 0
        while True:
            self._checkpoint_due = time.monotonic() + self._job.checkpoint_seconds
            tick = self._advance(self._next_cut(tick))
            if self._watch_error:
                raise self._watch_error
            failures = [failure for own in self._crew.call("failures") for failure in own]
            is_over = tick == self._job.steps or all(self._crew.call("finished"))
            with self._orders.delivering(
                [] if is_over or failures or tick == self._checkpoint else self._orders.waiting(), tick
            ) as orders:
                for order in orders:
                    self._crew.call("hear", order)
                if tick != self._checkpoint:
                    self._save(tick)
            if failures:
                raise RunFailed(failures[0])
            if is_over:
                return "finished"
            if self._folder.stop_requested():
                return "stopped"

    def _next_cut(self, tick: int) -> int | None:
        every, last = self._job.checkpoint_steps, self._job.steps
        if every is None:
            return last
        cut = (tick // every + 1) * every
        return cut if last is None else min(cut, last)

    def _advance(self, until: int | None) -> int:
        """Lets the cohorts run freely until the watcher pauses them, then brings them all to one tick."""
        began = time.perf_counter()
        ticks: list[int] = self._crew.call("advance", until, self._stretch)
        self._checkpoint_due = float("inf")
        self._stretch += 1
        if min(ticks) < max(ticks):
            self._crew.call("advance", max(ticks), None)
        self._seconds += time.perf_counter() - began
        return max(ticks)

    def _save(self, tick: int) -> None:
        began = time.perf_counter()
        parts = [part for written in self._crew.call("save", tick) for part in written]
        self._checkpoints.commit(tick, parts, self._seconds)
        self._checkpoint = tick
        self._log.info("checkpoint", step=tick, seconds=round(time.perf_counter() - began, 3))

    @contextmanager
    def _watching(self) -> Iterator[None]:
        over = threading.Event()
        watcher = threading.Thread(target=self._watch, args=(over,), name="icarus-supervisor", daemon=True)
        watcher.start()
        try:
            yield
        finally:
            over.set()
            watcher.join()

    def _watch(self, over: threading.Event) -> None:
        while not over.wait(_WATCH_SECONDS):
            stretch = self._stretch
            try:
                self._take_reports()
                self._note_stall()
                self._folder.write_status(self._status("running", self._stall))
            except Exception as error:
                self._watch_error = error
            is_trouble = self._watch_error or any(report.has_failed for report in self._reports)
            is_asked = self._folder.stop_requested() or self._orders.waiting()
            if is_trouble or is_asked or time.monotonic() >= self._checkpoint_due:
                self._crew.pause(stretch)

    def _take_reports(self) -> None:
        reports = self._crew.reports()
        self._reports_taken += len(reports)
        if [report.tick for report in reports] != [report.tick for report in self._reports]:
            self._last_change, self._stall = time.monotonic(), None
        self._reports = reports

    def _note_stall(self) -> None:
        if self._stall or time.monotonic() - self._last_change < _STALL_SECONDS:
            return
        busy = [self._job.title_of(Seat(report.module, report.cohort)) for report in self._reports if report.running]
        if busy:
            self._stall = f"no step for {_STALL_SECONDS:.0f} s: waiting for {', '.join(busy)}"
        elif len(self._reports) < sum(len(placement.seats) for placement in self._job.placements()):
            self._stall = "modules are still starting; the first run after installing also compiles them"
        else:
            self._stall = f"no step for {_STALL_SECONDS:.0f} s: waiting for a host, the disk, or a module to close"
        self._log.warning("stalled", reason=self._stall)

    def _end(self, state: State, message: str | None = None) -> None:
        self._take_reports()
        status = self._status(state, message)
        self._folder.write_status(status)
        if message:
            self._log.error(state, step=status.step, error=message)
        else:
            self._log.info(state, step=status.step, seconds=round(self._seconds, 3))

    def _status(self, state: State, message: str | None) -> Status:
        paced = [(report.tick, report.progress) for report in self._reports if report.progress is not None]
        ended = max((tick for tick, _ in paced), default=self._checkpoint or 0)
        step = min((tick for tick, progress in paced if progress < 1), default=ended)
        progress = sum(progress for _, progress in paced) / self._job.cohorts
        if self._job.steps:
            progress = max(progress, step / self._job.steps)
        rows = [report[:5] for report in self._reports]
        rows.append(("supervisor", None, os.getpid(), self._node, self._reports_taken))  # type: ignore[arg-type]
        actors = [dict(zip(Report._fields, row, strict=False)) for row in rows]
        return Status(state, step, self._checkpoint, progress, self._job.generation, actors, message)
