"""A private temporary folder for sockets."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_LONGEST_PATH = 41
"""A socket's path has at most 107 bytes, and Ray's folder and names add up to 66."""


@contextmanager
def scratch_folder() -> Iterator[Path]:
    parent = tempfile.gettempdir()
    if len(os.fsencode(parent)) + len("/icarus-12345678") > _LONGEST_PATH:
        parent = "/tmp"
    with tempfile.TemporaryDirectory(prefix="icarus-", dir=parent, ignore_cleanup_errors=True) as folder:
        yield Path(folder)
