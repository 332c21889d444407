"""The attributes and values that a pool has met, and their numbers."""

import math
from collections.abc import Mapping

import numpy as np

from icarus.actors.memory.pool import WEIGHT_STEPS
from icarus.knowledge.concept_options import MAX_WEIGHT
from icarus.runtime.errors import UsageError
from icarus.runtime.module import Array

MAX_NUMERIC = 4_096

Value = str | bool | int | float
UNKNOWN = 0
"""The feature that stands for any attribute that has never been learned."""


class Vocabulary:
    """An attribute that has held both numbers and text is a numeric and a nominal one of the same name."""

    def __init__(self, weights: Mapping[str, float]) -> None:
        self.weights = checked_weights(weights)
        self.columns: dict[str, int] = {}
        self.features: dict[str, dict[Value | None, int]] = {}
        """By attribute and value. The value None stands for those never learned."""
        self.attributes: list[str] = []
        self.attribute_of: list[int] = []
        self.value_of: list[Value | None] = []
        self.fractional: set[str] = set()
        """The numeric attributes that have had a value that is not whole."""
        self.nominal("")

    def nominal(self, name: str) -> dict[Value | None, int]:
        if name not in self.features:
            self.features[name] = {None: len(self.value_of)}
            self.attribute_of.append(len(self.attributes))
            self.value_of.append(None)
            self.attributes.append(name)
        return self.features[name]

    def feature(self, name: str, value: Value, *, learning: bool) -> int:
        values = self.nominal(name) if learning else self.features.get(name)
        if values is None:
            return UNKNOWN
        if learning and value not in values:
            values[value] = len(self.value_of)
            self.attribute_of.append(self.attribute_of[values[None]])
            self.value_of.append(value)
        return values.get(value, values[None])

    def add_texts(self, name: str, texts: list[str]) -> None:
        """Many new and different values at once, as in a column of identifiers."""
        values, first = self.nominal(name), len(self.value_of)
        values.update(zip(texts, range(first, first + len(texts)), strict=True))
        self.attribute_of += [self.attribute_of[values[None]]] * len(texts)
        self.value_of += texts

    def column(self, name: str) -> int:
        if name not in self.columns:
            if len(self.columns) == MAX_NUMERIC:
                raise UsageError(f"{name}: a memory may have at most {MAX_NUMERIC:,} numeric attributes")
            self.columns[name] = len(self.columns)
        return self.columns[name]

    def truncate(self, features: int, columns: int) -> None:
        """Forgets all that came after this many features and numeric attributes."""
        while len(self.value_of) > features:
            name, value = self.attributes[self.attribute_of.pop()], self.value_of.pop()
            del self.features[name][value]
            if value is None:
                del self.features[self.attributes.pop()]
        while len(self.columns) > columns:
            self.fractional.discard(self.columns.popitem()[0])

    def values(self, name: str) -> tuple[list[Value], Array]:
        """A nominal attribute's values and their features, in an order that does not depend on who came first."""
        known = self.features.get(name, {})
        values = sorted((value for value in known if value is not None), key=lambda value: (type(value) is str, value))
        return values, np.array([known[value] for value in values], np.int64)

    def weight(self, name: str) -> float:
        """A weight also covers the elements of a sequence, and the members of a nested table."""
        return self.weights.get(name, self.weights.get(stem(name), 1.0))

    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.attributes[1:], *self.columns]))


def stem(name: str) -> str:
    """Of an element of a sequence or a member of a nested table, the name of the whole."""
    return name.partition("[")[0].partition(".")[0]


def checked_weights(weights: Mapping[str, float]) -> dict[str, float]:
    for name, weight in weights.items():
        if not (isinstance(weight, int | float | np.number) and 0 <= weight <= MAX_WEIGHT):
            raise UsageError(f"the weight of {name!r} must be from 0 to {MAX_WEIGHT:,.0f}, not {weight!r}")
    return {str(name): math.ceil(weight * WEIGHT_STEPS) / WEIGHT_STEPS for name, weight in weights.items()}
