"""Turns objects given as dicts into instances."""

import math
import numbers
from collections.abc import Container, Iterable, Mapping
from typing import Any

import numpy as np

from icarus.actors.memory.instances import ROW, Instances
from icarus.actors.memory.pool import MAX_PARTS, NONE
from icarus.actors.memory.vocabulary import UNKNOWN, Vocabulary
from icarus.runtime.errors import UsageError

PARTS = "parts"
MISSING = ("", "?")
MAX_DEPTH = 100
LARGEST = 1e100
"""Squares of sums of such numbers still fit in a float."""

Record = Mapping[Any, Any]


class BadRecord(UsageError):
    def __init__(self, index: int, cause: str) -> None:
        super().__init__(f"instance {index}: {cause}")
        self.index, self.cause = index, cause


class RecordEncoder:
    """Numbers are numeric, unless the attribute is among `nominal`. Text and flags are nominal.

    A list of numbers is a sequence, `name[0]`, `name[1]`, ...; any other list or set gives the attribute several
    values at once; a dict is spelled out as `name.key`. `parts` holds objects. None, NaN, "" and "?" are missing.
    """

    def __init__(self, vocabulary: Vocabulary, nominal: Container[str], hidden: Container[str], learning: bool) -> None:
        self._vocabulary, self._nominal, self._hidden, self._learning = vocabulary, nominal, hidden, learning

    def encode(self, records: Iterable[Record]) -> Instances:
        rows: list[list[int]] = []
        features: list[int] = []
        values: list[list[float]] = []
        for index, record in enumerate(records):
            try:
                self._add_rows(record, index, 0, rows, features, values)
            except UsageError as error:
                raise BadRecord(index, str(error)) from None
        width = len(self._vocabulary.columns)
        for row in values:
            row += [math.nan] * (width - len(row))
        return Instances(
            np.array(rows, np.int64).reshape(-1).view(ROW),
            np.array(features, np.int32),
            np.array(values, float).reshape(len(rows), width),
        )

    def describe(self, record: Record, features: list[int], hidden: Container[str] = ()) -> list[float]:
        """Adds the record's own features to the list, and returns its numbers. Common cases come first, for speed."""
        vocabulary = self._vocabulary
        known, columns, fractional = vocabulary.features, vocabulary.columns, vocabulary.fractional
        row = [math.nan] * len(columns)
        for name, value in record.items():
            if name in hidden:
                continue
            kind = type(value)
            try:
                if kind is str:
                    features.append(known[name][value])
                    continue
                if (kind is int or (kind is float and (name in fractional or value.is_integer()))) and (
                    -LARGEST < value < LARGEST and name not in self._nominal
                ):
                    row[columns[name]] = value
                    continue
            except KeyError:
                pass
            if name != PARTS or not isinstance(value, list | tuple | np.ndarray):
                self._add(str(name), value, features, row, hidden, 0)
        return row

    def _add_rows(
        self,
        record: Record,
        index: int,
        depth: int,
        rows: list[list[int]],
        features: list[int],
        values: list[list[float]],
    ) -> None:
        if not isinstance(record, dict | Mapping):
            what = "a part" if depth else "an instance"
            raise UsageError(f"{what} must be an object with named attributes, not {record!r:.40}")
        first = last = NONE
        for part in () if depth == 0 and PARTS in self._hidden else parts_of(record):
            _limit(depth)
            self._add_rows(part, index, depth + 1, rows, features, values)
            if last == NONE:
                first = len(rows) - 1
            else:
                rows[last][3] = len(rows) - 1
            last = len(rows) - 1
        start = len(features)
        values.append(self.describe(record, features, () if depth else self._hidden))
        rows.append([start, len(features), first, NONE, ~index if depth else index, NONE, NONE])

    def _add(
        self, name: str, value: Any, features: list[int], row: list[float], hidden: Container[str], depth: int
    ) -> None:
        if isinstance(value, np.generic | np.ndarray):
            value = value.tolist()
        if name in hidden or is_missing(value):
            return
        if isinstance(value, str | bool) or (name in self._nominal and isinstance(value, int | float)):
            features.append(self._vocabulary.feature(name, plain(value), learning=self._learning))
        elif isinstance(value, numbers.Real):
            self._add_number(name, value, features, row)
        elif isinstance(value, Mapping):
            _limit(depth)
            for key, member in value.items():
                self._add(f"{name}.{key}", member, features, row, hidden, depth + 1)
        elif not isinstance(value, list | tuple | set | frozenset):
            raise UsageError(
                f"{name}: a value of the type {type(value).__name__} cannot be learned; give a number or text"
            )
        elif isinstance(value, set | frozenset) or any(isinstance(member, str) for member in value):
            for member in sorted({str(member) for member in value if not is_missing(member)}):
                features.append(self._vocabulary.feature(name, member, learning=self._learning))
        else:
            _limit(depth)
            for position, member in enumerate(value):
                self._add(f"{name}[{position}]", member, features, row, hidden, depth + 1)

    def _add_number(self, name: str, value: Any, features: list[int], row: list[float]) -> None:
        if not -LARGEST < value < LARGEST:
            raise UsageError(f"{name}: {too_large(value)}")
        if not self._learning and name not in self._vocabulary.columns:
            features.append(UNKNOWN)
            return
        column = self._vocabulary.column(name)
        row += [math.nan] * (column + 1 - len(row))
        row[column] = float(value)
        if self._learning and not row[column].is_integer():
            self._vocabulary.fractional.add(name)


def parts_of(record: Record) -> Any:
    parts = record.get(PARTS)
    if not isinstance(parts, list | tuple | np.ndarray):
        return ()
    if len(parts) > MAX_PARTS:
        raise UsageError(f"an object may have at most {MAX_PARTS} parts of its own, not {len(parts):,}")
    return parts


def is_missing(value: Any) -> bool:
    if isinstance(value, str):
        return value in MISSING
    return (
        value is None
        or (isinstance(value, float) and math.isnan(value))
        or type(value).__name__ in ("NAType", "NaTType")
    )


def plain(value: Any) -> Any:
    """The value in the type that a saved memory holds. A column with gaps has made floats of its whole numbers."""
    if isinstance(value, str):
        return str.__str__(value)
    return int(value) if isinstance(value, float) and value.is_integer() else value


def too_large(value: Any) -> str:
    return f"a number must be finite and smaller than {LARGEST:g}, not {value!s:.20}"


def _limit(depth: int) -> None:
    if depth == MAX_DEPTH:
        raise UsageError(f"objects may be nested at most {MAX_DEPTH} deep")
