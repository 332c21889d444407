"""Checkpoints: a folder for each tick, which is complete or absent, holding state by world and not by cohort."""

import shutil
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from icarus.runtime import wire
from icarus.runtime.errors import RunFailed, UsageError
from icarus.runtime.files import read_json, sync, write_json
from icarus.runtime.module import Rows
from icarus.runtime.roles import of_role, split_role
from icarus.runtime.routes import Seat

Kind = Literal["state", "totals", "dump"]

_KEPT = 2
_PART_BYTES = 4 << 20
"""Parts are cut to about this size, so that saving needs little memory."""


class Part(NamedTuple):
    """One file: some rows or a dump of one module, for the worlds from `start` up to `stop`."""

    module: str
    kind: Kind
    start: int
    stop: int
    number: int
    """Tells it from the module's other parts of this kind."""
    crc32: int

    @property
    def file_name(self) -> str:
        return f"{self.module}-{self.kind}-{self.number}.msgpack"


class Checkpoints:
    def __init__(self, run: Path, role: str = "") -> None:
        """The modules that it is asked to read are those of this role."""
        self._root, self._role = run / "checkpoints", role

    def ticks(self) -> list[int]:
        return sorted(int(folder.name) for folder in self._root.glob("[0-9]" * 12))

    def latest(self) -> int | None:
        return max(self.ticks(), default=None)

    def seconds(self, tick: int) -> float:
        """The time that the run had spent stepping."""
        return float(read_json(self._folder(tick) / "manifest.json")["seconds"])

    def write(self, tick: int, module: str, kind: Kind, worlds: range, rows: Rows) -> list[Part]:
        """Adds to the draft of a checkpoint."""
        if not rows:
            return []
        check_rows(module, rows, worlds)
        bytes_per_world = sum(getattr(values, "nbytes", 0) for values in rows.values()) // len(worlds)
        stride = max(1, _PART_BYTES // max(bytes_per_world, 256))
        encoder, parts = wire.encoder(), []
        for start in worlds[::stride]:
            span = range(start, min(start + stride, worlds.stop))
            encoded = encoder.pack({name: values[_entries(values, worlds, span)] for name, values in rows.items()})
            parts.append(self._add(tick, Part(module, kind, start, span.stop, start, zlib.crc32(encoded)), encoded))
        return parts

    def write_dump(self, tick: int, seat: Seat, worlds: range, dump: Any) -> Part:
        encoded = wire.encoder().pack(dump)
        part = Part(seat.module, "dump", worlds.start, worlds.stop, seat.number, zlib.crc32(encoded))
        return self._add(tick, part, encoded)

    def commit(self, tick: int, parts: Iterable[Part], seconds: float) -> None:
        draft = self._draft(tick)
        draft.mkdir(parents=True, exist_ok=True)
        write_json(draft / "manifest.json", {"seconds": seconds, "parts": [part._asdict() for part in sorted(parts)]})
        sync(draft)
        draft.replace(self._folder(tick))
        sync(self._root)
        for old in self.ticks()[:-_KEPT]:
            self._folder(old).replace(self._draft(old))
        self.discard_drafts()

    def discard_drafts(self) -> None:
        for draft in self._root.glob(".draft-*"):
            shutil.rmtree(draft)

    def read(self, tick: int, module: str, kind: Kind, worlds: range) -> Rows:
        rows: dict[str, Any] = {}
        for part in self._parts(tick):
            overlap = range(max(part.start, worlds.start), min(part.stop, worlds.stop))
            if (part.module, part.kind) != (of_role(module, self._role), kind) or not overlap:
                continue
            span = range(part.start, part.stop)
            for name, values in wire.decode(self._verified(tick, part)).items():
                rows[name] = _room_for(
                    rows.get(name), values, len(values) // len(span) * len(worlds), f"{module}'s {name!r}"
                )
                rows[name][_entries(rows[name], worlds, overlap)] = values[_entries(values, span, overlap)]
        return rows

    def dumps(self, tick: int, module: str, worlds: range) -> Iterator[Any]:
        for part in self._parts(tick):
            is_own = (part.module, part.kind) == (of_role(module, self._role), "dump")
            if is_own and part.start < worlds.stop and worlds.start < part.stop:
                yield wire.decode(self._verified(tick, part))

    def totals(self, tick: int) -> dict[str, dict[str, Any]]:
        """By role, the totals of all modules, for all worlds."""
        parts = [part for part in self._parts(tick) if part.kind == "totals"]
        worlds = range(max((part.stop for part in parts), default=0))
        by_role: dict[str, dict[str, Any]] = {}
        for module in dict.fromkeys(part.module for part in parts):
            for name, rows in self.read(tick, module, "totals", worlds).items():
                plain, role = split_role(name)
                by_role.setdefault(role or split_role(module)[1], {})[plain] = rows
        return by_role

    def verify(self, tick: int) -> None:
        for part in self._parts(tick):
            self._verified(tick, part)

    def _add(self, tick: int, part: Part, encoded: bytes) -> Part:
        path = self._draft(tick) / part.file_name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encoded)
        sync(path)
        return part

    def _parts(self, tick: int) -> list[Part]:
        manifest = self._folder(tick) / "manifest.json"
        try:
            return [Part(**fields) for fields in read_json(manifest)["parts"]]
        except (KeyError, TypeError):
            raise self._damage(manifest) from None

    def _verified(self, tick: int, part: Part) -> bytes:
        path = self._folder(tick) / part.file_name
        if not path.is_file() or zlib.crc32(encoded := path.read_bytes()) != part.crc32:
            raise self._damage(path)
        return encoded

    def _damage(self, path: Path) -> UsageError:
        return UsageError(f"{path}: missing or damaged; remove {path.parent} to go back to what came before it")

    def _folder(self, tick: int) -> Path:
        return self._root / f"{tick:012}"

    def _draft(self, tick: int) -> Path:
        return self._root / f".draft-{tick}"


def check_rows(module: str, rows: Rows, worlds: range) -> dict[str, Any]:
    for name, values in rows.items():
        has_entries = isinstance(values, list) or (isinstance(values, np.ndarray) and values.ndim)
        if not has_entries or len(values) % len(worlds):
            raise RunFailed(f"{module} saves {name!r}, which must be an array or list with an entry per agent or world")
        try:
            wire.encoder().pack(values[:1])
        except TypeError as error:
            raise RunFailed(f"{module} saves {name!r}, but {error}") from None
    return dict(rows)


def _room_for(room: Any, values: Any, size: int, what: str) -> Any:
    """A list or array for all parts' entries, widened if this part's text is longer or its numbers are larger."""
    if room is None:
        return [None] * size if isinstance(values, list) else np.zeros((size, *values.shape[1:]), values.dtype)
    if isinstance(room, list):
        return room
    if np.shape(values)[1:] != room.shape[1:]:
        raise UsageError(f"{what} was saved in another shape by each cohort; resume with as many cohorts as before")
    return room.astype(np.result_type(room, values), copy=False)


def _entries(values: Any, covered: range, wanted: range) -> slice:
    """Where the worlds `wanted` are in `values`, which holds the same number of entries for each world `covered`."""
    per_world = len(values) // len(covered)
    return slice((wanted.start - covered.start) * per_world, (wanted.stop - covered.start) * per_world)
