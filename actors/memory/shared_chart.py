"""The chart that all agents share, on the one shard that holds it."""

from typing import Any

from icarus.actors.memory.atlas import Atlas
from icarus.actors.memory.charts import Visit
from icarus.runtime import wire


class SharedChart:
    def __init__(self, start: dict[str, Any] | None, epoch: int, tick: int) -> None:
        self._atlas, self._epoch, self._tick = Atlas(1), epoch, tick
        self._atlas.load({0: start} if start else {})
        self._unapplied: list[Any] = []
        self._published: bytes | None = None
        self._is_due = True

    def edition(self) -> dict[str, Any] | None:
        """The chart, if it differs from what the readers have."""
        if not self._is_due:
            return None
        dump, self._is_due = self._atlas.charts[0].dump(), False
        before, self._published = self._published, wire.encoder().pack(dump)
        return None if before == self._published else dump

    def survey(self, visits: list[Any]) -> None:
        """Takes one tick's."""
        self._unapplied += visits
        self._tick += 1
        if not self._tick % self._epoch:
            self.close_epoch()

    def close_epoch(self) -> None:
        charts, visits = [0] * len(self._unapplied), [Visit(*wire.unsealed(each)) for each in self._unapplied]
        self._atlas.learn(charts, visits, self._atlas.recognise(charts, visits))
        self._unapplied, self._is_due = [], True

    def dump(self) -> dict[str, Any]:
        return {"chart": self._atlas.charts[0].dump(), "unapplied": self._unapplied}

    def load(self, dump: dict[str, Any]) -> None:
        self._atlas.load({0: dump["chart"]})
        self._unapplied = list(dump["unapplied"])
