"""Messages to and from the environment module. Arrays have a row for each agent, and a column for each sensor."""

from typing import NamedTuple

from icarus.environments.protocol import Objects
from icarus.knowledge.logic import Atom
from icarus.runtime.module import Array

Setting = tuple[tuple[tuple[str, tuple[str, ...]], ...], str | None, str | None, tuple[tuple[Atom, float], ...]]
"""All of a scene but its facts."""
SceneChange = tuple[int, bytes, Setting | None]
"""An agent's row, the facts that it has gained and lost, sealed, and its setting if that is new."""


class Percepts(NamedTuple):
    """Opens a tick."""

    active: Array
    """The agents that act in this tick. Other rows of any message mean nothing."""
    first: Array
    """The agents for which an episode begins."""
    values: Array | None
    """Every sensor's value, or None if the environment is read on request."""
    objects: Objects | None
    scenes: list[SceneChange] | None = None
    """For the agents whose scene has changed."""


class Reads(NamedTuple):
    """Which sensors to read, or which were read in the whole tick."""

    mask: Array


class Readings(NamedTuple):
    """The answer to a request: right where its mask was set. None if it asked for nothing."""

    values: Array | None


class Feedback(NamedTuple):
    """What came of this tick's actions."""

    values: Array | None
    """The reward, the parts of the action, and the environment's measures. None if the world has failed to step."""
    ended: Array | None = None
    """The agents whose episode has."""


class Actions(NamedTuple):
    values: Array
    """A column for each part of the action."""
