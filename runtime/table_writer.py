"""Writes one cohort's rows of a table."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow
import pyarrow.parquet

from icarus.runtime.files import FORMAT, sync
from icarus.runtime.module import Array
from icarus.runtime.tables import draft_file, published_file

_ROWS_HELD = 65_536
_BATCHES_HELD = 1_024


class TableWriter:
    """Streams rows to a draft, so that memory stays flat however many there are."""

    def __init__(self, folder: Path, cohort: int) -> None:
        folder.mkdir(exist_ok=True)
        self._cohort = cohort
        self._draft = draft_file(folder, cohort)
        self._batches: list[Mapping[str, Array]] = []
        self._rows = 0
        self._file: Any = None

    def append(self, columns: Mapping[str, Array]) -> None:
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
        columns = [_column(np.concatenate([batch[name] for batch in self._batches])) for name in names]
        table = pyarrow.Table.from_arrays(columns, names, metadata={"format": str(FORMAT)})
        self._file = self._file or pyarrow.parquet.ParquetWriter(self._draft, table.schema, use_dictionary=False)
        self._file.write_table(table)
        self._batches, self._rows = [], 0


def _column(values: Array) -> Any:
    """For numbers and flags. `pyarrow.array` would import pandas, which takes longer than a short run."""
    data = np.packbits(values, bitorder="little") if values.dtype == bool else values
    return pyarrow.Array.from_buffers(
        pyarrow.from_numpy_dtype(values.dtype), len(values), [None, pyarrow.py_buffer(data)]
    )
