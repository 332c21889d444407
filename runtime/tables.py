"""Tables of results: a folder of Parquet files, one for each cohort and checkpoint."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from icarus.runtime.files import FORMAT, sync
from icarus.runtime.module import Array

_ROWS_HELD = 65_536
_BATCHES_HELD = 1_024


class TableWriter:
    """Streams rows to a draft, which readers of Parquet folders skip because its name starts with a dot."""

    def __init__(self, folder: Path, cohort: int) -> None:
        folder.mkdir(exist_ok=True)
        self._cohort = cohort
        self._draft = folder / f".draft-{cohort}"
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
            self._draft.replace(self._draft.with_name(f"{tick:012}-{self._cohort:03}.parquet"))
            sync(self._draft.parent)

    def abandon(self) -> None:
        self._draft.unlink(missing_ok=True)

    def _flush(self) -> None:
        if not self._batches:
            return
        import pyarrow
        import pyarrow.parquet

        columns = {name: np.concatenate([batch[name] for batch in self._batches]) for name in self._batches[0]}
        table = pyarrow.table(columns, metadata={"format": str(FORMAT)})
        self._file = self._file or pyarrow.parquet.ParquetWriter(self._draft, table.schema, use_dictionary=False)
        self._file.write_table(table)
        self._batches, self._rows = [], 0


def files_up_to(folder: Path, tick: int | None) -> list[Path]:
    """The files that the checkpoint at `tick` vouches for."""
    files = sorted(folder.glob("[0-9]" * 12 + "-*.parquet"))
    return [file for file in files if tick is not None and int(file.name[:12]) <= tick]


def discard_after(folder: Path, tick: int | None) -> None:
    """Removes rows that a resumed run will write again."""
    for file in {*files_up_to(folder, 10**12), *folder.glob(".draft-*")} - set(files_up_to(folder, tick)):
        file.unlink()
