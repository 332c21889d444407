"""Everything that the hosts and the supervisor need to know about a run."""

import importlib
import pickle
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, cast

import cloudpickle

from icarus.runtime.graph import Phase
from icarus.runtime.layouts import Layout
from icarus.runtime.module import Cohort, Module
from icarus.runtime.routes import Seat
from icarus.runtime.run_folder import RunFolder


class Parcel[Content]:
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
    group: str
    """Those of a group are on one node."""
    seats: tuple[Seat, ...]


class Checkpointing(NamedTuple):
    seconds: float | None
    steps: int | None
    keep: int | None
    retries: int


@dataclass(frozen=True)
class Job:
    folder: RunFolder
    layout: Layout
    phases: Parcel[tuple[Phase, ...]]
    factories: dict[str, Parcel[Callable[[Cohort], Module]]]
    tables: tuple[str, ...]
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
    checkpointing: Checkpointing
    detaches: bool
    """It goes on without the launcher."""
    conclude: Parcel[Callable[[], None]]
    """What is left to do after the last checkpoint. The supervisor does it if the launcher will not."""
    stays_at_home: bool
    """Its environment must be on the launcher's node."""
    secret: bytes
    """By which its hosts know one another."""
    import_path: tuple[str, ...]
    """The launcher's `sys.path`, made absolute."""
    code_folder: Path | None
    """Where the user's own Python is."""
    working_folder: Path
    shipment: bytes
    has_originals: bool
    """Of the files in the shipment. Otherwise the launcher has only a copy, which will not last."""

    def run_on_ray(self, scratch: Path | None) -> None:
        # By name, since what imports this must not import Ray.
        importlib.import_module("icarus.runtime.ray_launch").run_on_ray(self, scratch)

    def worlds_of(self, seat: Seat) -> range:
        if seat.module in self.shared:
            return range(self.worlds)
        return range(self.worlds * seat.number // self.cohorts, self.worlds * (seat.number + 1) // self.cohorts)

    def title_of(self, seat: Seat) -> str:
        return f"{seat.module} ({'shard' if seat.module in self.shared else 'cohort'} {seat.number})"

    @cached_property
    def placements(self) -> list[Placement]:
        own = [module for module in self.factories if module not in self.shared]
        groups = {f"cohort-{number}": tuple(Seat(module, number) for module in own) for number in range(self.cohorts)}
        shards = {f"{name}-{number}": (Seat(name, number),) for name in self.shared for number in range(self.shards)}
        groups |= shards
        if self.layout == "inline":
            return [Placement("inline", "inline", tuple(seat for seats in groups.values() for seat in seats))]
        if self.layout == "packed":
            return [Placement(group, group, seats) for group, seats in groups.items()]
        return [Placement(f"{seat.module}-{seat.number}", group, (seat,)) for group in groups for seat in groups[group]]
