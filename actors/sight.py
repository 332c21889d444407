"""The attributes of objects, for expressions that have variables."""

from collections.abc import Mapping, Sequence

import numpy as np

from icarus.environments.checker import check_objects
from icarus.environments.protocol import Objects
from icarus.knowledge.states import Column
from icarus.runtime.errors import UsageError, did_you_mean
from icarus.runtime.module import Array

MAX_INSTANTIATIONS = 10_000
"""Of one state or source of goals, for one agent."""


def best_of_each(owners: Array, scores: Array) -> Array:
    """The place of each owner's first highest score. Owners are in order, and NaN is lowest."""
    if not len(owners):
        return owners
    is_first, scores = np.diff(owners, prepend=-1) > 0, np.fmax(scores, -np.inf)
    best = np.flatnonzero(scores == np.maximum.reduceat(scores, np.flatnonzero(is_first))[is_first.cumsum() - 1])
    return best[np.diff(owners[best], prepend=-1) > 0]


class Sight:
    """The whole objects of one step, agent by agent. Its mistakes are those of whatever has the expressions."""

    def __init__(self, objects: Objects | None, agents: int, known: Mapping[str, Mapping[str, float]]) -> None:
        """`known` has the attributes that the agent file gives."""
        if objects is not None:
            check_objects(objects, agents)
        owner = objects["owner"] if objects else np.zeros(0, int)
        rows = np.flatnonzero(objects["whole"] < 0) if objects else owner
        self._rows, self._known = rows[np.argsort(owner[rows], kind="stable")], known
        self._attributes, self.owners = objects["attributes"] if objects else {}, owner[self._rows]
        self._found: tuple[tuple[Sequence[int], Sequence[str]], Array] = ([], []), np.zeros(0, int)
        self.counts = np.bincount(self.owners, minlength=agents)
        self.starts = np.cumsum(self.counts) - self.counts

    def seen_by(self, agents: Array) -> Array:
        """The objects of the flagged agents."""
        return np.flatnonzero(agents[self.owners])

    def tuples(self, rows: Array, size: int) -> tuple[Array, list[Array]]:
        """Every way for these agents to pick so many different objects: its agent, and the objects."""
        owners, objects = rows, list[Array]()
        for _ in range(size):
            counts = self.counts[owners]
            last = np.arange(counts.sum()) + (self.starts[owners] - counts.cumsum() + counts).repeat(counts)
            owners, objects = owners.repeat(counts), [*(each.repeat(counts) for each in objects), last]
            if len(objects) > 1:
                differ = (last != objects[:-1]).all(axis=0)
                owners, objects = owners[differ], [each[differ] for each in objects]
        return owners, objects

    def of_places(self, column: Column, objects: Array) -> Array:
        """NaN where an object lacks the attribute."""
        if column.attribute is None:
            return np.asarray(objects - self.starts[self.owners[objects]], float)
        # An attribute may be yet to appear, so only a near miss is taken for a slip.
        hint = "" if column.attribute in self._attributes else did_you_mean(column.attribute, self._attributes)
        if "did you mean" in hint:
            raise self._lacking(column, "any object")
        return self._values(column, objects)

    def of_names(self, column: Column, rows: Sequence[int], names: Sequence[str]) -> Array:
        """NaN where an object is out of sight, and the file does not say either."""
        values = self._values(column, self._places_of(rows, names))
        for place in np.flatnonzero(np.isnan(values)).tolist():
            values[place] = self._known.get(names[place], {}).get(str(column.attribute), np.nan)
        if np.isnan(values).any() and column.attribute not in self._attributes:
            raise self._lacking(column, names[int(np.isnan(values).argmax())])
        return values

    def _values(self, column: Column, objects: Array) -> Array:
        if column.attribute not in self._attributes or not len(self._rows):
            return np.full(len(objects), np.nan if column.text is None else 0.0)
        values = self._attributes[column.attribute][self._rows[objects]]
        if (values.dtype.kind == "U") == (column.text is None):
            as_text = "text, and so can only be tested as in x.name == 'some text'"
            raise UsageError(
                f"the attribute {column.attribute!r} is {'a number, not text' if column.text else as_text}"
            )
        if column.text is not None:
            return np.asarray((objects >= 0) & (values == column.text), float)
        return np.where(objects >= 0, values, np.nan)

    def names(self) -> Array:
        if len(self._rows) and "name" not in self._attributes:
            raise UsageError("the environment's objects need the attribute 'name'")
        return self._attributes["name"][self._rows].astype(str, copy=False) if len(self._rows) else np.zeros(0, str)

    def _places_of(self, rows: Sequence[int], names: Sequence[str]) -> Array:
        """-1 for those that are out of sight. One object's attributes are asked for in a row."""
        if self._found[0] != (rows, names):
            places, asking = np.full(len(rows), -1), np.arange(len(rows)).repeat(self.counts[rows])
            if len(asking) and "name" in self._attributes:
                (objects,) = self.tuples(np.array(rows), 1)[1]
                shown = self.names()[objects]
                shown = shown if (np.char.islower(shown) | (shown == "")).all() else np.char.lower(shown)
                is_it = shown == np.array(names)[asking]
                places[asking[is_it]] = objects[is_it]
            self._found = (rows, names), places
        return self._found[1]

    def _lacking(self, column: Column, name: str) -> UsageError:
        hint = did_you_mean(str(column.attribute), {*self._attributes, *self._known.get(name, ())})
        return UsageError(
            f"neither the environment nor [objects] gives {name} the attribute {column.attribute!r}{hint}"
        )
