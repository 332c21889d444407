"""The actions that an environment accepts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from icarus.runtime.module import Array


@dataclass(frozen=True)
class ActionSpace:
    """An action is a row of numbers between `low` and `high`, whole ones if those are integers."""

    low: Array
    high: Array
    whole: Array | None = None
    """Where the bounds are floats: flags the parts that must be whole all the same."""

    @classmethod
    def discrete(cls, count: int, start: int = 0) -> Self:
        return cls.box([start], [start + count - 1], np.int64)

    @classmethod
    def box(cls, low: ArrayLike, high: ArrayLike, dtype: DTypeLike = np.float64) -> Self:
        return cls(np.ravel(low).astype(dtype), np.ravel(high).astype(dtype))

    @property
    def size(self) -> int:
        return len(self.low)


def joined(parts: Sequence[ActionSpace]) -> ActionSpace:
    floats = [part.low.dtype for part in parts if part.low.dtype.kind == "f"]
    dtype = np.result_type(*floats) if floats else np.dtype(np.int64)
    low, high = np.hstack([(part.low, part.high) for part in parts]).astype(dtype)
    whole = np.concatenate([np.full(part.size, part.low.dtype.kind != "f") for part in parts])
    return ActionSpace(low, high, whole if floats and whole.any() else None)


def nearest_to_zero(space: ActionSpace) -> Array:
    return np.clip(np.zeros(space.size), space.low, space.high)


def allows(space: ActionSpace, actions: Array) -> Array:
    """For each number in each row, whether it is in the space."""
    if space.low.dtype.kind == "f":
        # Judge what the environment will get: 0.7 is beyond a float32 bound of 0.7 until it is rounded too.
        with np.errstate(over="ignore"):
            actions = actions.astype(space.low.dtype, copy=False)
        well_formed = np.isfinite(actions)
        if space.whole is not None:
            well_formed &= ~space.whole | (actions == np.floor(actions))
    else:
        well_formed = actions == np.floor(actions)
    allowed: Array = well_formed & (space.low <= actions) & (actions <= space.high)
    return allowed


def first_outside(space: ActionSpace, actions: Array, active: Array) -> int | None:
    """The first active row whose action is not in the space."""
    outside = active & ~allows(space, actions).all(axis=1)
    return int(outside.argmax()) if outside.any() else None


def refusal(space: ActionSpace, action: Array) -> str:
    """Why an action that is not in the space is not."""
    part = int(allows(space, action).argmin())
    is_whole = space.low.dtype.kind != "f" or (space.whole is not None and space.whole[part])
    kind = "whole number" if is_whole else "number"
    subject = "it" if space.size == 1 else f"its part {part}"
    bounds = f"from {space.low[part]!s} to {space.high[part]!s}"
    return f"{action[part]:.15g} is outside the action space: {subject} must be a {kind} {bounds}"
