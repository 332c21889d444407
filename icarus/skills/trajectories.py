"""Observed trajectories, from arrays and from files."""

import unicodedata
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from icarus.actors.memory.vocabulary import Vocabulary
from icarus.actors.motor.viewer_schemas import Schema, fitted
from icarus.knowledge.arm import FARTHEST, LINE
from icarus.runtime.errors import UsageError, printable

_NUMBERS, _NAMES = ("x", "y", "z", "time", "t"), ("skill", "movement")


def observed(skill: str, points: ArrayLike, times: ArrayLike | None = None) -> Schema:
    try:
        path = np.array(points, float)
        moments = np.arange(len(path), dtype=float) if times is None else np.array(times, float)
    except TypeError, ValueError:
        raise UsageError("a trajectory is rows of numbers") from None
    if path.ndim != 2 or path.shape[1] not in (2, 3) or len(path) < 2 or moments.shape != (len(path),):
        raise UsageError("a trajectory needs at least two points of x, y and perhaps z, and a time for each or none")
    if (is_far := (np.abs(path) > FARTHEST).any(axis=1) | np.isinf(moments)).any():
        raise UsageError(f"point {is_far.argmax() + 1} has a number beyond {FARTHEST:g}")
    seen = np.flatnonzero(~np.isnan(path).any(axis=1) & ~np.isnan(moments))
    if (is_earlier := np.diff(moments[seen]) < 0).any():
        cause = "is earlier than the one before; a column `movement` tells movements apart"
        raise UsageError(f"point {seen[is_earlier.argmax() + 1] + 1} {cause}")
    seen = seen[np.diff(moments[seen], prepend=-np.inf) > 1e-9 * np.ptp(moments[seen])] if len(seen) else seen
    path, moments = path[seen], moments[seen]
    if len(seen) < 2 or not np.ptp(path, axis=0).any():
        raise UsageError("the hand is never seen to move")
    if skill == LINE:
        raise UsageError(f"every arm has the skill {LINE!r} already; take another name")
    return fitted(skill, moments, np.pad(path, ((0, 0), (0, 3 - path.shape[1]))))


def read_trajectories(path: Path, skill: str | None = None) -> list[Schema]:
    """Rows with the same `skill` and `movement` are one. A `skill` that is given stands for the column's."""
    frame, schemas = _frame(path), []
    for name in (name for name in "xy" if name not in frame):
        raise UsageError(f"{path}: has no column {name!r}; the first row must name x, y and perhaps z, time and skill")
    clock = next((name for name in ("time", "t") if name in frame), None)
    for name, is_there in (("z", "z" in frame), ("time", clock)):
        for near in (each for each in frame if each.lower().startswith(name) and not is_there):
            raise UsageError(printable(f"{path}: has no column {name!r}; if {near!r} is that, rename it"))
    keys = [name for name in _NAMES if name in frame]
    for name in (name for name in keys if frame[name].isna().any()):
        raise UsageError(f"{path}: row {frame[name].isna().argmax() + 1}: its {name} is missing")
    frame = frame.assign(**{name: frame[name].astype(object).map(_name) for name in keys})
    for _, rows in frame.groupby(keys, sort=False, observed=True) if keys else [((), frame)]:
        name = skill or (rows["skill"].iloc[0] if "skill" in rows else path.stem)
        try:
            schemas.append(observed(name, rows[[each for each in "xyz" if each in rows]], clock and rows[clock]))
        except UsageError as error:
            raise UsageError(printable(f"{path}: the movement from row {rows.index[0] + 1}: {error}")) from None
    if not schemas:
        raise UsageError(f"{path}: has no movement")
    return schemas


def _frame(path: Path) -> Any:
    import pandas

    from icarus.concepts import files

    vocabulary = Vocabulary({})
    for name in _NUMBERS:
        vocabulary.column(name)
    batch = files.read(path, vocabulary, _NAMES, ()).batch
    if isinstance(batch, tuple):
        return pandas.DataFrame({name: column.to_pandas() for name, column in batch[1].items()})
    return pandas.DataFrame([each if isinstance(each, dict) else {} for each in batch])


def _name(value: object) -> str:
    return f"{value:.17g}" if isinstance(value, float) else unicodedata.normalize("NFKC", str(value)).casefold()
