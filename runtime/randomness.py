"""Counter-based randomness and hashing: a draw depends on its key and its number, and on nothing else."""

import numpy as np

from icarus.runtime.kernels import inlined, kernel
from icarus.runtime.module import Array

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@inlined
def mix(state: np.uint64, word: np.uint64) -> np.uint64:
    """Folds a word into a running hash, with SplitMix64's finaliser (Steele, Lea and Flood, 2014)."""
    mixed = (state ^ word) + _GOLDEN
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> np.uint64(31))


@inlined
def mix_number(state: np.uint64, number: float) -> np.uint64:
    return mix(state, np.float64(number).view(np.uint64))


@inlined
def uniform(seed: int, owner: int, counter: int) -> float:
    """Draw number `counter` of an agent or a world, in [0, 1)."""
    bits = mix(mix(mix(np.uint64(0), np.uint64(seed)), np.uint64(owner)), np.uint64(counter))
    return float(bits >> np.uint64(11)) * 2.0**-53


def draws(seed: int, owners: Array, counters: Array, each: int) -> Array:
    """A row of `each` draws for every owner. Its counter says how many such rows it has had."""
    drawn = np.zeros((len(owners), each))
    _draw(seed, np.ascontiguousarray(owners, np.int64), np.ascontiguousarray(counters, np.int64), drawn)
    return drawn


@kernel
def _draw(seed: int, owners: Array, counters: Array, drawn: Array) -> None:
    for row in range(len(drawn)):
        for column in range(drawn.shape[1]):
            drawn[row, column] = uniform(seed, owners[row], counters[row] * drawn.shape[1] + column)
