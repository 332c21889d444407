"""The actions that an environment accepts."""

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

    @classmethod
    def discrete(cls, count: int, start: int = 0) -> Self:
        return cls.box([start], [start + count - 1], np.int64)

    @classmethod
    def box(cls, low: ArrayLike, high: ArrayLike, dtype: DTypeLike = np.float64) -> Self:
        return cls(np.ravel(low).astype(dtype), np.ravel(high).astype(dtype))

    @property
    def size(self) -> int:
        return len(self.low)

    def allows(self, actions: Array) -> Array:
        """For each number in each row, whether it is in the space."""
        if self.low.dtype.kind == "f":
            # Judge what the environment will get: 0.7 is beyond a float32 bound of 0.7 until it is rounded too.
            with np.errstate(over="ignore"):
                actions = actions.astype(self.low.dtype, copy=False)
            well_formed = np.isfinite(actions)
        else:
            well_formed = actions == np.floor(actions)
        allowed: Array = well_formed & (self.low <= actions) & (actions <= self.high)
        return allowed

    def first_outside(self, actions: Array, active: Array) -> int | None:
        """The first active row whose action is not in the space."""
        outside = active & ~self.allows(actions).all(axis=1)
        return int(outside.argmax()) if outside.any() else None

    def refusal(self, action: Array) -> str:
        """Why an action that is not in the space is not."""
        part = int(self.allows(action).argmin())
        kind = "number" if self.low.dtype.kind == "f" else "whole number"
        subject = "it" if self.size == 1 else f"its part {part}"
        bounds = f"from {self.low[part]!s} to {self.high[part]!s}"
        return f"{action[part]:.15g} is outside the action space: {subject} must be a {kind} {bounds}"
