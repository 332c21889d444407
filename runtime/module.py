"""The module contract."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from icarus.runtime.errors import RunFailed, UsageError

if TYPE_CHECKING:
    from structlog.typing import FilteringBoundLogger

    from icarus.runtime.storage import Location

Array = NDArray[Any]

Rows = Mapping[str, Any]
"""Saved state: named arrays or lists, each with one entry per agent or one per world, in order.

List entries are numbers, text, lists, tuples, dicts and arrays. This shape lets a run resume in other cohorts.
"""


@dataclass(frozen=True)
class Cohort:
    """The agents that one instance of a module serves. Row `i` of every array is agent `agents[i]`."""

    agents: range
    worlds: range
    seed: int
    log: FilteringBoundLogger
    start: int = 0
    """The tick that comes first: 0, or that of the checkpoint."""
    shard: int = 0
    shards: int = 1
    """A shared module serves all agents, as one of several shards."""
    origin: Location | None = None
    """The run folder as this node reaches it, unless the modules are about to be restored."""

    @classmethod
    def of_worlds(cls, worlds: range, agents_per_world: int, *rest: Any) -> Self:
        return cls(range(worlds.start * agents_per_world, worlds.stop * agents_per_world), worlds, *rest)

    def with_agents_per_world(self, count: int) -> Self:
        """The agents of one role are numbered among themselves."""
        return replace(self, agents=self.of_worlds(self.worlds, count, self.seed, self.log).agents)


class Module:
    """A plain, deterministic object that takes messages and returns messages, one batch a tick on each edge.

    The graph names the methods to call. Such a method gets one argument for each incoming edge, and returns
    None, the message, or a tuple of messages, for no, one or several outgoing edges.

    - What happens to an agent depends on no other world's rows, nor on how the run is cut into cohorts.
    - A module never imports Ray, blocks or reads the clock.
    - A message is lent for the call: its receiver neither changes it nor keeps it without copying.
    - The constructor does all slow preparation, such as loading kernels.
    """

    def __init__(self, cohort: Cohort, binding: Any) -> None:
        """`binding` is the agent and its environment, which the runtime knows nothing of."""
        self.cohort, self.binding = cohort, binding

    def save(self) -> Rows:
        """Everything needed to go on. It is called between ticks."""
        return {}

    def restore(self, saved: Rows) -> None:
        """Takes up what `save` gave for these agents. It is called once, before the first tick."""

    def hear(self, order: Mapping[str, Any]) -> None:
        """Takes an order from outside the run. It is called between ticks."""

    def totals(self) -> Rows:
        """Figures for the run's summary, saved with each checkpoint."""
        return {}

    def describe(self, row: int) -> dict[str, Any]:
        """What it holds of this agent, as JSON could. It is called when the tick's action has been chosen."""
        return {}

    def close(self) -> None:
        """Lets go of outside resources."""


class Store(Module):
    """A module whose state does not come in rows. It must itself be able to resume in other cohorts or shards."""

    def dump(self) -> Any:
        """Whatever msgpack can hold, arrays included."""
        raise NotImplementedError

    def load(self, dumps: Iterable[Any]) -> None:
        """Takes up its share of the dumps of all that served any of its agents. They come in order."""
        raise NotImplementedError


class Pacemaker(Protocol):
    """What the module with the first phase tells its host, besides being a `Module`."""

    finished: bool
    """No agent of the cohort will act again."""
    failure: str | None
    """Why it has finished early. The run is then saved, and fails."""

    def progress(self) -> float:
        """How far the cohort is towards `finished`, from 0 to 1."""


class Alarm(NamedTuple):
    """It goes off after so many seconds, or when there is something to read."""

    seconds: float | None = None
    descriptor: int | None = None


class Timekeeper(Protocol):
    """A pacemaker in real time, which has work to do while its host waits for messages."""

    def alarm(self) -> Alarm | None: ...

    def keep_time(self) -> None:
        """Is called when the alarm may have gone off."""


def section_of(saved: Rows, section: str) -> Rows:
    """Those whose names begin with this and a dot, without that."""
    return {name[len(section) + 1 :]: rows for name, rows in saved.items() if name.startswith(f"{section}.")}


def restore_arrays(arrays: Mapping[str, Array], saved: Rows) -> None:
    """Fills each array with its saved namesake."""
    for name, array in arrays.items():
        if name not in saved or saved[name].shape != array.shape:
            raise UsageError(f"the checkpoint's {name!r} does not fit; has the run's Python code changed its shape?")
        array[...] = saved[name]


def shaped(values: Any, shape: tuple[int, ...], dtype: DTypeLike, what: str) -> Array:
    """Kernels check no bounds, so whatever may come from a user's code goes through this."""
    array = np.ascontiguousarray(values, dtype)
    if array.shape != shape:
        raise RunFailed(f"{what} must have the shape {shape}, not {np.shape(values)}")
    return array
