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
    modules: tuple[str, ...]
    cohorts: range


@dataclass(frozen=True)
class Job:
    folder: Path
    layout: Layout
    phases: Parcel[tuple[Phase, ...]]
    factories: dict[str, Parcel[Callable[[Cohort], Module]]]
    worlds: int
    agents_per_world: int
    cohorts: int
    seed: int
    steps: int | None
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

    def worlds_of(self, cohort: int) -> range:
        return range(self.worlds * cohort // self.cohorts, self.worlds * (cohort + 1) // self.cohorts)

    def placements(self) -> list[Placement]:
        modules, cohorts = tuple(self.factories), range(self.cohorts)
        if self.layout == "inline":
            return [Placement("inline", modules, cohorts)]
        if self.layout == "packed":
            return [Placement(f"cohort-{index}", modules, cohorts[index : index + 1]) for index in cohorts]
        return [
            Placement(f"{module}-{index}", (module,), cohorts[index : index + 1])
            for index in cohorts
            for module in modules
        ]
