"""A host runs some modules for some cohorts. The three layouts differ only in who gets which."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, cast

from structlog.typing import FilteringBoundLogger

from icarus.runtime.checkpoints import Checkpoints, Part
from icarus.runtime.errors import IcarusError, blaming, explained
from icarus.runtime.graph import Phase, Table
from icarus.runtime.job import Job, Placement
from icarus.runtime.logs import flush_output, open_log
from icarus.runtime.mailbox import Mailbox, PeerLost, Rest
from icarus.runtime.module import Cohort, Module, Pacemaker
from icarus.runtime.ticker import Ticker, crossing_edges

if TYPE_CHECKING:
    from icarus.runtime.table_writer import TableWriter


class Report(NamedTuple):
    """The state of one module of one cohort."""

    module: str
    cohort: int
    pid: int
    node: str
    messages: int
    tick: int
    progress: float | None
    running: bool


@dataclass
class _Lane:
    """One cohort's share of a host."""

    index: int
    worlds: range
    modules: dict[str, Module] = field(default_factory=dict)
    logs: dict[str, FilteringBoundLogger] = field(default_factory=dict)
    tables: dict[str, "TableWriter"] = field(default_factory=dict)
    pacemaker: Pacemaker | None = None
    ticker: Ticker = field(init=False)


class Host:
    """`pause` and `report` may be called from another thread; the other methods are called one at a time."""

    def __init__(self, job: Job, placement: Placement, node: str, sockets: Path | None = None) -> None:
        self._job, self._placement, self._node, self._sockets = job, placement, node, sockets
        self._phases: tuple[Phase, ...] = ()
        self._checkpoints = Checkpoints(job.folder)
        self._lanes: list[_Lane] = []
        self._mailbox: Mailbox | None = None
        self._paused_stretch = -1
        self._cleanup = ExitStack()
        self._cleanup.callback(flush_output)

    def start(self) -> None:
        """Makes the modules, and restores them if the run is being resumed."""
        self._phases = self._job.phases.open()
        incoming, _ = crossing_edges(self._phases, self._placement.modules)
        if incoming:
            assert self._sockets
            self._mailbox = Mailbox(self._sockets, self._job.generation, self._placement.cohorts[0], incoming)
            self._cleanup.callback(self._mailbox.close)
        for index in self._placement.cohorts:
            self._lanes.append(self._start_lane(index))

    def connect(self) -> None:
        if self._mailbox:
            self._mailbox.connect(crossing_edges(self._phases, self._placement.modules)[1])

    def advance(self, until: int | None, stretch: int | None) -> int:
        """Runs ticks until tick `until`, a pause of this stretch, or the end of all agents. Returns the tick reached.

        Only a host with the first phase decides that; the others follow their messages. Stretches are numbered so
        that a late pause cannot cut the next one short, and one without a number cannot be paused.
        """
        lane = self._lanes[0]
        try:
            with suppress(Rest):
                going = self._lanes
                while going := [lane for lane in going if self._goes_on(lane, until, stretch)]:
                    for lane in going:
                        lane.ticker.step()
            if self._mailbox:
                self._mailbox.rest(lane.ticker.tick)
        except PeerLost:
            self._hang_up()
        except (Exception, SystemExit) as error:
            self._hang_up()
            raise self._failure(lane, error) from error
        return max(lane.ticker.tick for lane in self._lanes)

    def pause(self, stretch: int) -> None:
        self._paused_stretch = max(self._paused_stretch, stretch)

    def finished(self) -> bool:
        return all(lane.pacemaker.finished for lane in self._lanes if lane.pacemaker)

    def save(self, tick: int) -> list[Part]:
        """Writes this host's parts of the checkpoint at `tick`."""
        parts = []
        for lane in self._lanes:
            for name, module in lane.modules.items():
                with self._working_for(lane, name):
                    parts += self._checkpoints.write(tick, name, "state", lane.worlds, module.save())
                    parts += self._checkpoints.write(tick, name, "totals", lane.worlds, module.totals())
                lane.logs[name].info("saved", step=tick)
            for table in lane.tables.values():
                table.publish(tick)
        return parts

    def report(self) -> list[Report]:
        return [
            Report(
                name,
                lane.index,
                os.getpid(),
                self._node,
                lane.ticker.messages(name),
                lane.ticker.tick,
                lane.pacemaker.progress() if lane.pacemaker and name == self._phases[0].module else None,
                (running := lane.ticker.running) is not None and running.module == name,
            )
            for lane in self._lanes
            for name in lane.modules
        ]

    def close(self) -> None:
        self._cleanup.close()

    def _start_lane(self, index: int) -> _Lane:
        job = self._job
        lane = _Lane(index, job.worlds_of(index))
        for name in self._placement.modules:
            log = lane.logs[name] = self._cleanup.enter_context(
                open_log(job.folder, f"{name}-{index}", generation=job.generation)
            )
            cohort = Cohort.of_worlds(lane.worlds, job.agents_per_world, job.seed, log)
            with self._working_for(lane, name):
                module = job.factories[name].open()(cohort)
                lane.modules[name] = module
                self._cleanup.callback(self._close_module, lane, name)
                if job.start is not None:
                    module.restore(self._checkpoints.read(job.start, name, "state", lane.worlds))
            log.info("started", step=job.start or 0, first_agent=cohort.agents.start, agents=len(cohort.agents))
        for phase in self._phases:
            for edge in phase.outputs:
                if isinstance(edge, Table) and phase.module in lane.modules:
                    from icarus.runtime.table_writer import TableWriter  # only this host needs pyarrow

                    lane.tables[edge.name] = TableWriter(job.folder / edge.name, index)
                    self._cleanup.callback(lane.tables[edge.name].abandon)
        lane.pacemaker = cast(Pacemaker | None, lane.modules.get(self._phases[0].module))
        lane.ticker = Ticker(self._phases, lane.modules, lane.tables, self._mailbox, job.start or 0)
        return lane

    def _goes_on(self, lane: _Lane, until: int | None, stretch: int | None) -> bool:
        if lane.pacemaker is None:
            return True
        paused = stretch is not None and self._paused_stretch >= stretch
        return not (paused or lane.ticker.tick == until or lane.pacemaker.finished)

    def _hang_up(self) -> None:
        """Frees the peers that wait for this host."""
        if self._mailbox:
            self._mailbox.close()

    def _failure(self, lane: _Lane, error: BaseException) -> IcarusError:
        name = lane.ticker.running.module if lane.ticker.running else next(iter(lane.modules))
        tick = lane.ticker.tick
        if isinstance(error, IcarusError):
            failure = type(error)(f"at step {tick}: {error}")
        else:
            failure = explained(error, f"at step {tick}: {name} (cohort {lane.index})")
        lane.logs[name].error("failed", step=tick, error=str(failure))
        return failure

    def _close_module(self, lane: _Lane, name: str) -> None:
        with self._working_for(lane, name):
            lane.modules[name].close()
        lane.logs[name].info("closed")

    @contextmanager
    def _working_for(self, lane: _Lane, name: str) -> Iterator[None]:
        try:
            with blaming(f"{name} (cohort {lane.index})"):
                yield
        except IcarusError as error:
            lane.logs[name].error("failed", error=str(error))
            raise
