"""A table of results is a folder of Parquet files, one for each cohort and checkpoint."""

from pathlib import Path
from typing import Any

from icarus.runtime.errors import UsageError


def draft_file(folder: Path, cohort: int) -> Path:
    """Readers of Parquet folders skip names that start with a dot."""
    return folder / f".draft-{cohort}"


def published_file(folder: Path, tick: int, cohort: int) -> Path:
    return folder / f"{tick:012}-{cohort:03}.parquet"


def files_up_to(folder: Path, tick: int | None) -> list[Path]:
    """The files that the checkpoint at `tick` vouches for."""
    files = sorted(folder.glob("[0-9]" * 12 + "-*.parquet"))
    return [file for file in files if tick is not None and int(file.name[:12]) <= tick]


def read_table(folder: Path, tick: int) -> Any:
    """An Arrow table, or None if it has no files."""
    if not (files := files_up_to(folder, tick)):
        return None
    import pyarrow
    import pyarrow.parquet

    tables = []
    for path in files:
        try:
            tables.append(pyarrow.parquet.read_table(path))
        except (OSError, pyarrow.ArrowException) as error:
            raise UsageError(f"{path}: damaged: {error}") from None
    return pyarrow.concat_tables(tables)


def discard_after(folder: Path, tick: int | None) -> None:
    """Removes rows that a resumed run will write again."""
    for file in {*files_up_to(folder, 10**12), *folder.glob(".draft-*")} - set(files_up_to(folder, tick)):
        file.unlink()
