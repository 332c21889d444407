"""Takes batches of instances from dataframes, Arrow tables, arrays and lists of dicts."""

from collections.abc import Container, Iterable, Iterator, Mapping
from typing import Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from icarus.actors.memory.pool import NONE
from icarus.actors.memory.records import Record
from icarus.actors.memory.tables import Table
from icarus.runtime.errors import UsageError
from icarus.runtime.module import Array

Columns = dict[str, Any]
"""Arrays of numpy or of Arrow, by name."""
_NULL_IS_A_VALUE = pc.DictionaryEncodeOptions("encode")


def unpack(data: Any) -> tuple[int, Columns] | list[Record]:
    """The number of rows and the columns; or else the records."""
    if isinstance(data, pa.Table):
        return len(data), _named(data.column_names, data.columns)
    if hasattr(data, "iloc") and data.ndim == 2:
        return len(data), _named(data.columns.tolist(), [_values(series) for _, series in data.items()])
    if hasattr(data, "__arrow_c_stream__") and not hasattr(data, "iloc"):
        return unpack(pa.table(data))
    if hasattr(data, "toarray"):
        data = data.toarray()
    if isinstance(data, str | bytes | Mapping) or not isinstance(data, Iterable):
        raise UsageError(f"a batch must be a dataframe, a 2-D array or a list of dicts, not a {type(data).__name__}")
    if not isinstance(data, np.ndarray):
        data = list(data)
    if not len(data) or isinstance(data[0], Mapping):
        return list(data)
    matrix = data if isinstance(data, np.ndarray) else np.array(data, object)
    if matrix.ndim != 2:
        raise UsageError(f"an array of instances must have two dimensions, not the shape {matrix.shape}")
    return len(matrix), {f"x{index}": column for index, column in enumerate(matrix.T)}


def record_of(instance: Any) -> Record:
    """It may also be a row of a dataframe or of an array."""
    if isinstance(instance, np.ndarray) and instance.ndim == 1:
        return {f"x{index}": value for index, value in enumerate(instance.tolist())}
    return cast(Record, instance.to_dict() if hasattr(instance, "iloc") and instance.ndim == 1 else instance)


def has_fractions(column: Any) -> bool:
    values = np.asarray(column)
    if values.dtype.kind == "O":
        values = np.array([value for value in values.tolist() if isinstance(value, float)])
    return values.dtype.kind == "f" and bool((np.floor(values) < values).any())


def column_of(values: Any) -> Any:
    if hasattr(values, "iloc") and values.ndim == 1:
        return _values(values)
    column = np.asarray(values) if hasattr(values, "__array__") else np.array(list(values), object)
    if column.size != len(column):
        raise UsageError(f"y must have one value for each instance, not the shape {column.shape}")
    return column.ravel()


def as_table(count: int, columns: Columns, nominal: Container[str]) -> Table | None:
    """None if a column holds lists, objects or values of several kinds, which only records can take."""
    table = Table(np.full(count, NONE), {}, {})
    for name, column in columns.items():
        if isinstance(column, np.ndarray) and column.dtype.kind in "iuf" and name not in nominal:
            table.numeric[name] = column.astype(float, copy=False)
            continue
        try:
            values = pa.array(column, from_pandas=True) if isinstance(column, np.ndarray) else column
        except pa.ArrowException, OverflowError:
            return None
        kind = values.type.value_type if pa.types.is_dictionary(values.type) else values.type
        if pa.types.is_nested(getattr(kind, "storage_type", kind)):
            return None
        if _is_number(values.type) and name not in nominal:
            table.numeric[name] = values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        elif not pa.types.is_null(values.type):
            table.nominal[name] = _coded(values)
    return table


def as_records(count: int, columns: Columns) -> Iterator[Record]:
    lists = [column.tolist() if isinstance(column, np.ndarray) else column.to_pylist() for column in columns.values()]
    return (dict(zip(columns, row[1:], strict=True)) for row in zip(range(count), *lists, strict=True))


def _named(names: list[Any], columns: list[Any]) -> Columns:
    named = dict(zip(names := list(map(str, names)), columns, strict=True))
    if len(named) < len(names):
        raise UsageError(f"two columns have the name {next(name for name in named if names.count(name) != 1)!r}")
    return named


def _values(series: Any) -> Any:
    values = series.values
    if isinstance(values, np.ndarray):
        return values
    return values.__arrow_array__() if hasattr(values, "__arrow_array__") else pa.array(series)


def _is_number(kind: Any) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))


def _is_text(kind: Any) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def _coded(values: Any) -> tuple[Array, list[Any]]:
    if pa.types.is_temporal(values.type):
        values = values.cast(pa.string())
    if isinstance(values, pa.ChunkedArray):
        values = values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()
    if pa.types.is_dictionary(values.type):  # it may list values that no row has
        values = values.dictionary_decode()
    coded = pc.dictionary_encode(values, options=_NULL_IS_A_VALUE)
    names = coded.dictionary.to_pylist()
    if not _is_text(values.type):
        names = [name if name is None or isinstance(name, int | float) else str(name) for name in names]
    return coded.indices.to_numpy(), names
