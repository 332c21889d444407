"""Everything that the hosts and the supervisor need to know about a run."""

import pickle
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar, cast

import cloudpickle

from icarus.runtime.graph import Phase
from icarus.runtime.layouts import Layout
from icarus.runtime.module import Cohort, Module
from icarus.runtime.routes import Seat

Content = TypeVar("Content")


class Parcel(Generic[Content]):
    """Code on its way from the launcher to its own hosts; it is never stored.

    Once sent it stays pickled until it is opened, so that a process imports only the modules that it runs.
    """

    def __init__(self, content: Content) -> None:
        self._content, self._pickled = content, b""

    def open(self) -> Content:
        return cast(Content, pickle.loads(self._pickled)) if self._pickled else self._content

    def __getstate__(self) -> dict[str, bytes]:
        return {"_pickled": self._pickled or cloudpickle.dumps(self._content)}


class Placement(NamedTuple):
    """What one host runs."""

    name: str
    seats: tuple[Seat, ...]


@dataclass(frozen=True)
class Job:
    folder: Path
    layout: Layout
    phases: Parcel[tuple[Phase, ...]]
    factories: dict[str, Parcel[Callable[[Cohort], Module]]]
    worlds: int
    agents_per_world: int
    cohorts: int
    shared: tuple[str, ...]
    """The modules that serve all cohorts, in shards."""
    shards: int
    seed: int
    steps: int | None
    """The tick at which it ends. In real time, the first module decides that."""
    is_real_time: bool
    generation: int
    start: int | None
    """The tick of the checkpoint to go on from."""
    checkpoint_seconds: float
    checkpoint_steps: int | None
    import_path: tuple[str, ...]
    """The launcher's `sys.path`, made absolute."""
    code_folder: Path | None
    """Where the user's own Python is."""
    working_folder: Path

    def worlds_of(self, seat: Seat) -> range:
        if seat.module in self.shared:
            return range(self.worlds)
        return range(self.worlds * seat.number // self.cohorts, self.worlds * (seat.number + 1) // self.cohorts)

    def title_of(self, seat: Seat) -> str:
        return f"{seat.module} ({'shard' if seat.module in self.shared else 'cohort'} {seat.number})"

    def placements(self) -> list[Placement]:
        own = [module for module in self.factories if module not in self.shared]
        cohorts = [tuple(Seat(module, number) for module in own) for number in range(self.cohorts)]
        shards = [Seat(module, number) for module in self.shared for number in range(self.shards)]
        seats = [*(seat for cohort in cohorts for seat in cohort), *shards]
        if self.layout == "inline":
            return [Placement("inline", tuple(seats))]
        together = cohorts if self.layout == "packed" else []
        return [
            *(Placement(f"cohort-{number}", cohort) for number, cohort in enumerate(together)),
            *(Placement(f"{seat.module}-{seat.number}", (seat,)) for seat in (shards if together else seats)),
        ]
