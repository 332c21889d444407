"""Writes one cohort's rows of a table."""

from collections.abc import Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow
import pyarrow.parquet

from icarus.runtime.files import FORMAT, sync
from icarus.runtime.tables import draft_file, published_file

_ROWS_HELD = 65_536
_BATCHES_HELD = 1_024


class TableWriter:
    """Streams rows to a draft, so that memory stays flat however many there are."""

    def __init__(self, folder: Path, cohort: int) -> None:
        folder.mkdir(exist_ok=True)
        self._cohort = cohort
        self._draft = draft_file(folder, cohort)
        self._batches: list[Mapping[str, Any]] = []
        self._rows = 0
        self._file: Any = None

    def append(self, columns: Mapping[str, Any]) -> None:
        self._batches.append(columns)
        self._rows += len(next(iter(columns.values())))
        if self._rows >= _ROWS_HELD or len(self._batches) >= _BATCHES_HELD:
            self._flush()

    def publish(self, tick: int) -> None:
        """Makes the rows so far visible, as belonging to the checkpoint at `tick`."""
        self._flush()
        if self._file:
            self._file.close()
            self._file = None
            sync(self._draft)
            self._draft.replace(published_file(self._draft.parent, tick, self._cohort))
            sync(self._draft.parent)

    def abandon(self) -> None:
        self._draft.unlink(missing_ok=True)

    def _flush(self) -> None:
        if not self._batches:
            return
        names = list(self._batches[0])
        columns = [_column([batch[name] for batch in self._batches]) for name in names]
        table = pyarrow.Table.from_arrays(columns, names, metadata={"format": str(FORMAT)})
        texts = [field.name for field in table.schema if field.type == pyarrow.string()]
        self._file = self._file or pyarrow.parquet.ParquetWriter(self._draft, table.schema, use_dictionary=texts)
        self._file.write_table(table)
        self._batches, self._rows = [], 0


def _column(batches: list[Any]) -> Any:
    """Of arrays of numbers or flags, or of tuples of text."""
    if isinstance(batches[0], tuple):
        return pyarrow.array(list(chain.from_iterable(batches)), pyarrow.string())
    # `pyarrow.array` imports pandas, which takes longer than a short run.
    values = np.concatenate(batches)
    data = np.packbits(values, bitorder="little") if values.dtype == bool else values
    return pyarrow.Array.from_buffers(
        pyarrow.from_numpy_dtype(values.dtype), len(values), [None, pyarrow.py_buffer(data)]
    )
