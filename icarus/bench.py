"""All modules of some worlds in the calling thread, with no run folder: for stepping by hand, replays and sweeps."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any

import structlog

from icarus.environments.module import joined
from icarus.run_plan import RunPlan
from icarus.runtime.checkpoints import Checkpoints
from icarus.runtime.errors import at_step, blaming
from icarus.runtime.garbage import collecting_seldom
from icarus.runtime.graph import Table
from icarus.runtime.module import Array, Cohort, Module
from icarus.runtime.roles import by_role, of_role, split_role
from icarus.runtime.routes import Routes, Seat
from icarus.runtime.ticker import Ticker
from icarus.tracing import WITNESSES, Testimony

_ENVIRONMENT = "environment"


def by_agent(episodes: Any) -> Any:
    """A dataframe of episodes, in the order that a `Result` has them."""
    return episodes.sort_values([name for name in ("role", "agent", "episode") if name in episodes], ignore_index=True)


class _Unkept:
    def append(self, columns: object) -> None:
        pass


class Bench:
    """Between `decide` and `act`, the agents have chosen their actions and the world has yet to take them."""

    def __init__(
        self, plan: RunPlan, worlds: range, checkpoints: Checkpoints | None = None, start: int | None = None
    ) -> None:
        self.plan, self.worlds, self._acting = plan, worlds, plan.graph.acting
        self.episodes: dict[str, list[dict[str, Array]]] = {role: [] for role in plan.bindings}
        self.modules: dict[str, Module] = {}
        memory = next((each.memory for each in plan.bindings.values() if each.memory and start is None), None)
        origin = memory and memory.parent
        log = structlog.wrap_logger(structlog.ReturnLogger())
        cohort = Cohort.of_worlds(worlds, plan.agents_per_world, plan.settings.seed, log, start or 0, 0, 1, origin)
        with ExitStack() as stack:
            for name, make in plan.graph.factories.items():
                with blaming(name):
                    self.modules[name] = stack.enter_context(closing(make(cohort)))
                    if checkpoints and start is not None:
                        checkpoints.restore(start, name, self.modules[name], worlds)
            self.close = stack.pop_all().close
        seats = {Seat(name, 0): module for name, module in self.modules.items()}
        self._ticker = Ticker(Routes(plan.graph.phases), seats, self._table, None, start or 0)
        self._world: Any = self.modules[_ENVIRONMENT]

    @property
    def tick(self) -> int:
        return self._ticker.tick

    @property
    def is_over(self) -> bool:
        return bool(self._world.finished)

    @property
    def failure(self) -> str | None:
        """Of a live environment that has been lost."""
        return self._world.failure  # type: ignore[no-any-return]

    def advance(self, goes_on: Callable[[], object]) -> None:
        """By whole ticks."""
        with self._naming_the_culprit(), collecting_seldom():
            while not self._world.finished and goes_on():
                self._ticker.step()

    def decide(self) -> None:
        with self._naming_the_culprit():
            self._ticker.step_up_to(self._acting)

    def act(self) -> None:
        with self._naming_the_culprit():
            self._ticker.step_from(self._acting)

    def testimony(self, role: str, agent: int) -> Testimony:
        row, names = self.row_of(role, agent), [name for name in WITNESSES if of_role(name, role) in self.modules]
        world = {_ENVIRONMENT: getattr(self._world, of_role("describe", role))(row)}
        return world | {name: self.modules[of_role(name, role)].describe(row) for name in names}

    def picture(self, role: str, agent: int) -> Array | None:
        with blaming("drawing the world"):
            return getattr(self._world, of_role("render", role))(self.row_of(role, agent))  # type: ignore[no-any-return]

    def totals(self) -> dict[str, dict[str, Any]]:
        return by_role({name: module.totals() for name, module in self.modules.items()})

    def table_of_episodes(self) -> Any:
        """An Arrow table, in the order in which they ended. A team's has the column `role` first."""
        import pyarrow

        tables = [
            pyarrow.table({"role": [role] * len(columns["agent"])} | columns if role else columns).drop_columns("hash")
            for role, own in self.episodes.items()
            if (columns := own and joined(own))
        ]
        return pyarrow.concat_tables(tables, promote_options="default") if tables else pyarrow.table({"agent": []})

    def row_of(self, role: str, agent: int) -> int:
        return agent - self.worlds.start * self.plan.bindings[role].agents_per_world

    def _table(self, table: Table, _: Seat) -> Any:
        name, role = split_role(table.name)
        return self.episodes[role] if name == "episodes" else _Unkept()

    @contextmanager
    def _naming_the_culprit(self) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            running = self._ticker.running
            raise at_step(self.tick, error, running.seat.module if running else "a module") from error
