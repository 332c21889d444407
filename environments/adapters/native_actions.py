"""Between rows of numbers and the actions of a Gymnasium space."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from icarus.environments.adapters.leaves import leaves_of
from icarus.environments.spaces import ActionSpace, joined
from icarus.runtime.errors import UsageError
from icarus.runtime.module import Array


class NativeActions:
    def __init__(self, space: Any) -> None:
        self._space, self._leaves = space, list(leaves_of(space))
        parts = [_flat(leaf.space) for leaf in self._leaves]
        self.flat = joined(parts)
        self._cuts = np.cumsum([0, *(part.size for part in parts)]).tolist()

    def each(self, actions: Array) -> Any:
        """An action for each row."""
        return _assembled(self._space, self._arrays(actions), apart=True)

    def batch(self, actions: Array) -> Any:
        """As a vector environment takes them."""
        return _assembled(self._space, self._arrays(actions), apart=False)

    def _arrays(self, actions: Array) -> Iterator[Array]:
        for (_, space), start, stop in zip(self._leaves, self._cuts, self._cuts[1:], strict=False):
            yield actions[:, start:stop].astype(space.dtype).reshape(-1, *space.shape)


def _assembled(space: Any, arrays: Iterator[Array], *, apart: bool) -> Any:
    if isinstance(space, spaces.Dict):
        parts = [_assembled(part, arrays, apart=apart) for part in space.values()]
        rows = [dict(zip(space, row, strict=True)) for row in (zip(*parts, strict=True) if apart else [parts])]
        return rows if apart else rows[0]
    if isinstance(space, spaces.Tuple):
        parts = [_assembled(part, arrays, apart=apart) for part in space]
        return list(zip(*parts, strict=True)) if apart else tuple(parts)
    return next(arrays).tolist() if apart and space.shape == () else next(arrays)


def _flat(space: Any) -> ActionSpace:
    if isinstance(space, spaces.Discrete):
        return ActionSpace.discrete(int(space.n), int(space.start))
    if isinstance(space, spaces.Box):
        return ActionSpace.box(space.low, space.high, space.low.dtype)
    if isinstance(space, spaces.MultiDiscrete):
        return ActionSpace.box(space.start, space.start + space.nvec - 1, np.int64)
    if isinstance(space, spaces.MultiBinary):
        return ActionSpace.box(np.zeros(space.shape), np.ones(space.shape), np.int64)
    raise UsageError(f"an action must be numbers, which those of a {type(space).__name__} space are not")
