"""What the supervisor needs of the hosts, and of the place where it runs."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from icarus.runtime.host import Report
from icarus.runtime.run_folder import Status
from icarus.runtime.switchboard import Node


class ActorLost(Exception):
    """It has died, or cannot be reached. No module is at fault, as far as anyone knows, so the run can go on."""

    def __init__(self, actor: str, cause: str) -> None:
        super().__init__(f"the actor {actor} was lost: {cause}")
        self.actor = actor


class Crew(Protocol):
    """All the hosts of a run, in the order of its placements."""

    def muster(self, generation: int) -> None:
        """Has the hosts drop the work of earlier generations, and replaces those that are lost."""

    def call(self, method: str, *arguments: object) -> list[Any]:
        """Calls a method of every host at once. Returns when all have, or raises when one does or is lost."""

    def pause(self, stretch: int) -> None: ...

    def reports(self) -> list[Report]:
        """The newest reports. It does not wait long for a host that is stuck."""

    def traffic(self) -> tuple[int, int]:
        """The messages that the hosts have sent to the supervisor, and their bytes."""

    def dismiss(self) -> None:
        """Closes whatever is still open and ends the hosts, without waiting long and without raising."""


class Post(NamedTuple):
    node: Node
    is_restart: bool = False
    """An earlier supervisor of this launch has died."""
    is_launcher_gone: Callable[[], bool] = bool
    show: Callable[[Status, float], None] = lambda status, checkpoint_age: None
