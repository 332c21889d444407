"""Writes one cohort's rows of a table."""

import zlib
from collections.abc import Mapping
from itertools import chain
from typing import Any

import numpy as np
import pyarrow
import pyarrow.parquet

from icarus.runtime.files import FORMAT
from icarus.runtime.storage import Location
from icarus.runtime.tables import file_name

_ROWS_HELD, _BATCHES_HELD, _PIECE_BYTES = 65_536, 1_024, 8 << 20


class TableWriter:
    """Writes a file whenever it has enough for one, so that memory stays flat however many rows there are."""

    def __init__(self, folder: Location, cohort: int, generation: int, since: int) -> None:
        self._folder, self._cohort, self._generation, self._since = folder, cohort, generation, since
        self._batches: list[Mapping[str, Any]] = []
        self._rows, self._written = 0, dict[str, int]()
        self._file: Any = None

    def append(self, columns: Mapping[str, Any]) -> None:
        self._batches.append(columns)
        self._rows += len(next(iter(columns.values())))
        if self._rows >= _ROWS_HELD or len(self._batches) >= _BATCHES_HELD:
            self._flush()
            if self._buffer.tell() >= _PIECE_BYTES:
                self._write()

    def publish(self, tick: int) -> dict[str, int]:
        """Writes the rows so far, for the checkpoint at `tick`. Returns the files since the last, with their CRC-32."""
        self._flush()
        self._write()
        written, self._written, self._since = self._written, {}, tick
        return written

    def _write(self) -> None:
        if self._file:
            self._file.close()
            name = file_name(self._since, self._cohort, self._generation, len(self._written))
            (self._folder / name).write(content := self._buffer.getvalue().to_pybytes())
            self._file, self._written[f"{self._folder.name}/{name}"] = None, zlib.crc32(content)

    def _flush(self) -> None:
        if not self._batches:
            return
        names = list(self._batches[0])
        columns = [_column([batch[name] for batch in self._batches]) for name in names]
        table = pyarrow.Table.from_arrays(columns, names, metadata={"format": str(FORMAT)})
        texts = [field.name for field in table.schema if field.type == pyarrow.string()]
        if not self._file:
            self._buffer: Any = pyarrow.BufferOutputStream()
            self._file = pyarrow.parquet.ParquetWriter(self._buffer, table.schema, use_dictionary=texts)
        self._file.write_table(table)
        self._batches, self._rows = [], 0


def _column(batches: list[Any]) -> Any:
    """Of arrays of numbers or flags, or of tuples of text."""
    # `pyarrow.array` imports pandas, which takes longer than a short run, and would stall one in real time.
    if isinstance(batches[0], tuple):
        texts = list(map(str.encode, chain.from_iterable(batches)))
        offsets = np.cumsum([0, *map(len, texts)], dtype=np.int32)
        kind, size, buffers = pyarrow.string(), len(texts), [offsets, b"".join(texts)]
    else:
        values = np.concatenate(batches)
        kind, size = pyarrow.from_numpy_dtype(values.dtype), len(values)
        buffers = [np.packbits(values, bitorder="little") if values.dtype == bool else values]
    return pyarrow.Array.from_buffers(kind, size, [None, *map(pyarrow.py_buffer, buffers)])
