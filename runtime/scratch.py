"""A private temporary folder for sockets."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_LONGEST_PATH = 41
"""A socket's path has at most 107 bytes, and Ray's folder and names add up to 66. Ray also needs it to be UTF-8."""


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    folder = new_scratch_folder(parent)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def new_scratch_folder(parent: Path | None = None) -> Path:
    usual = tempfile.gettempdir()
    fits = usual.isprintable() and len(os.fsencode(usual)) + len("/icarus-12345678") <= _LONGEST_PATH
    return Path(tempfile.mkdtemp(prefix="icarus-", dir=parent or (usual if fits else "/tmp")))
