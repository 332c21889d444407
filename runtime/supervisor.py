"""The supervisor arranges checkpoints, and goes back to one when a host is lost. No agent's message passes it."""

import time
from collections import deque
from contextlib import suppress
from typing import Any

from structlog.typing import FilteringBoundLogger

from icarus.runtime import tables
from icarus.runtime.checkpoints import Checkpoints, Manifest
from icarus.runtime.crew import ActorLost, Crew, Post
from icarus.runtime.errors import Damaged, IcarusError, RunFailed, explained
from icarus.runtime.job import Job
from icarus.runtime.logs import open_log
from icarus.runtime.orders import Orders
from icarus.runtime.run_folder import State
from icarus.runtime.watch import Watch

_SECONDS, _STEPPING_FOR_SAVING = 10.0, 25
"""Unless the agent file says otherwise, a checkpoint comes after so long, and so many times what one takes."""
_SOON, _LATER = 0.5, 4
"""After a loss checkpoints come sooner for a while, so that a run gets on even if losses are frequent."""


def supervise(job: Job, crew: Crew, post: Post) -> None:
    """Takes a run to its end, or to a requested stop, and leaves the outcome in its status."""
    try:
        with open_log(
            job.folder.location, "supervisor", job.folder.written_status().generation + post.is_restart
        ) as log:
            _Supervisor(job, crew, post, log).run()
    finally:
        crew.dismiss()


