"""The user's files that a run needs, for nodes that do not have them. In the archive, each has its absolute path."""

import io
import os
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from icarus.runtime.errors import UsageError
from icarus.runtime.job import Job

MAX_BYTES = 64_000_000
FILE = "files.zip"
_unpacked: list[Path] = []
"""Where they are, in an actor that has needed them."""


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
def settled(job: Job, actor: str, scratch: Path | None, *, is_at_home: bool) -> Iterator[None]:
    """Lets an actor import and open what the launcher can. At home, that is the original."""
    folders = [job.working_folder, *filter(None, [job.code_folder])]
    with ExitStack() as stack:
        if is_at_home:
            sys.path[:] = job.import_path
        if not (is_at_home and job.has_originals and all(map(Path.is_dir, folders))):
            parent, prefix = scratch or Path(tempfile.gettempdir()), f"icarus-{job.folder.claim}-{actor}-"
            for left in parent.glob(f"{prefix}*"):  # by the actor that this one replaces
                shutil.rmtree(left, ignore_errors=True)
            _unpacked[:] = [Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=prefix, dir=parent)))]
            unpack(job.shipment, _unpacked[0])
        sys.path += [str(on_this_node(folder)) for folder in folders[1:]]
        os.chdir(on_this_node(job.working_folder))
        yield
