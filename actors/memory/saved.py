"""The file of a saved memory: a msgpack header with a checksum, and then a msgpack map of what was learned."""

import fcntl
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import msgpack

from icarus.actors.memory import know_how, saved_charts, skills, statistics
from icarus.actors.memory.know_how import KnowHow
from icarus.actors.memory.packed import Packed, checked
from icarus.actors.memory.skills import Shown
from icarus.actors.memory.statistics import Statistics
from icarus.runtime import wire
from icarus.runtime.errors import UsageError
from icarus.runtime.storage import Location, sync

FORMAT = 1
_KIND = "icarus memory"
_HEADER_BYTES = 256


class Shelf(NamedTuple):
    """Dumped libraries of plan cases. An empty one is None."""

    libraries: list[dict[str, Any] | None]
    of_agent: list[int]
    """Which is each agent's, in order. If they shared one, there is one entry."""

    def for_agent(self, agent: int) -> int:
        return self.of_agent[agent % len(self.of_agent)]


class Memory(NamedTuple):
    objects: tuple[Packed, ...] = ()
    """A hierarchy for each agent in order, or one for all. Each is a tree of wholes and a tree of parts."""
    sensing: Statistics | None = None
    plans: Mapping[str, Shelf] = {}
    """By domain."""
    goals: Mapping[str, Any] = {}
    """Dumped TF-trees, by name."""
    troubles: Mapping[str, Any] = {}
    """By domain: what `anomalies` has learned, if anything, and each agent's `records` of how responses went."""
    movements: Sequence[Shown] = ()
    practice: Mapping[str, Any] = {}
    """By arm."""
    charts: Sequence[dict[str, Any]] = ()
    """Of places: one for each agent in order, or one for all."""
    know_how: Mapping[str, KnowHow] = {}
    """Sensing's `models` and `priorities`."""

    @property
    def hierarchies(self) -> int:
        return sum(len(group.trees) for group in self.objects) // 2


def read(path: Path | Location) -> Memory:
    try:
        encoded = path.read_bytes()
    except FileNotFoundError, IsADirectoryError:
        folder = (Location.of(path) if isinstance(path, Path) else path).parent
        near = [
            path / "memory",
            *(folder / name for name in sorted(folder.names()) if name.startswith(f"{path.name}@")),
        ]
        hint = next((f"; did you mean {each}?" for each in near if each.exists()), "")
        cause = "is a folder, and a memory is a file" if path.exists() else "no such memory"
        raise UsageError(f"{path}: {cause}{hint}") from None
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
    header, start = _header(encoded)
    if header.get("kind") != _KIND:
        raise UsageError(f"{path}: not a memory saved by ICARUS")
    if header.get("format") != FORMAT:
        raise UsageError(f"{path}: has format {header.get('format')}, and this version of ICARUS reads format {FORMAT}")
    body = memoryview(encoded)[start:]
    if zlib.crc32(body) != header.get("crc32"):
        raise UsageError(f"{path}: damaged: it is cut short, or its checksum is wrong")
    try:
        content = wire.decode(body)
        skills.check(*(motor := (list(content.get("movements", ())), dict(content.get("practice", {})))))
        sensing = content["sensing"] and statistics.checked(content["sensing"])
        return Memory(
            tuple(checked(group) for group in content["objects"]),
            sensing or None,
            _checked_plans(content),
            *_checked_goals(content),
            *motor,
            list(map(saved_charts.checked, content.get("charts", ()))),
            {str(name): know_how.checked(fields) for name, fields in content.get("know_how", {}).items()},
        )
    except (ValueError, TypeError, KeyError, IndexError, AttributeError, UsageError) as error:
        raise UsageError(f"{path}: damaged: {error}") from None


def read_if_any(path: Path) -> Memory:
    """An empty file, such as `mktemp` makes, holds nothing that could be lost."""
    return read(path) if path.is_dir() or (path.exists() and path.stat().st_size) else Memory()


def encode(memory: Memory, path: Path | Location) -> bytes:
    content = {
        "objects": [group._asdict() for group in memory.objects],
        "sensing": memory.sensing and memory.sensing._asdict(),
        "plans": {name: shelf._asdict() for name, shelf in memory.plans.items()},
        "goals": dict(memory.goals),
        "troubles": dict(memory.troubles),
        "movements": skills.distinct(memory.movements),
        "practice": dict(memory.practice),
        "charts": list(memory.charts),
        "know_how": {name: each._asdict() for name, each in memory.know_how.items()},
    }
    try:
        body = wire.packed_in_place(content)
    except UnicodeEncodeError as error:
        raise UsageError(f"{path}: cannot be saved: {error.object!r:.40} is not valid Unicode") from None
    return b"".join([wire.encoder().pack({"kind": _KIND, "format": FORMAT, "crc32": zlib.crc32(body)}), body])


def write(path: Path, memory: Memory) -> None:
    """Whatever happens, the file holds the old memory or the new. Call this while `locked`."""
    content, path = encode(memory, path), path.resolve()
    draft = path.with_name(f".{path.name}.draft")
    try:
        with draft.open("wb") as file:
            if path.exists():
                draft.chmod(path.stat().st_mode)
            file.write(content)
        sync(draft)
        draft.replace(path)
        sync(path.parent)
    except OSError as error:
        raise UsageError(f"{path}: cannot be saved: {error.strerror}") from None
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def locked(path: Path, on_waiting: Callable[[], object] = lambda: None) -> Iterator[None]:
    """Writers take turns, so none loses what another added. Readers need no lock."""
    target = path.resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        lock = (target.parent / f".{target.name}.lock").open("ab")
    except OSError as error:
        raise UsageError(f"{path}: cannot be saved: {error.strerror}") from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            on_waiting()
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _checked_plans(content: dict[str, Any]) -> dict[str, Shelf]:
    if not content.get("plans"):
        return {}
    from icarus.actors.memory.cases import checked_dump  # only planners need its kernels

    shelves = {str(name): Shelf(**fields) for name, fields in content["plans"].items()}
    for libraries, of_agent in shelves.values():
        libraries[:] = [checked_dump(each) if each else None for each in libraries]
        if not (of_agent and all(type(each) is int and 0 <= each < len(libraries) for each in of_agent)):
            raise ValueError("its plan cases make no sense")
    return shelves


def _checked_goals(content: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The arrays of anomalies are checked by whatever takes them up."""
    trees, troubles = dict(content.get("goals", {})), dict(content.get("troubles", {}))
    for tree in trees.values():
        from icarus.actors.memory.tf_tree import TFTree  # few memories need it

        TFTree.load(tree)
    for stored in troubles.values():
        kinds = {tuple(map(type, record)) for own in stored["records"] for record in own}
        if not (stored["records"] and kinds <= {(int, str, str, int)} and isinstance(stored["anomalies"], dict | None)):
            raise ValueError("its record of responses makes no sense")
    return trees, troubles


def _header(encoded: bytes) -> tuple[dict[str, Any], int]:
    unpacker = msgpack.Unpacker(max_buffer_size=_HEADER_BYTES)
    unpacker.feed(encoded[:_HEADER_BYTES])
    try:
        header = unpacker.unpack()
    except ValueError, msgpack.OutOfData:
        header = None
    return header if isinstance(header, dict) else {}, unpacker.tell()
