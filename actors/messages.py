"""Messages between the modules of an agent."""

from typing import Any, NamedTuple

from icarus.environments.protocol import Objects
from icarus.runtime.module import Array

NO_STATE = -1


class Situation(NamedTuple):
    """From sensing to the motor, with a row for each agent."""

    active: Array
    state: Array
    """The index of the active state in the agent file, or `NO_STATE`."""
    readings: Array | None
    """The latest reading of each sensor, and then the beliefs. None if the motor has no use for them."""


class Sighting(NamedTuple):
    """From the sensory buffer to recognition."""

    active: Array
    objects: Objects | None


class Beliefs(NamedTuple):
    """From recognition to sensing."""

    values: Array
    """A row for each agent, and a column for each of `Agent.beliefs`."""


class Things(NamedTuple):
    """From recognition to every shard: objects to be recognised, or to be learned."""

    agents: Array
    """Who saw each object, in rising order. The other fields have a row for each object and each part."""
    whole: Array
    """The earlier row that this one is a part of, or -1."""
    nominal: dict[str, tuple[Array, list[Any]]]
    """For each attribute, codes and the values that they stand for. The code -1 is missing."""
    numeric: dict[str, Array]


class Answers(NamedTuple):
    """From a shard, for each object. It leaves 0 wherever another shard answers, so that answers add up.

    Several sources speak: first the concept at which attention settled, then each tree that was searched.
    """

    settled: Array
    read: Array
    """Which attributes attention read: a column for each nominal one, and then for each numeric one."""
    tolerances: Array
    """For each belief: how far the truth may lie from it without surprising the settled concept."""
    categories: Array
    """By source, plus one."""
    seen: Array
    scales: Array
    """By source: the logarithm of the unit of its sums."""
    sums: Array
    """By source, object and belief: the weight of the evidence, and that times the belief."""


class Counts(NamedTuple):
    """Sensing's statistics at the end of an epoch, or else None: to the shards a sum over agents, and back a total."""

    values: Array | None
