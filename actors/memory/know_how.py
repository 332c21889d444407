"""What sensing learns that is no count: models of the sensors, and priorities of states. It is always private."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from icarus.runtime.module import Array


class KnowHow(NamedTuple):
    states: list[str]
    sensors: list[str]
    """It fits only an agent that has the same, in the same order."""
    arrays: Mapping[str, Array]
    """Each has a row for every agent."""

    def fits(self, other: KnowHow) -> bool:
        return self._outline() == other._outline()

    def _outline(self) -> tuple[object, ...]:
        return self.states, self.sensors, {name: rows.shape[1:] for name, rows in self.arrays.items()}


def checked(fields: Any) -> KnowHow:
    states, sensors, arrays = stored = KnowHow(list(fields["states"]), list(fields["sensors"]), dict(fields["arrays"]))
    counts = {len(rows) for rows in arrays.values()}
    are_numbers = all(rows.dtype == float and not np.isnan(rows).any() for rows in arrays.values())
    if not (all(type(name) is str for name in states + sensors) and are_numbers and len(counts) == 1 and min(counts)):
        raise ValueError("its models of sensors or its priorities make no sense")
    return stored


def ranking(stored: KnowHow | None, agent: int | None) -> list[str]:
    """From the highest learned priority to the lowest; for None, by their means over the agents."""
    if stored is None:
        return []
    values = stored.arrays["priority"]
    own = values.mean(axis=0) if agent is None else values[agent % len(values)]
    return [name for _, name in sorted(zip(own.tolist(), stored.states, strict=True), key=lambda pair: -pair[0])]
