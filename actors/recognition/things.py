"""Objects as the shards take them."""

from collections.abc import Container
from typing import Any

import numpy as np

from icarus.actors.memory.pool import NONE
from icarus.actors.memory.records import LARGEST, MISSING, too_large
from icarus.actors.messages import Things
from icarus.environments.protocol import Objects
from icarus.runtime.errors import RunFailed
from icarus.runtime.module import Array

NO_OBJECTS: Objects = {"owner": np.zeros(0, np.int64), "whole": np.zeros(0, np.int64), "attributes": {}}


class _Codes(dict[Any, int]):
    def __missing__(self, value: Any) -> int:
        self[value] = len(self) - len(MISSING)
        return self[value]


def things_of(objects: Objects, chosen: Array, first_agent: int, ignored: Container[str | None]) -> Things:
    """The chosen rows, by agent; and attributes by name. So no order depends on the cohort."""
    owner, whole = objects["owner"], objects["whole"]
    rows = np.flatnonzero(chosen)
    rows = rows[np.argsort(owner[rows], kind="stable")]
    place = np.full(len(owner) + 1, NONE)
    place[rows] = np.arange(len(rows))
    things = Things(owner[rows][whole[rows] == NONE].astype(np.int64) + first_agent, place[whole[rows]], {}, {})
    for name, column in sorted(each for each in objects["attributes"].items() if each[0] not in ignored):
        if column.dtype.kind in "bU":
            codes = _Codes.fromkeys(MISSING, NONE)
            coded = np.fromiter(map(codes.__getitem__, column[rows].tolist()), np.int32, len(rows))
            things.nominal[name] = coded, list(codes)[len(MISSING) :]
        else:
            things.numeric[name] = checked_numbers(column[rows], owner[rows] + first_agent, f"the attribute {name!r}")
    return things


def checked_numbers(numbers: Array, agents: Array, what: str) -> Array:
    numbers = numbers.astype(float)
    if (outside := np.abs(numbers) >= LARGEST).any():
        raise RunFailed(f"{what}, for agent {agents[outside][0]}: {too_large(numbers[outside][0])}")
    return numbers


def presence(things: Things) -> Array:
    """Which attributes each row has: a column for each nominal one, and then for each numeric one."""
    columns = [codes != NONE for codes, _ in things.nominal.values()] + [~np.isnan(n) for n in things.numeric.values()]
    return np.array(columns, bool).reshape(len(columns), len(things.whole)).T
