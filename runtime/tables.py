"""A table of results is a folder of Parquet files. A checkpoint's lineage says which of them count."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from icarus.runtime.errors import Damaged
from icarus.runtime.storage import Location

_NAME = re.compile(r"(\d{12})-\d+-(\d+)-\d+\.parquet")


def file_name(since: int, cohort: int, generation: int, piece: int) -> str:
    """`since` is the tick of the checkpoint that its rows follow."""
    return f"{since:012}-{cohort:04}-{generation}-{piece:04}.parquet"


def read_table(folder: Location, lineage: Mapping[int, int], **options: Any) -> Any:
    """An Arrow table, or None if it has no files."""
    import pyarrow

    tables = list(pieces(folder, lineage, **options))
    return pyarrow.concat_tables(tables) if tables else None


def pieces(
    folder: Location, lineage: Mapping[int, int], columns: list[str] | None = None, since: int = 0
) -> Iterator[Any]:
    """A table for each file that follows a checkpoint at this tick or later."""
    import pyarrow.parquet

    for file in (folder / name for name in folder.names() if _counts(name, lineage) and int(name[:12]) >= since):
        try:
            yield pyarrow.parquet.ParquetFile(pyarrow.BufferReader(file.read_bytes())).read(columns)
        except (OSError, pyarrow.ArrowException) as error:
            raise Damaged(f"{file}: damaged, so its rows are lost: {error}") from None


def discard_others(folder: Location, lineage: Mapping[int, int]) -> None:
    """For the sake of other readers of Parquet, which would take every file."""
    for name in folder.names():
        if _NAME.search(name) and not _counts(name, lineage):
            (folder / name).remove()


def _counts(name: str, lineage: Mapping[int, int]) -> bool:
    return bool(found := _NAME.fullmatch(name)) and int(found[1]) < lineage.get(int(found[2]), 0)  # type: ignore[index]
