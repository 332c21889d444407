"""What an agent held at some steps of a stored run: from a replay that is checked against the run, or from a trace."""

import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, NamedTuple

from icarus import run_memory, tracing
from icarus.bench import Bench
from icarus.explaining.explanation import Explanation, choose_role
from icarus.explaining.wording import has_acted
from icarus.knowledge.agent import Agent
from icarus.run_plan import RunPlan, planned, resolved
from icarus.runtime.checkpoints import Checkpoints
from icarus.runtime.errors import RunFailed, UsageError
from icarus.runtime.module import Array
from icarus.runtime.orders import Orders
from icarus.runtime.roles import of_role
from icarus.runtime.run_folder import RunFolder
from icarus.runtime.storage import Place
from icarus.runtime.tables import pieces
from icarus.settings import Settings, check_agent
from icarus.stored_agent import stored

_OUTSIDE = ("actor", "command", "listen")
_SILENT_SECONDS = 10
_NEIGHBOURS = 8
"""So many worlds take little longer to step than one."""


class Frame(NamedTuple):
    explanation: Explanation
    picture: Any


class History:
    """Of the agents of one role. Only a replay and `agent` import the Python that the agent file names."""

    def __init__(self, folder: RunFolder, role: str | None, stack: ExitStack) -> None:
        folder.refuse_a_sweep()
        self._folder, self._run, self._stack = folder, folder.location, stack
        self.settings, self._checkpoints = Settings.read(self._run), Checkpoints(self._run)
        self.role, self._ticks = choose_role(role, self.settings.agents_by_role), self._checkpoints.ticks()
        if not (self._ticks and self._ticks[-1]):
            raise UsageError(f"{self._run}: the run has no checkpoint yet, and so no results")
        self.last_tick = self._ticks[-1]
        self.lineage = self._checkpoints.manifest(self.last_tick).lineage
        self.agents = self.settings.agents_by_role[self.role]

    @cached_property
    def agent(self) -> Agent:
        if self.settings.can_be_replayed:
            return self._plan.bindings[self.role].agent
        return self._stack.enter_context(resolved(*self._stack.enter_context(stored(self._run, self.settings))))[
            self.role
        ]

    def steps_of(self, agent: int) -> range:
        """One that shares a world may sit some of these out."""
        check_agent(agent, self.agents)
        if self.settings.episodes and self.settings.can_be_replayed and self.agents == self._worlds:
            return range(int(self._totals(self._ticks[-1], range(agent, agent + 1), "steps")[0]))
        return range(self._ticks[-1])

    def frames(self, agent: int, steps: range) -> list[Frame]:
        return self.traced(agent, steps) if agent in self.settings.trace else self.replayed({agent: steps})[agent]

    def last_step(self, agent: int) -> int:
        """In a world of several agents, it has to be looked for."""
        steps = self.steps_of(agent)
        if self.agents == self._worlds:
            return steps[-1]
        earlier = [steps[start:stop] for start, stop in pairwise([0, *self._ticks])]
        for span in filter(None, [steps[-1:], *reversed(earlier)]):
            if acted := [now.step for now, _ in self.frames(agent, span) if has_acted(now)]:
                return acted[-1]
        raise UsageError(f"agent: agent {agent:,} never acted")

    def traced(self, agent: int, steps: range) -> list[Frame]:
        if agent not in self.settings.trace:
            raise self._needs_a_trace(agent)
        found = tracing.recorded(self._run, self.lineage, self.role, agent, steps)
        return [Frame(Explanation(agent, step, self.role, each, "trace"), None) for step, each in found.items()]

    def replayed(
        self, steps: Mapping[int, range], *, draw: Callable[[Array], Any] | None = None
    ) -> dict[int, list[Frame]]:
        """By agent, once the replay has been found to match the run. `draw` takes each picture."""
        if not self.settings.can_be_replayed:
            raise self._needs_a_trace(next(iter(steps)))
        plan = self._plan
        if plan.graph.shared or plan.binding.extent.is_one_batch:
            return self._replayed(range(plan.worlds), steps, draw)
        worlds = {agent: agent // plan.bindings[self.role].agents_per_world for agent in steps}
        if len(span := range(min(worlds.values()), max(worlds.values()) + 1)) <= _NEIGHBOURS:
            return self._replayed(span, steps, draw)
        return {agent: self.replayed({agent: own}, draw=draw)[agent] for agent, own in steps.items()}

    def _replayed(
        self, worlds: range, steps: Mapping[int, range], draw: Callable[[Array], Any] | None
    ) -> dict[int, list[Frame]]:
        wanted, frames = sorted(set[int]().union(*steps.values())), {agent: list[Frame]() for agent in steps}
        start = max((tick for tick in self._ticks if tick <= wanted[0]), default=None)
        orders = [each for each in Orders(self._folder).delivered() if start is None or each[0] > start]
        with closing(Bench(self._plan, worlds, self._checkpoints, start)) as bench:
            replay = _Replay(bench, orders, wanted[-1])
            for step in wanted:
                replay.advance(partial(_is_before, bench, step))
                if bench.is_over:
                    break
                bench.decide()
                for agent in (agent for agent, own in steps.items() if step in own):
                    explanation = Explanation(agent, step, self.role, bench.testimony(self.role, agent), "replay")
                    picture = bench.picture(self.role, agent) if draw else None
                    frames[agent].append(Frame(explanation, draw(picture) if draw and picture is not None else None))
                bench.act()
            stop = min(tick for tick in self._ticks if tick >= bench.tick)
            for agent in steps:
                self._verify(replay, agent, range(start or 0, stop))
        return frames

    def _verify(self, replay: _Replay, agent: int, span: range) -> None:
        """The agent's running hash is on record at each checkpoint, and at the end of each of its episodes."""
        bench, row = replay.bench, replay.bench.row_of(self.role, agent)
        episodes = bench.episodes[self.role]
        episodes.clear()

        def goes_on() -> bool:
            episodes[:] = [each for each in episodes if agent in each["agent"][~each["interrupted"]]]
            return bench.tick < span.stop and not episodes

        replay.advance(goes_on)
        if bench.tick == span.stop or bench.is_over:
            on_record = [self._totals(span.stop, bench.worlds, "trace")[row]]
        else:
            number, on_record = episodes[0]["episode"][episodes[0]["agent"] == agent][-1], []
            folder = self._run / of_role("episodes", self.role)
            for table in pieces(folder, self.lineage, ["agent", "episode", "hash"], span.start):
                agents, numbers, hashes = (column.to_numpy() for column in table.columns)
                on_record += list(hashes[(agents == agent) & (numbers == number)])
        if on_record != [bench.totals()[self.role]["trace"][row]]:
            raise RunFailed(
                f"{self._run}: between steps {span.start:,} and {bench.tick:,}, the replay of agent {agent:,} does not "
                "match the run. Have its code, its libraries or the kind of CPU changed? If its environment does "
                f"not repeat itself, record a trace with: icarus run --trace {agent}"
            )

    def _needs_a_trace(self, agent: int) -> UsageError:
        return UsageError(
            f"{self._run}: a run in real time or in a live environment (a simulator, a Ray actor or a vector "
            f"environment) cannot be replayed; record agent {agent:,} with: icarus run --trace {agent}"
        )

    def _totals(self, tick: int, worlds: range, name: str) -> Array:
        totals: dict[str, Array] = dict(self._checkpoints.read(tick, "environment", "totals", worlds))
        return totals[of_role(name, self.role)]

    @cached_property
    def _worlds(self) -> int:
        return max(part.stop for part in self._checkpoints.manifest(self._ticks[-1]).parts)

    @cached_property
    def _plan(self) -> RunPlan:
        settings, text = self._stack.enter_context(stored(self._run, self.settings.changed(trace=[])))
        with resolved(settings, text) as agents:  # the settings may be wrong, and binding would start a simulator
            if any(each.sections.environment.kind in _OUTSIDE for each in agents.values()):
                raise self._needs_a_trace(0)
        return self._stack.enter_context(planned(settings, text, whole=False)).remembering(self._run / run_memory.START)


class _Replay:
    """Delivers the run's orders when they are due, and says how far it is if it takes long."""

    def __init__(self, bench: Bench, orders: list[tuple[int, dict[str, object]]], goal: int) -> None:
        self.bench, self._orders, self._goal, self._spoke_at = bench, orders, goal, time.monotonic()

    def advance(self, goes_on: Callable[[], bool]) -> None:
        self.bench.advance(lambda: self._tend() and goes_on())

    def _tend(self) -> bool:
        while self._orders and self._orders[0][0] <= self.bench.tick:
            order = self._orders.pop(0)[1]
            self.bench.modules[str(order["module"])].hear(order)
        if time.monotonic() - self._spoke_at > _SILENT_SECONDS:
            self._spoke_at = time.monotonic()
            aim = f"on the way to {self._goal:,}" if self.bench.tick < self._goal else "to check it against the run"
            print(f"replaying, at step {self.bench.tick:,}, {aim}", file=sys.stderr)
        return True


def _is_before(bench: Bench, step: int) -> bool:
    return bench.tick < step


@contextmanager
def history_of(run: Place, role: str | None) -> Iterator[History]:
    with ExitStack() as stack:
        yield History(RunFolder.open(run), role, stack)
