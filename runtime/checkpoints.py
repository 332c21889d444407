"""Checkpoints: a folder for each tick, which counts once it has a manifest, with state by world and not by cohort."""

import json
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Literal, NamedTuple

import numpy as np

from icarus.runtime import wire
from icarus.runtime.errors import Damaged, RunFailed, StorageFailed, UsageError
from icarus.runtime.files import read_json, write_json
from icarus.runtime.module import Module, Rows, Store
from icarus.runtime.roles import by_role, of_role
from icarus.runtime.routes import Seat
from icarus.runtime.storage import Location

Kind = Literal["state", "totals", "dump"]

_MANIFEST, _READERS = "manifest.json", 8
_KEPT, _KEPT_BYTES = (4, 32), 500_000_000
"""Unless the agent file says otherwise. The more there are, the less a replay has to step through."""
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
    generation: int
    """So that an actor that has been given up, but lives on, overwrites nothing."""
    crc32: int
    size: int

    @property
    def file_name(self) -> str:
        return f"{self.module}-{self.kind}-{self.number}-{self.generation}.msgpack"


class Manifest(NamedTuple):
    seconds: float
    """The time that the run had spent stepping."""
    lineage: dict[int, int]
    """For each generation whose work it holds, the tick up to which it does."""
    parts: list[Part]
    tables: dict[str, int]
    """The files of tables since the checkpoint before, each with its CRC-32."""
    orders: list[str]
    """Those that were delivered just before it."""


