"""Sensing's statistics in long-term memory."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from icarus.runtime.module import Array

Key = tuple[str, ...]


class Statistics(NamedTuple):
    keys: list[Key]
    counts: Array
    """A row for each agent, or a single one if they shared a memory; a column for each key."""
    total: Array
    """One row for all, in which what several agents inherited counts once."""


def checked(fields: Any) -> Statistics:
    keys, counts, total = statistics = Statistics(**fields)
    named = all(type(key) is tuple and len(key) > 1 and all(type(word) is str for word in key) for key in keys)
    if not (named and len(total) == 1 and all(_are_counts(each, len(keys)) for each in (counts, total))):
        raise ValueError("its sensing statistics make no sense")
    return statistics


def _are_counts(rows: Array, keys: int) -> bool:
    return bool(rows.dtype.kind == "u" and rows.shape[1:] == (keys,) and len(rows))


def compact(counts: Array) -> Array:
    return counts.astype(np.min_scalar_type(counts.max(initial=0)))


def pooled(total: Array, held: Array, agents: int) -> Array:
    """The new total, from the sum of what agents hold who each began with the old one."""
    return np.asarray(total + (held - agents * total))


def share_of(stored: Statistics | None, keys: Sequence[Key], agents: range | None) -> Array:
    """Rows for these agents, who take the stored ones in turn; or, for None, a row of the sum over all."""
    if stored is None:
        return np.zeros((1, len(keys)), np.int64)
    rows = stored.total if agents is None else stored.counts[np.arange(agents.start, agents.stop) % len(stored.counts)]
    columns = {key: column for column, key in enumerate(stored.keys)}
    with_zeros = np.pad(rows, ((0, 0), (0, 1)))
    return with_zeros[:, [columns.get(key, -1) for key in keys]].astype(np.int64)


def summary(stored: Statistics | None, agent: int | None) -> dict[str, dict[str, Any]]:
    """By state: `stays` and their `steps`, how often each literal `held` and was `checked`, and what `followed`."""
    states: dict[str, dict[str, Any]] = {}
    if stored is not None:
        counts = share_of(stored, stored.keys, None if agent is None else range(agent, agent + 1))[0]
        for (what, state, *rest), count in zip(stored.keys, counts.tolist(), strict=True):
            facts = states.setdefault(state, {"stays": 0, "steps": 0, "held": {}, "checked": {}, "followed": {}})
            if not rest:
                facts[what] = count
            elif count and what in ("held", "checked", "followed") and (what, rest[-1]) != ("followed", state):
                facts[what][rest[-1]] = count
    return states


def in_words(states: dict[str, dict[str, Any]]) -> Iterator[str]:
    for state, facts in states.items():
        stays = facts["stays"]
        yield f"state {state}" + (f": {stays:,} stays of {facts['steps'] / stays:.3g} steps" if stays else "")
        for literal, checks in facts["checked"].items():
            yield f"  {literal} held at {facts['held'].get(literal, 0) / checks:.0%} of {checks:,} checks"
        for successor, count in facts["followed"].items():
            yield f"  followed by {successor} {count:,} times"
