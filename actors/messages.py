"""Messages between the modules of an agent."""

from typing import NamedTuple

from icarus.runtime.module import Array

NO_STATE = -1


class Situation(NamedTuple):
    """From sensing to the motor, with a row for each agent."""

    active: Array
    state: Array
    """The index of the active state in the agent file, or `NO_STATE`."""
    readings: Array | None
    """The latest reading of each sensor. None if the motor has no use for them."""
