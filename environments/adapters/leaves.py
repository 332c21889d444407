"""The arrays of numbers in a Gymnasium space, however its Dicts and Tuples nest them."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import reduce
from operator import getitem
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from icarus.runtime.errors import UsageError, did_you_mean

NUMERIC = spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary


class Leaf(NamedTuple):
    keys: tuple[Any, ...]
    space: Any

    @property
    def name(self) -> str:
        return ".".join(map(str, self.keys))

    @property
    def size(self) -> int:
        return math.prod(self.space.shape)

    def of(self, value: Any) -> Any:
        return reduce(getitem, self.keys, value)


def leaves_of(space: Any, keys: tuple[Any, ...] = ()) -> Iterator[Leaf]:
    """Those that are not numeric too."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from leaves_of(part, (*keys, key))
    else:
        yield Leaf(keys, space)


def misfit(space: Any, value: Any) -> str:
    """Of a value that is not in the space: the first array that is not, if it has them all."""
    with suppress(LookupError, TypeError, ValueError):
        for leaf in leaves_of(space):
            if not leaf.space.contains(part := leaf.of(value)):
                form = f"of type {np.asarray(part).dtype} and shape {np.shape(part)}"
                return f"{leaf.name or 'it'} is {part!r:.200}, {form}, which is not in {leaf.space!r:.200}"
    return f"{value!r:.200} is not in {space!r:.200}"


def locate(at: int | str, leaves: Sequence[Leaf]) -> tuple[int, int]:
    """The leaf, and the position in it. A number counts through all; a name is keys and then indices, with dots."""
    if isinstance(at, str) and "[" in at and at not in (leaf.name for leaf in leaves):
        raise UsageError(f"indices follow dots, as in {re.sub(r'[][, ]+', '.', at).strip('.')!r}")
    if isinstance(at, int):
        ends = np.cumsum([0, *(leaf.size for leaf in leaves)])
        if at >= ends[-1]:
            raise UsageError(f"{at} is beyond the observation, whose positions are 0 to {ends[-1] - 1}")
        number = int(np.searchsorted(ends, at, "right")) - 1
        return number, at - int(ends[number])
    for number, leaf in sorted(enumerate(leaves), key=lambda each: -len(each[1].name)):
        if not leaf.keys or f"{at}.".startswith(f"{leaf.name}."):
            return number, _position(at[len(leaf.name) :].removeprefix("."), leaf)
    names = [leaf.name for leaf in leaves]
    raise UsageError(f"the observation has no numbers at {at!r}{did_you_mean(at.rstrip('.0123456789'), names)}")


def _position(indices: str, leaf: Leaf) -> int:
    if not indices and leaf.size == 1:
        return 0
    try:
        return int(np.ravel_multi_index([int(each) for each in indices.split(".")], leaf.space.shape))
    except ValueError, TypeError:
        last = ".".join(map(str, [*leaf.keys, *(size - 1 for size in leaf.space.shape)])) or 0
        raise UsageError(
            f"{leaf.name or 'the observation'} has the shape {leaf.space.shape}, so its last number is at {last!r}"
        ) from None
