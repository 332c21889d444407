"""The concepts in a saved memory."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from icarus.actors.memory import saved
from icarus.actors.memory.forest import Forest
from icarus.actors.memory.hierarchies import forest_of, memory_of
from icarus.actors.memory.saved import Memory
from icarus.runtime.errors import UsageError
from icarus.runtime.storage import Location


def open_concepts(path: Path | Location, agent: int | None, memory: Memory | None = None, **options: Any) -> Forest:
    memory = memory or saved.read(path)
    if not memory.hierarchies:
        raise UsageError(f"{path}: holds no concepts")
    if agent is not None and not 0 <= agent < memory.hierarchies:
        held = f"those of agents 0 to {memory.hierarchies - 1}" if memory.hierarchies > 1 else "one hierarchy for all"
        raise UsageError(f"{path}: has no concepts of agent {agent}; it holds {held}")
    return forest_of(memory, agent, **options)


def replace_concepts(path: Path, forest: Forest) -> None:
    with saved.locked(path):
        saved.write(path, _existing(path)._replace(objects=memory_of(forest).objects))


@contextmanager
def extending(path: Path, on_waiting: Callable[[], object], **options: float | None) -> Iterator[Forest]:
    """Other writers wait until the forest is saved. Options that are None stay as the memory has them."""
    with saved.locked(path, on_waiting):
        memory = _existing(path)
        forest = forest_of(memory, None, **{name: value for name, value in options.items() if value is not None})
        memory = memory._replace(objects=())
        yield forest
        saved.write(path, memory._replace(objects=memory_of(forest).objects))


def _existing(path: Path) -> Memory:
    memory = saved.read_if_any(path)
    if memory.hierarchies > 1:
        raise UsageError(
            f"{path}: holds the private concepts of {memory.hierarchies:,} agents, which this would lose; "
            "`icarus.Concepts.load(...).save(...)` pools them into a new memory"
        )
    return memory
