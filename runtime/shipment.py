"""The user's files that a run needs, for nodes that do not have them. In the archive, each has its absolute path."""

import fcntl
import io
import os
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Protocol

from icarus.runtime.errors import UsageError

MAX_BYTES = 64_000_000
FILE, _PREFIX = "files.zip", "icarus-files-"
_unpacked: list[Path] = []
"""Where they are, in an actor that has needed them."""


class Sender(Protocol):
    """A run or a sweep, as `Job` describes these."""

    @property
    def import_path(self) -> tuple[str, ...]: ...
    @property
    def working_folder(self) -> Path: ...
    @property
    def code_folder(self) -> Path | None: ...
    @property
    def shipment(self) -> bytes: ...
    @property
    def has_originals(self) -> bool: ...


def packed(files: Iterable[Path]) -> bytes:
    sizes = {Path(os.path.normpath(file)): file.stat().st_size for file in files}
    if sum(sizes.values()) > MAX_BYTES:
        raise UsageError(
            f"the files that the agent names have over {MAX_BYTES:,} bytes, and the largest is "
            f"{max(sizes, key=sizes.__getitem__)}; put it on every node, and give its absolute path"
        )
    with zipfile.ZipFile(archive := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as zipped:
        for file in sorted(sizes):
            zipped.write(file, file.relative_to(file.anchor))
    return archive.getvalue()


def members(archive: bytes) -> list[Path]:
    return [Path("/", name) for name in zipfile.ZipFile(io.BytesIO(archive)).namelist()]


def unpack(archive: bytes, root: Path) -> None:
    with zipfile.ZipFile(io.BytesIO(archive)) as zipped:
        for member in zipped.infolist():
            Path(zipped.extract(member, root)).chmod(member.external_attr >> 16 & 0o700)


def under(root: Path, folder: Path) -> Path:
    """The copy of a folder, which may be empty."""
    (copy := root / folder.relative_to(folder.anchor)).mkdir(parents=True, exist_ok=True)
    return copy


def on_this_node(folder: Path) -> Path:
    """One of the launcher's folders, or else its copy."""
    return under(_unpacked[0], folder) if _unpacked else folder


@contextmanager
def settled(job: Sender, scratch: Path | None, *, is_at_home: bool) -> Iterator[None]:
    """Lets an actor import and open what the launcher can. At home, that is the original."""
    folders = [job.working_folder, *filter(None, [job.code_folder])]
    with ExitStack() as stack:
        if is_at_home:
            sys.path[:] = job.import_path
        if not (is_at_home and job.has_originals and all(map(Path.is_dir, folders))):
            _unpacked[:] = [stack.enter_context(private_folder(scratch))]
            unpack(job.shipment, _unpacked[0])
        sys.path += [str(on_this_node(folder)) for folder in folders[1:]]
        os.chdir(on_this_node(job.working_folder))
        yield


@contextmanager
def private_folder(parent: Path | None) -> Iterator[Path]:
    """It is locked before it is filled, so a full one without a lock is what a killed actor has left."""
    parent = parent or Path(tempfile.gettempdir())
    for left in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if any(left.iterdir()):
                with _locked(left):
                    shutil.rmtree(left)
    with (
        tempfile.TemporaryDirectory(prefix=_PREFIX, dir=parent, ignore_cleanup_errors=True) as name,
        _locked(Path(name)),
    ):
        yield Path(name)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)
