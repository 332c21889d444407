"""A host runs some modules for some cohorts, or a shard. The three layouts differ only in who gets which."""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from structlog.typing import FilteringBoundLogger

from icarus.runtime.checkpoints import Checkpoints, Part
from icarus.runtime.errors import IcarusError, PeerLost, at_step, blaming
from icarus.runtime.garbage import collecting_seldom
from icarus.runtime.graph import Phase, Table
from icarus.runtime.job import Job, Placement
from icarus.runtime.logs import flush_output, open_log
from icarus.runtime.mailbox import Mailbox, Rest
from icarus.runtime.module import Cohort, Module, Pacemaker, Store, Timekeeper
from icarus.runtime.quorum import Quorum, Vote
from icarus.runtime.routes import Routes, Seat
from icarus.runtime.switchboard import Address, Node, Switchboard
from icarus.runtime.ticker import Ticker

if TYPE_CHECKING:
    from icarus.runtime.table_writer import TableWriter

_TIMED_TICKS = 100
_NICENESS_ASIDE = 15
"""A host that no tick waits for gives way to those that have deadlines."""


class Report(NamedTuple):
    """The state of one module of one cohort, or of one shard, whose number then stands as `cohort`."""

    module: str
    cohort: int
    pid: int
    node: str
    messages: int
    bytes: int
    queued: int
    ip: str
    seconds: float
    tick: int
    progress: float | None
    running: bool
    has_failed: bool


