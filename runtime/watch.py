"""The supervisor's second thread: it takes the hosts' reports, keeps the status, and pauses the run when due."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from structlog.typing import FilteringBoundLogger

from icarus.runtime.crew import Crew, Post
from icarus.runtime.host import Report
from icarus.runtime.job import Job
from icarus.runtime.orders import Orders
from icarus.runtime.routes import Seat
from icarus.runtime.run_folder import Status

_WATCH_SECONDS, _STALL_SECONDS = 0.2, 10.0
_SECONDS_A_HOST = 0.005
"""With many hosts it looks less often, so that Ray carries at most 200 reports a second."""
_SHOWN = ("module", "cohort", "pid", "node", "messages", "bytes", "queued", "ip", "seconds")


class Watch:
    def __init__(self, job: Job, crew: Crew, post: Post, log: FilteringBoundLogger) -> None:
        self._job, self._crew, self._post, self._log = job, crew, post, log
        self.status = job.folder.written_status()
        self.stretch, self.pause_at = 0, float("inf")
        """The stretch of ticks that is under way, and when it is to end."""
        self.error: Exception | None = None
        self._reports: list[Report] = []
        self._seats = sum(len(placement.seats) for placement in job.placements)
        self._last_change = self._saved_at = time.monotonic()
        self._writing, self._asking, self._next_look = threading.Lock(), threading.Lock(), 0.0
        self._stall: str | None = None

    @contextmanager
    def running(self) -> Iterator[None]:
        over = threading.Event()
        watcher = threading.Thread(target=self._watch, args=(over,), name="icarus-supervisor", daemon=True)
        watcher.start()
        try:
            yield
        finally:
            over.set()
            watcher.join()

    def record(self, *, durable: bool = True, **changes: Any) -> None:
        """Writes the status, with these changes and the latest reports."""
        with self._writing:
            if changes.get("checkpoint", self.status.checkpoint) != self.status.checkpoint:
                self._saved_at = time.monotonic()
            self.status = self._with_reports(replace(self.status, **changes))
            stall = self._stall if self.status.state == "running" else None
            self._job.folder.write_status(replace(self.status, message=stall or self.status.message), durable=durable)
        self._post.show(self.status, time.monotonic() - self._saved_at)

    def take_reports(self) -> None:
        with self._asking:
            reports = self._crew.reports()
            if [report.tick for report in reports] != [report.tick for report in self._reports]:
                self._last_change, self._stall = time.monotonic(), None
            self._reports = reports

    def _watch(self, over: threading.Event) -> None:
        while not over.wait(max(_WATCH_SECONDS, _SECONDS_A_HOST * len(self._job.placements))):
            stretch, is_asked = self.stretch, False
            try:
                self.take_reports()
                self._note_stall()
                if time.monotonic() >= self._next_look:
                    self._next_look = time.monotonic() + self._job.folder.poll_seconds - _WATCH_SECONDS
                    self.record(durable=False)
                    is_asked = self._is_asked_to_pause()
            except Exception as error:
                self.error = error
            is_trouble = self.error or any(report.has_failed for report in self._reports)
            if is_trouble or is_asked or time.monotonic() >= self.pause_at:
                self._crew.pause(stretch)

    def _is_asked_to_pause(self) -> bool:
        folder = self._job.folder
        if not self._job.detaches and self._post.is_launcher_gone():
            folder.request_stop()
        return folder.stop_requested() or bool(Orders(folder).waiting())

    def _note_stall(self) -> None:
        if self._stall or time.monotonic() - self._last_change < _STALL_SECONDS:
            return
        busy = [self._job.title_of(Seat(report.module, report.cohort)) for report in self._reports if report.running]
        if busy:
            self._stall = f"no step for {_STALL_SECONDS:.0f} s: waiting for {', '.join(busy)}"
        elif len(self._reports) < self._seats:
            self._stall = "modules are still starting; the first run after installing also compiles them"
        else:
            self._stall = f"no step for {_STALL_SECONDS:.0f} s: waiting for a host, the disk, or a module to close"
        self._log.warning("stalled", reason=self._stall)

    def _with_reports(self, status: Status) -> Status:
        paced = [(report.tick, report.progress) for report in self._reports if report.progress is not None]
        ended = max((tick for tick, _ in paced), default=status.checkpoint or 0)
        step = min((tick for tick, progress in paced if progress < 1), default=ended)
        progress = sum(progress for _, progress in paced) / self._job.cohorts
        if self._job.steps:
            progress = max(progress, step / self._job.steps)
        node = self._post.node
        rows = [*self._reports, ("supervisor", None, os.getpid(), node.id, *self._crew.traffic(), 0, node.ip, 0.0)]
        actors = [dict(zip(_SHOWN, row, strict=False)) for row in rows]
        heartbeat = status.heartbeat and time.time()
        return replace(status, step=step, progress=progress, actors=actors, heartbeat=heartbeat)
