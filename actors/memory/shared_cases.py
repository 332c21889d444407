"""The library of plan cases that all agents share, on the one shard that holds it."""

from typing import Any

from icarus.actors.memory.cases import Cases, Library, fullest
from icarus.actors.memory.saved import Shelf
from icarus.runtime import wire


class SharedCases:
    def __init__(self, start: Shelf | None, epoch: int, tick: int) -> None:
        self._library, self._epoch, self._tick = Library.load(fullest(start)), epoch, tick
        self._unapplied: dict[bytes, None] = {}
        """Encoded, so that what several agents found alike in an epoch is learned once."""
        self._library.forest.load_kernels(learning=True)

    def study(self, lessons: list[tuple[Any, ...]]) -> dict[str, Any] | None:
        """Takes one tick's lessons. At the end of an epoch that had any, it returns the library."""
        self._unapplied.update(dict.fromkeys(map(wire.encoder().pack, lessons)))
        self._tick += 1
        if self._tick % self._epoch or not self._unapplied:
            return None
        for encoded in self._unapplied:
            self._library.learn(Cases(*wire.decode(encoded)))
        self._unapplied.clear()
        return self._library.dump()

    def dump(self) -> dict[str, Any]:
        return {"library": self._library.dump(), "unapplied": list(self._unapplied)}

    def load(self, dump: dict[str, Any]) -> None:
        self._library, self._unapplied = Library.load(dump["library"]), dict.fromkeys(dump["unapplied"])
