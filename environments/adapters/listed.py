"""Objects as a user or a simulator lists them, one by one."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from icarus.environments.protocol import Objects
from icarus.runtime.errors import RunFailed
from icarus.runtime.module import Array

_PARTS = "parts"
_FORM = "an agent's objects must be a list of dicts, and so must an object's `parts`"


def objects_from(seen: Sequence[Any]) -> Objects:
    """From a list for each agent."""
    things: list[Mapping[str, Any]] = []
    owners: list[int] = []
    wholes: list[int] = []
    pending = [(row, -1, own) for row, own in enumerate(seen)]
    for owner, whole, listed in pending:  # it grows by the parts
        if not (isinstance(listed, list | tuple) and all(isinstance(thing, dict) for thing in listed)):
            raise RunFailed(_FORM)
        pending += [(owner, row, each[_PARTS]) for row, each in enumerate(listed, len(things)) if _PARTS in each]
        things += listed
        owners += [owner] * len(listed)
        wholes += [whole] * len(listed)
    names = dict.fromkeys(name for thing in things for name in thing if name != _PARTS)
    attributes = {name: _column(name, [thing.get(name) for thing in things]) for name in names}
    return {"owner": np.array(owners, np.int64), "whole": np.array(wholes, np.int64), "attributes": attributes}


def _column(name: str, values: list[Any]) -> Array:
    kinds = set(map(type, values)) - {type(None)}
    if all(issubclass(kind, str) for kind in kinds) and kinds:
        return np.array([value or "" for value in values])
    if kinds and kinds <= {bool, np.bool_}:
        return np.array(values, bool)
    if all(issubclass(kind, Real | np.bool_) for kind in kinds):
        return np.array(values, float)
    raise RunFailed(f"the attribute {name!r} must be a number in all objects that have it, or else text in all")