class _Supervisor:
    def __init__(self, job: Job, crew: Crew, post: Post, log: FilteringBoundLogger) -> None:
        self._job, self._crew, self._post, self._log = job, crew, post, log
        self._watch, self._orders = Watch(job, crew, post, log), Orders(job.folder)
        self._checkpoints = Checkpoints(job.folder.location)
        self._checkpoint: int | None = None
        self._seconds, self._saving_seconds = 0.0, deque[float](maxlen=2)
        self._soon = _SOON if job.detaches else float("inf")

    def run(self) -> None:
        self._log.info("started", layout=self._job.layout, cohorts=self._job.cohorts)
        try:
            with self._watch.running():
                state = self._outlast_losses()
                with suppress(ActorLost):
                    self._crew.call("close")
                self._wind_up(concludes=True)
            self._watch.record(state=state, message=None)
        except Exception as error:
            failure = explained(error, "the supervisor")
            with suppress(Exception):
                self._wind_up(concludes=not self._post.is_restart)  # concluding may be what kills supervisors
            self._log.error("failed", step=self._watch.status.step, error=str(failure))
            with suppress(IcarusError):
                self._watch.record(state="failed", message=str(failure))
            if failure is error:
                raise
            raise failure from error
        self._log.info(state, step=self._watch.status.step, seconds=round(self._seconds, 3))

    def _outlast_losses(self) -> State:
        if self._post.is_restart:
            self._note(ActorLost("supervisor", "its process died"))
        while True:
            try:
                self._start_generation()
                return self._step_and_save()
            except ActorLost as loss:
                self._note(loss)
            except Damaged:
                if not (notes := self._checkpoints.pass_over_damaged(self._watch.status.checkpoint)):
                    raise
                self._log.warning("damaged", reason="; ".join(notes))
                generation, checkpoint = self._watch.status.generation + 1, self._checkpoints.latest()
                self._watch.record(generation=generation, checkpoint=checkpoint, message=notes[0])

    def _note(self, loss: ActorLost) -> None:
        status = self._watch.status
        count = status.losses.get(loss.actor, 0) + 1
        self._log.warning("lost", step=status.step, lost=loss.actor, reason=str(loss))
        if count > self._job.checkpointing.retries:
            raise RunFailed(f"{count} times since the last checkpoint, " * (count > 1) + str(loss))
        self._soon = _SOON
        self._watch.record(
            generation=status.generation + 1,
            recoveries=status.recoveries + 1,
            losses=status.losses | {loss.actor: count},
            message=f"recovering, since the actor {loss.actor} was lost",
        )

    def _start_generation(self) -> None:
        generation, placements = self._watch.status.generation, self._job.placements
        self._log = self._log.bind(generation=generation)
        self._crew.muster(generation)
        self._checkpoints = Checkpoints(self._job.folder.location, generation=generation)
        self._checkpoint = self._checkpoints.latest()
        self._checkpoints.manifest(self._watch.status.checkpoint)  # the one that the status names must not be gone
        manifest = self._checkpoints.manifest(self._checkpoint)
        self._seconds = manifest.seconds
        self._orders.settle(self._checkpoint, manifest.orders)
        answers = self._crew.call("start", self._checkpoint)
        self._tidy()
        for method in ("listen", "connect"):  # each is told what every host has answered before
            by_seat = {seat: answer for each, answer in zip(placements, answers, strict=True) for seat in each.seats}
            answers = self._crew.call(method, by_seat)
        self._watch.record(checkpoint=self._checkpoint, message=None, durable=False)
        self._log.info("stepping", step=self._checkpoint or 0)

    def _step_and_save(self) -> State:
        tick = self._checkpoint or 0
        while True:
            tick = self._advance(self._next_cut(tick))
            if self._watch.error:
                raise self._watch.error
            failures = [failure for own in self._crew.call("failures") for failure in own]
            is_over = tick == self._job.steps or all(self._crew.call("finished"))
            if tick != self._checkpoint:
                self._save(tick, {} if is_over or failures else self._orders.waiting())
            if failures:
                raise RunFailed(failures[0])
            if is_over:
                return "finished"
            if self._job.folder.stop_requested():
                return "stopped"

    def _next_cut(self, tick: int) -> int | None:
        every, last = self._job.checkpointing.steps, self._job.steps
        if every is None:
            return last
        cut = (tick // every + 1) * every
        return cut if last is None else min(cut, last)

    def _advance(self, until: int | None) -> int:
        """Lets the cohorts run freely until the watch pauses them, then brings them all to one tick."""
        began, watch = time.perf_counter(), self._watch
        usual = self._job.checkpointing.seconds or max(
            _SECONDS, _STEPPING_FOR_SAVING * min(self._saving_seconds, default=0)
        )
        watch.pause_at, self._soon = time.monotonic() + min(usual, self._soon), self._soon * _LATER
        try:
            ticks: list[int] = self._crew.call("advance", until, watch.stretch)
        finally:
            watch.pause_at = float("inf")
            watch.stretch += 1
        if min(ticks) < max(ticks):
            self._crew.call("advance", max(ticks), None)
        self._seconds += time.perf_counter() - began
        return max(ticks)

    def _save(self, tick: int, orders: dict[str, Any]) -> None:
        began, lineage = time.perf_counter(), self._checkpoints.manifest(self._checkpoint).lineage
        for order in orders.values():
            self._crew.call("hear", order)
        manifest = Manifest(self._seconds, lineage, [], {}, list(orders))
        for parts, files in self._crew.call("save", tick):
            manifest.parts.extend(parts)
            manifest.tables.update(files)
        self._job.folder.check_claim()
        self._checkpoints.commit(tick, manifest)
        self._orders.settle(tick, manifest.orders)
        self._checkpoint = tick
        self._watch.record(checkpoint=tick, losses={}, durable=False)
        self._checkpoints.thin(self._job.checkpointing.keep)
        self._saving_seconds.append(time.perf_counter() - began)
        self._log.info("checkpoint", step=tick, seconds=round(self._saving_seconds[-1], 3))

    def _tidy(self) -> None:
        """Removes what no checkpoint vouches for."""
        self._job.folder.check_claim()
        self._checkpoints.discard_drafts()
        lineage = self._checkpoints.manifest(self._checkpoints.latest()).lineage
        for table in self._job.tables:
            tables.discard_others(self._job.folder.location / table, lineage)

    def _wind_up(self, *, concludes: bool) -> None:
        self._watch.take_reports()
        self._crew.dismiss()
        self._tidy()
        if concludes and (self._job.detaches or self._post.is_launcher_gone()):
            self._job.conclude.open()()
