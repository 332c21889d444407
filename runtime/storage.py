"""Where a run's files are kept: on a disk, or in a store that is reached over the network."""

import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Protocol, Self

from icarus.runtime.errors import StorageFailed, UsageError
from icarus.runtime.paths import user_path
from icarus.runtime.roles import of_role

Place = str | os.PathLike[str]
"""A path or a URL, as a user gives it."""


class Store(Protocol):
    """It needs neither renaming nor appending, which object stores lack. Any trouble is an OSError."""

    def read(self, path: str) -> bytes:
        """Raises FileNotFoundError if there is no such file."""

    def write(self, path: str, content: bytes, durable: bool) -> None:
        """A reader gets the old content or the new, whatever happens. Folders are made as needed."""

    def exists(self, path: str) -> bool: ...

    def names(self, path: str) -> list[str]:
        """Of the files and folders in a folder, if there is one."""

    def remove(self, path: str) -> None:
        """A file or a whole folder, if there is one."""


@dataclass(frozen=True)
class Disk:
    def read(self, path: str) -> bytes:
        return Path(path).read_bytes()

    def write(self, path: str, content: bytes, durable: bool) -> None:
        target = Path(path)
        if not target.parent.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            sync(target.parent.parent)
        draft = target.with_name(f".{target.name}.{os.getpid()}-{threading.get_native_id()}")
        try:
            draft.write_bytes(content)
            if durable:
                sync(draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
        if durable:
            sync(target.parent)

    def exists(self, path: str) -> bool:
        return Path(path).exists()

    def names(self, path: str) -> list[str]:
        with suppress(FileNotFoundError):
            return [each.name for each in Path(path).iterdir()]
        return []

    def remove(self, path: str) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(path) if Path(path).is_dir() else Path(path).unlink()


@dataclass(frozen=True)
class Location:
    """A file or a folder in a store. Trouble raises `StorageFailed`, which names it."""

    path: str
    store: Store = field(default_factory=Disk)

    @classmethod
    def of(cls, place: Place) -> Self:
        scheme, is_url, rest = os.fspath(place).partition("://")
        if not is_url and scheme.lower().startswith("s3:"):
            raise UsageError(f"{place}: a URL is text with two slashes, as in s3://bucket/folder")
        if not is_url or scheme.lower() == "file":
            return cls(str(user_path(rest if is_url else place)))
        if scheme.lower() != "s3" or not rest.strip("/"):
            raise UsageError(f"{place}: should be a path, or a URL such as s3://bucket/folder")
        if "@" in rest.partition("/")[0] or "?" in rest:
            raise UsageError("a URL holds only the bucket and the folder; keys and the endpoint go in AWS_* variables")
        from icarus.runtime.bucket import Bucket

        return cls(f"s3://{PurePosixPath(rest.lstrip('/'))}", Bucket())

    def __str__(self) -> str:
        return self.path

    def __truediv__(self, name: str) -> Self:
        return replace(self, path=f"{self.path.removesuffix('/')}/{name}")

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def parent(self) -> Self:
        folder, slash, _ = self.path.rpartition("/")
        return self if folder == "s3:/" else replace(self, path=folder or slash or ".")

    def of_role(self, role: str) -> Self:
        return replace(self, path=of_role(self.path, role))

    @property
    def is_url(self) -> bool:
        return self.path.startswith("s3://")

    @property
    def on_disk(self) -> Path | None:
        """If this process can open it as a file."""
        return Path(self.path) if isinstance(self.store, Disk) else None

    @property
    def for_users(self) -> Path | str:
        return self.on_disk or self.path

    def absolute(self) -> Self:
        return replace(self, path=str(self.on_disk.absolute())) if self.on_disk else self

    def read_bytes(self) -> bytes:
        """Raises FileNotFoundError as a path does."""
        with self.trying("be read", unless=(FileNotFoundError, IsADirectoryError, NotADirectoryError)):
            return self.store.read(self.path)

    def write(self, content: bytes, *, durable: bool = True) -> None:
        with self.trying("be written"):
            self.store.write(self.path, content, durable)

    def exists(self) -> bool:
        with self.trying("be read"):
            return self.store.exists(self.path)

    def names(self) -> list[str]:
        with self.trying("be read"):
            return sorted(self.store.names(self.path))

    def remove(self) -> None:
        with self.trying("be removed"):
            self.store.remove(self.path)

    @contextmanager
    def trying(self, what: str, unless: tuple[type[OSError], ...] = ()) -> Iterator[None]:
        try:
            yield
        except unless:
            raise
        except OSError as error:
            raise StorageFailed(f"{self}: cannot {what}: {error.strerror or error}") from None


def sync(path: Path) -> None:
    """Makes a file's content, or a folder's list of names, survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