class Host:
    """It serves one generation. `pause`, `interrupt` and `report` may be called from another thread at any time."""

    def __init__(
        self, job: Job, placement: Placement, node: Node, generation: int, scratch: Path | None = None
    ) -> None:
        self._job, self._seats, self._node, self._scratch = job, placement.seats, node, scratch
        self._folder, self.generation = job.folder.location, generation
        self._checkpoints = Checkpoints(self._folder, generation=generation)
        self._start: int | None = None
        self._modules: dict[Seat, Module] = {}
        self._logs: dict[Seat, FilteringBoundLogger] = {}
        self._tables: list[TableWriter] = []
        self._pacemakers: dict[Seat, Pacemaker] = {}
        self._ticker: Ticker | None = None
        self._mailbox: Mailbox | None = None
        self._quorum: Quorum | None = None
        self._paused_stretch, self._is_void = -1, False
        self._cleanup = ExitStack()
        self._cleanup.callback(flush_output)

    def start(self, checkpoint: int | None) -> Node:
        """Makes the modules, and restores them if there is a checkpoint."""
        job, self._start = self._job, checkpoint
        routes = Routes(job.phases.open(), job.shared, job.cohorts, job.shards)
        pacing = [seat for seat in self._seats if seat.module == routes.phases[0].module]
        incoming, outgoing = routes.crossing(self._seats)
        if job.shared and 0 < len(pacing) < job.cohorts:
            self._quorum = Quorum(pacing[0], job.cohorts)
            incoming, outgoing = incoming + self._quorum.incoming, outgoing + self._quorum.outgoing
        if incoming:
            self._mailbox = Mailbox(self.generation, incoming, outgoing)
            self._switchboard = Switchboard(self._node, b"%d %b" % (self.generation, job.secret), incoming, outgoing)
            self._cleanup.callback(self._mailbox.close)
            self._cleanup.callback(self._switchboard.close)
        with collecting_seldom():
            # Every second cohort begins halfway, so that in a first run two of them compile different kernels at once.
            first = self._seats[0].number % 2 * len(self._seats) // 2
            for seat in self._seats[first:] + self._seats[:first]:
                self._start_module(seat)
        self._pacemakers = {seat: cast(Pacemaker, self._modules[seat]) for seat in pacing}
        if self._mailbox and job.is_real_time and pacing:
            self._mailbox.timekeeper = cast(Timekeeper, self._modules[pacing[0]])
        if incoming and all(channel.edge.aside for channel in incoming):
            os.nice(max(0, _NICENESS_ASIDE - os.nice(0)))
        lags = any(edge.lag for phase in routes.phases for edge in phase.inputs)
        timing = [self._timed] * lags
        self._ticker = Ticker(routes, self._modules, self._open_table, self._mailbox, checkpoint or 0, *timing)
        return self._node

    def listen(self, nodes: Mapping[Seat, Node]) -> Address | None:
        return self._switchboard.listen(nodes, self._scratch) if self._mailbox else None

    def connect(self, addresses: Mapping[Seat, Address]) -> None:
        if self._mailbox:
            self._switchboard.connect(addresses, self._mailbox.attach, lambda: self._is_void)

    def advance(self, until: int | None, stretch: int | None) -> int:
        """Runs ticks until tick `until`, a pause of this stretch, or the end of all agents. Returns the tick reached.

        Only a host with the first phase decides that; the others follow their messages. Stretches are numbered so
        that a late pause cannot cut the next one short, and one without a number cannot be paused.
        """
        ticker = self._ticker
        assert ticker
        try:
            with suppress(Rest), collecting_seldom():
                while not self._pacemakers or (ticker.tick != until and self._goes_on(ticker.tick, stretch)):
                    ticker.step()
            if self._mailbox:
                ticker.finish()
                self._mailbox.rest(ticker.tick)
        except PeerLost:
            self._hang_up()
            raise
        except (Exception, SystemExit) as error:
            self._hang_up()
            raise self._failure(ticker, error) from error
        return ticker.tick

    def pause(self, stretch: int) -> None:
        self._paused_stretch = max(self._paused_stretch, stretch)

    def interrupt(self) -> None:
        """Ends its work as soon as the phase under way has."""
        self._is_void = True
        self._hang_up()

    def finished(self) -> bool:
        for pacemaker in self._pacemakers.values():  # noqa: SIM110 (a generator would slow every tick)
            if not pacemaker.finished:
                return False
        return True

    def failures(self) -> list[str]:
        return [each.failure for each in self._pacemakers.values() if each.failure]

    def hear(self, order: Mapping[str, Any]) -> None:
        for seat in (seat for seat in self._seats if seat.module == order["module"]):
            with self._working_for(seat):
                self._modules[seat].hear(order)

    def save(self, tick: int) -> tuple[list[Part], dict[str, int]]:
        """Writes this host's parts of the checkpoint at `tick`, and its files of tables."""
        parts, checkpoints = [], self._checkpoints
        for seat, module in self._modules.items():
            worlds = self._job.worlds_of(seat)
            with self._working_for(seat):
                parts += checkpoints.write(tick, seat.module, "state", worlds, module.save())
                parts += checkpoints.write(tick, seat.module, "totals", worlds, module.totals())
                if isinstance(module, Store):
                    parts.append(checkpoints.write_dump(tick, seat, worlds, module.dump()))
            self._logs[seat].info("saved", step=tick)
        return parts, {name: crc32 for table in self._tables for name, crc32 in table.publish(tick).items()}

    def report(self) -> list[Report]:
        if not (ticker := self._ticker):
            return []
        running = ticker.running
        return [
            Report(
                *seat,
                os.getpid(),
                self._node.id,
                ticker.messages(seat),
                *(self._mailbox.traffic(seat) if self._mailbox else (0, 0)),
                self._node.ip,
                ticker.seconds(seat),
                ticker.tick,
                self._pacemakers[seat].progress() if seat in self._pacemakers else None,
                running is not None and running.seat == seat,
                seat in self._pacemakers and self._pacemakers[seat].failure is not None,
            )
            for seat in self._seats
        ]

    def close(self) -> None:
        self._cleanup.close()

    def _start_module(self, seat: Seat) -> None:
        job, worlds = self._job, self._job.worlds_of(seat)
        log = self._logs[seat] = self._cleanup.enter_context(
            open_log(self._folder, f"{seat.module}-{seat.number}", self.generation)
        )
        shard = (seat.number, job.shards) if seat.module in job.shared else (0, 1)
        start, origin = (0, self._folder) if self._start is None else (self._start, None)
        cohort = Cohort.of_worlds(worlds, job.agents_per_world, job.seed, log, start, *shard, origin)
        with self._working_for(seat):
            module = self._modules[seat] = job.factories[seat.module].open()(cohort)
            self._cleanup.callback(self._close_module, seat)
            if self._start is not None:
                self._checkpoints.restore(start, seat.module, module, worlds)
        log.info("started", step=cohort.start, first_agent=cohort.agents.start, agents=len(cohort.agents))

    def _timed(self, seat: Seat, phase: Phase, method: Callable[..., Any]) -> Callable[..., Any]:
        """Logs when the first calls begin and end, which shows what overlaps."""
        steps = iter(range(start := self._start or 0, start + _TIMED_TICKS))

        def call(*messages: object) -> object:
            if (step := next(steps, None)) is None:
                return method(*messages)
            began, returned = time.time(), method(*messages)
            self._logs[seat].info("phase", phase=phase.method, step=step, began=began, ended=time.time())
            return returned

        return call

    def _open_table(self, table: Table, seat: Seat) -> TableWriter:
        from icarus.runtime.table_writer import TableWriter  # only this host needs pyarrow

        self._tables.append(TableWriter(self._folder / table.name, seat.number, self.generation, self._start or 0))
        return self._tables[-1]

    def _goes_on(self, tick: int, stretch: int | None) -> bool:
        if self._is_void:
            raise PeerLost("the run has gone back to a checkpoint")
        paused, finished = stretch is not None and self._paused_stretch >= stretch, self.finished()
        if self._quorum and self._mailbox:
            paused, finished = self._quorum.decide(self._mailbox, tick, Vote(paused, finished))
        return not (paused or finished)

    def _hang_up(self) -> None:
        """Frees the peers that wait for this host."""
        if self._mailbox:
            self._mailbox.hang_up()

    def _failure(self, ticker: Ticker, error: BaseException) -> IcarusError:
        seat = ticker.running.seat if ticker.running else self._seats[0]
        failure = at_step(ticker.tick, error, self._job.title_of(seat))
        self._logs[seat].error("failed", step=ticker.tick, error=str(failure))
        return failure

    def _close_module(self, seat: Seat) -> None:
        with self._working_for(seat):
            self._modules[seat].close()
        self._logs[seat].info("closed")

    @contextmanager
    def _working_for(self, seat: Seat) -> Iterator[None]:
        try:
            with blaming(self._job.title_of(seat)):
                yield
        except IcarusError as error:
            self._logs[seat].error("failed", error=str(error))
            raise
