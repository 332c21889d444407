"""The attributes of objects, for expressions that have variables."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from icarus.environments.protocol import Objects
from icarus.knowledge.columns import Column
from icarus.runtime.errors import UsageError, did_you_mean
from icarus.runtime.kernels import inlined, kernel
from icarus.runtime.module import Array

MAX_INSTANTIATIONS = 10_000
"""Of one state or source of goals, for one agent."""
ALL = slice(None)
Choice = Array | slice
"""Some of the objects in sight."""


class Sight:
    """The whole objects of one step, agent by agent. Its mistakes are those of whatever has the expressions."""

    def __init__(self, objects: Objects | None, active: Array, known: Mapping[str, Mapping[str, float]]) -> None:
        """Only `active` agents see any. `known` has the attributes that the agent file gives."""
        owner = objects["owner"] if objects else np.zeros(0, int)
        self.attributes, self._known = objects["attributes"] if objects else {}, known
        self.rows: Choice = ALL
        if objects and not (active.all() and objects["whole"].max(initial=-1) < 0 and (owner[1:] >= owner[:-1]).all()):
            rows = np.flatnonzero((objects["whole"] < 0) & active[owner])
            self.rows = rows[np.argsort(owner[rows], kind="stable")]
        self.owners = np.array(owner[self.rows], np.int64)
        self.counts = np.bincount(self.owners, minlength=len(active))
        self.starts = np.cumsum(self.counts) - self.counts

    @cached_property
    def order(self) -> Array:
        """Each one's place among its owner's."""
        return np.asarray(np.arange(len(self.owners)) - self.starts[self.owners])

    def rows_of(self, objects: Array) -> Array:
        """Among the environment's objects and parts."""
        return objects if isinstance(self.rows, slice) else self.rows[objects]

    def tuples(self, rows: Array, size: int) -> tuple[Array, list[Choice]]:
        """Every way for these agents to pick so many different objects: its agent, and the objects."""
        if size == 1 and len(rows) == len(self.counts):
            return self.owners, [ALL]
        owners, objects = rows, list[Array]()
        for _ in range(size):
            counts = self.counts[owners]
            last = np.arange(counts.sum()) + (self.starts[owners] - counts.cumsum() + counts).repeat(counts)
            owners, objects = owners.repeat(counts), [*(each.repeat(counts) for each in objects), last]
            if len(objects) > 1:
                differ = (last != objects[:-1]).all(axis=0)
                owners, objects = owners[differ], [each[differ] for each in objects]
        return owners, [*objects]

    def of_places(self, column: Column, objects: Choice = ALL) -> Array:
        """NaN where an object lacks the attribute."""
        if column.attribute is None:
            return self.order[objects].astype(float)
        # An attribute may be yet to appear, so only a near miss is taken for a slip.
        hint = "" if column.attribute in self.attributes else did_you_mean(column.attribute, self.attributes)
        if "did you mean" in hint:
            raise self._lacking(column, "any object")
        return self._values(column, objects)

    def find(self, rows: Array, names: Array) -> Array:
        """The object of each name that its agent sees, or -1. The names are in lower case."""
        places = np.full(len(rows), -1)
        if len(rows) and len(self.owners) and "name" in self.attributes:
            _find_names(_letters(names), rows, self._letters, self.starts, self.counts, places)
        return places

    def of_names(self, column: Column, places: Array, names: Array) -> Array:
        """For those that `find` gave. NaN where an object is out of sight, and the file does not say either."""
        values = np.where(places >= 0, self._values(column, places), np.nan if column.text is None else 0)
        unseen = np.flatnonzero(np.isnan(values))
        for name in set(names[unseen].tolist()) & self._known.keys():
            values[unseen[names[unseen] == name]] = self._known[name].get(str(column.attribute), np.nan)
        if column.attribute not in self.attributes and np.isnan(values).any():
            raise self._lacking(column, str(names[np.isnan(values).argmax()]))
        return values

    def names(self) -> Array:
        if len(self.owners) and "name" not in self.attributes:
            raise UsageError("the environment's objects need the attribute 'name'")
        return self.attributes["name"][self.rows].astype(str, copy=False) if len(self.owners) else np.zeros(0, str)

    @cached_property
    def _letters(self) -> Array:
        letters = _letters(names := self.names())
        return letters if letters.max() < 128 else _letters(np.char.lower(names))

    def _values(self, column: Column, objects: Choice) -> Array:
        if column.attribute not in self.attributes or not len(self.owners):
            count = len(self.owners) if isinstance(objects, slice) else len(objects)
            return np.full(count, np.nan if column.text is None else 0.0)
        values = self.attributes[column.attribute][self.rows if isinstance(objects, slice) else self.rows_of(objects)]
        if (values.dtype.kind == "U") == (column.text is None):
            as_text = "text, and so can only be tested as in x.name == 'some text'"
            raise UsageError(
                f"the attribute {column.attribute!r} is {'a number, not text' if column.text else as_text}"
            )
        return np.asarray(values if column.text is None else values == column.text, float)

    def _lacking(self, column: Column, name: str) -> UsageError:
        hint = did_you_mean(str(column.attribute), {*self.attributes, *self._known.get(name, ())})
        return UsageError(
            f"neither the environment nor [objects] gives {name} the attribute {column.attribute!r}{hint}"
        )


def best_of_each(owners: Array, scores: Array) -> Array:
    """The place of each owner's first highest score. Owners are in order, and NaN is lowest."""
    best = np.empty(len(owners), np.int64)
    return best[: _find_best(owners, np.require(scores, float, ("C", "W")), best)]


def load_kernels() -> None:
    sight = Sight(
        {"owner": np.zeros(1, int), "whole": np.full(1, -1), "attributes": {"name": np.array(["a"])}},
        np.ones(1, bool),
        {},
    )
    best_of_each(sight.owners, sight.find(sight.owners, sight.names()))


def _letters(texts: Array) -> Array:
    return np.require(texts, None, ("C", "W")).view(np.uint32).reshape(len(texts), -1)


@kernel
def _find_best(owners: Array, scores: Array, best: Array) -> int:
    count = 0
    for place in range(len(owners)):
        if not place or owners[place] != owners[place - 1]:
            best[count], count = place, count + 1
        elif scores[place] == scores[place] and not scores[place] <= scores[best[count - 1]]:
            best[count - 1] = place
    return count


@kernel
def _find_names(wanted: Array, rows: Array, shown: Array, starts: Array, counts: Array, places: Array) -> None:
    for asking in range(len(rows)):
        for place in range(starts[rows[asking]], starts[rows[asking]] + counts[rows[asking]]):
            if _is_named(shown, place, wanted, asking):
                places[asking] = place


@inlined
def _is_named(shown: Array, place: int, wanted: Array, asking: int) -> bool:
    for column in range(max(shown.shape[1], wanted.shape[1])):
        letter = int(shown[place, column]) if column < shown.shape[1] else 0
        letter += (ord("a") - ord("A")) * (ord("A") <= letter <= ord("Z"))
        if letter != (wanted[asking, column] if column < wanted.shape[1] else 0):
            return False
    return True
