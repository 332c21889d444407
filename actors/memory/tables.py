"""Turns objects given as columns into instances."""

from collections.abc import Container
from typing import Any, NamedTuple

import numpy as np

from icarus.actors.memory.instances import ROW, Instances
from icarus.actors.memory.pool import MAX_PARTS, NONE
from icarus.actors.memory.records import LARGEST, MAX_DEPTH, MISSING, BadRecord, is_missing, plain, too_large
from icarus.actors.memory.vocabulary import UNKNOWN, Vocabulary
from icarus.runtime.module import Array


class Table(NamedTuple):
    """A row for each object and each part."""

    whole: Array
    """The earlier row that this one is a part of, or NONE."""
    nominal: dict[str, tuple[Array, list[Any]]]
    """For each attribute, codes and the different values that they stand for. The code NONE is missing."""
    numeric: dict[str, Array]


def chosen_rows(table: Table, chosen: Array) -> Table:
    """`chosen` flags whole objects with all their parts."""
    whole, rows = table.whole[chosen], np.flatnonzero(chosen)
    return Table(
        np.where(whole == NONE, NONE, np.searchsorted(rows, whole)),
        {name: _without_unused(codes[rows], values) for name, (codes, values) in table.nominal.items()},
        {name: numbers[rows] for name, numbers in table.numeric.items()},
    )


def _without_unused(codes: Array, values: list[Any]) -> tuple[Array, list[Any]]:
    """Or the vocabulary would grow with the identifier of every object that is seen and not learned."""
    used = np.flatnonzero(np.bincount(codes + 1, minlength=1)[1:])
    recoded = np.full(len(values) + 1, NONE, np.int32)
    recoded[used] = np.arange(len(used))
    return recoded[codes], [values[code] for code in used.tolist()]


def objects_of(whole: Array) -> tuple[Array, Array]:
    """For each row, the number of the object that it belongs to, and its depth in that."""
    top, depth = np.arange(len(whole)), np.zeros(len(whole), np.int64)
    while (inside := whole[top] != NONE).any():
        if depth.max() == MAX_DEPTH:
            raise BadRecord(int(inside.argmax()), f"objects may be nested at most {MAX_DEPTH} deep")
        top, depth = np.where(inside, whole[top], top), depth + inside
    return (np.cumsum(whole == NONE) - 1)[top], depth


def encode_table(vocabulary: Vocabulary, table: Table, hidden: Container[str], *, learning: bool) -> Instances:
    """`hidden` names attributes of the objects, not of their parts, that are left out."""
    count, is_object = len(table.whole), table.whole == NONE
    nominal = {name: _features(vocabulary, name, *column, learning) for name, column in table.nominal.items()}
    numeric = dict(zip(table.numeric, _checked(vocabulary, table.numeric, count, learning), strict=True))
    features = [np.where(is_object, NONE, column) if name in hidden else column for name, column in nominal.items()]
    numbers = np.full((count, len(vocabulary.columns)), np.nan)
    for name, column in numeric.items():
        column = np.where(is_object, np.nan, column) if name in hidden else column
        if name in vocabulary.columns:
            numbers[:, vocabulary.columns[name]] = column
        else:
            features.append(np.where(np.isnan(column), NONE, UNKNOWN))
    matrix = np.array(features, np.int32).reshape(len(features), count).T
    present, rows = matrix != NONE, np.full(count * ROW.itemsize, NONE, np.int8).view(ROW)
    sizes = present.sum(axis=1)
    rows["stop"] = np.cumsum(sizes)
    rows["start"], rows["object"] = rows["stop"] - sizes, np.arange(count)
    instances = Instances(rows, matrix[present], numbers)
    return instances if is_object.all() else _parts_first(instances, table.whole)


def _features(vocabulary: Vocabulary, name: str, codes: Array, values: list[Any], learning: bool) -> Array:
    known = vocabulary.features.get(name, {})
    if learning and not known and (texts := [value for value in values if type(value) is str and value not in MISSING]):
        vocabulary.add_texts(name, texts)
        if len(texts) == len(values):
            return np.where(codes == NONE, NONE, codes + (len(vocabulary.value_of) - len(texts)))
        known = vocabulary.features[name]
    features = [
        NONE if is_missing(value) else known.get(value) or vocabulary.feature(name, plain(value), learning=learning)
        for value in values
    ]
    return np.array([*features, NONE], np.int32).take(codes)


def _checked(vocabulary: Vocabulary, columns: dict[str, Array], count: int, learning: bool) -> Array:
    """A row for each of the columns."""
    numbers = np.array(list(columns.values()), float).reshape(len(columns), count)
    if (outside := np.abs(numbers) >= LARGEST).any():
        row, column = np.argwhere(outside.T)[0]
        raise BadRecord(int(row), f"{list(columns)[column]}: {too_large(numbers[column, row])}")
    if learning:
        kinds = (numbers == numbers).any(axis=1).tolist(), (np.floor(numbers) < numbers).any(axis=1).tolist()
        for name, observed, fractional in zip(columns, *kinds, strict=True):
            if observed:
                vocabulary.column(name)
            if fractional:
                vocabulary.fractional.add(name)
    return numbers


def _parts_first(instances: Instances, whole: Array) -> Instances:
    objects, depth = objects_of(whole)
    order = np.lexsort((whole, -depth, objects))
    place = np.argsort(order)
    rows, whole = instances.rows[order], whole[order]
    parts = np.flatnonzero(whole != NONE)
    if (crowded := np.bincount(whole[parts]) > MAX_PARTS).any():
        raise BadRecord(int(crowded.argmax()), f"an object may have at most {MAX_PARTS} parts of its own")
    rows["object"] = np.where(whole == NONE, objects[order], ~objects[order])
    continued = whole[parts] == whole[parts + 1]
    rows["next_part"][parts[continued]] = parts[continued] + 1
    firsts = parts[np.concatenate([[True], ~continued[:-1]])]
    rows["first_part"][place[whole[firsts]]] = firsts
    return Instances(rows, instances.features, instances.numbers[order])