class Checkpoints:
    def __init__(self, run: Location, role: str = "", generation: int = 0) -> None:
        """The modules that it is asked to read are those of this role, and it writes as this generation."""
        self._run = run
        self._root, self._role, self._generation = run / "checkpoints", role, generation
        self._manifests: dict[int, Manifest] = {}

    def ticks(self) -> list[int]:
        return [tick for tick in self._begun() if (self._folder(tick) / _MANIFEST).exists()]

    def latest(self) -> int | None:
        return next((tick for tick in self._begun()[::-1] if (self._folder(tick) / _MANIFEST).exists()), None)

    def manifest(self, tick: int | None) -> Manifest:
        if tick is None:
            return Manifest(0.0, {}, [], {}, [])
        if tick not in self._manifests:
            content = read_json(place := self._folder(tick) / _MANIFEST)
            if content.pop("crc32", None) != _checksum(content):
                raise _damage(place)
            try:
                content.update(lineage=dict(content["lineage"]), parts=[Part(**fields) for fields in content["parts"]])
                self._manifests = {tick: Manifest(**content)}
            except TypeError, KeyError:
                raise UsageError(f"{place}: has not the fields that this version of ICARUS writes") from None
        return self._manifests[tick]

    def write(self, tick: int, module: str, kind: Kind, worlds: range, rows: Rows) -> list[Part]:
        """Adds to a checkpoint that has yet to be committed."""
        if not rows:
            return []
        check_rows(module, rows, worlds)
        bytes_per_world = sum(getattr(values, "nbytes", 0) for values in rows.values()) // len(worlds)
        stride = max(1, _PART_BYTES // max(bytes_per_world, 256))
        parts = []
        for start in worlds[::stride]:
            span = range(start, min(start + stride, worlds.stop))
            content = {name: values[_entries(values, worlds, span)] for name, values in rows.items()}
            parts.append(self._add(tick, Seat(module, start), kind, span, content))
        return parts

    def write_dump(self, tick: int, seat: Seat, worlds: range, dump: Any) -> Part:
        return self._add(tick, seat, "dump", worlds, dump)

    def commit(self, tick: int, manifest: Manifest) -> None:
        """It has the lineage of the checkpoint before."""
        lineage, parts = manifest.lineage | {self._generation: tick}, sorted(manifest.parts)
        content = manifest._asdict() | {"lineage": list(lineage.items()), "parts": [each._asdict() for each in parts]}
        write_json(self._folder(tick) / _MANIFEST, content | {"crc32": _checksum(content)})

    def thin(self, keep: int | None) -> None:
        """The two latest stay. The others lie ever further apart, the older they are."""
        ticks = self.ticks()
        size = sum(part.size for part in self.manifest(ticks[-1]).parts)
        keep = keep or min(max(_KEPT_BYTES // max(size, 1), _KEPT[0]), _KEPT[1])
        while len(ticks) > keep:
            neighbours = zip([0, *ticks], ticks[:-2], ticks[1:], strict=False)
            _, tick = min(((after - before) / (ticks[-1] - tick), tick) for before, tick, after in neighbours)
            (self._folder(tick) / _MANIFEST).remove()
            ticks.remove(tick)
        self.discard_drafts()

    def discard_drafts(self) -> None:
        for tick in set(self._begun()) - set(self.ticks()):
            with suppress(StorageFailed):  # an actor that has been given up may be adding to it
                self._folder(tick).remove()

    def pass_over_damaged(self, expected: int | None) -> list[str]:
        """Withdraws the checkpoints after the latest sound one, and says why. If none is sound, all stay.

        `expected` is one that is known to have been committed.
        """
        damage: dict[int, str] = {}
        ticks = sorted({*self.ticks(), *([] if expected is None else [expected])})
        for tick in ticks[::-1]:
            try:
                self._verify(tick)
                break
            except Damaged as error:
                damage[tick] = str(error)
        if ticks and len(damage) == len(ticks):
            raise Damaged(f"{damage[ticks[-1]]}, and no checkpoint before it is sound")
        for tick in damage:
            (self._folder(tick) / _MANIFEST).remove()
        return [f"{cause}; the checkpoint at step {tick:,} is passed over" for tick, cause in damage.items()]

    def read(self, tick: int, module: str, kind: Kind, worlds: range) -> Rows:
        rows: dict[str, Any] = {}
        for part in self.manifest(tick).parts:
            overlap = range(max(part.start, worlds.start), min(part.stop, worlds.stop))
            if (part.module, part.kind) != (of_role(module, self._role), kind) or not overlap:
                continue
            span = range(part.start, part.stop)
            for name, values in self._decoded(tick, part).items():
                rows[name] = _room_for(
                    rows.get(name), values, len(values) // len(span) * len(worlds), f"{module}'s {name!r}"
                )
                rows[name][_entries(rows[name], worlds, overlap)] = values[_entries(values, span, overlap)]
        return rows

    def dumps(self, tick: int, module: str, worlds: range) -> Iterator[Any]:
        for part in self.manifest(tick).parts:
            is_own = (part.module, part.kind) == (of_role(module, self._role), "dump")
            if is_own and part.start < worlds.stop and worlds.start < part.stop:
                yield self._decoded(tick, part)

    def restore(self, tick: int, name: str, module: Module, worlds: range) -> None:
        module.restore(self.read(tick, name, "state", worlds))
        if isinstance(module, Store):
            module.load(self.dumps(tick, name, worlds))

    def totals(self, tick: int) -> dict[str, dict[str, Any]]:
        """By role, the totals of all modules, for all worlds."""
        parts = [part for part in self.manifest(tick).parts if part.kind == "totals"]
        worlds = range(max((part.stop for part in parts), default=0))
        return by_role(
            {
                module: self.read(tick, module, "totals", worlds)
                for module in dict.fromkeys(part.module for part in parts)
            }
        )

    def _add(self, tick: int, seat: Seat, kind: Kind, worlds: range, content: Any) -> Part:
        encoded = wire.encoder().pack(content)
        part = Part(
            seat.module,
            kind,
            worlds.start,
            worlds.stop,
            seat.number,
            self._generation,
            zlib.crc32(encoded),
            len(encoded),
        )
        (self._folder(tick) / part.file_name).write(encoded)
        return part

    def _verify(self, tick: int) -> None:
        self._manifests = {}
        manifest = self.manifest(tick)
        files = [(self._folder(tick) / part.file_name, part.crc32) for part in manifest.parts]
        files += [(self._run / name, crc32) for name, crc32 in manifest.tables.items()]
        with ThreadPoolExecutor(_READERS) as readers:
            list(readers.map(lambda file: len(_verified(*file)), files))

    def _decoded(self, tick: int, part: Part) -> Any:
        return wire.decode(_verified(self._folder(tick) / part.file_name, part.crc32))

    def _begun(self) -> list[int]:
        return [int(name) for name in self._root.names() if len(name) == 12 and name.isdecimal()]

    def _folder(self, tick: int) -> Location:
        return self._root / f"{tick:012}"


def _verified(file: Location, crc32: int) -> bytes:
    with suppress(OSError):
        if zlib.crc32(encoded := file.read_bytes()) == crc32:
            return encoded
    raise _damage(file)


def _checksum(content: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(content).encode())


def _damage(place: Location) -> Damaged:
    return Damaged(f"{place}: missing or damaged")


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
