"""Who sends to whom, once the modules of a graph are spread over cohorts and shards."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from icarus.runtime.graph import Edge, Phase


class Seat(NamedTuple):
    """One instance of a module."""

    module: str
    number: int
    """Its cohort, or its shard if the module is shared."""


class Channel(NamedTuple):
    """An edge between two seats."""

    edge: Edge
    sender: Seat
    receiver: Seat

    @property
    def name(self) -> str:
        return f"{self.sender.number}-{self.receiver.number}-{self.edge.name}"


class Routes:
    """A shard is the peer of every cohort. Other modules have peers only in their own cohort."""

    def __init__(
        self, phases: Sequence[Phase], shared: Collection[str] = (), cohorts: int = 1, shards: int = 1
    ) -> None:
        self.phases, self._shared, self._cohorts, self._shards = phases, shared, cohorts, shards
        self._senders = {edge: phase.module for phase in phases for edge in phase.outputs}
        self._receivers = {edge: phase.module for phase in phases for edge in phase.inputs}

    def into(self, seat: Seat, edge: Edge) -> list[Channel]:
        return [Channel(edge, peer, seat) for peer in self._peers(seat, self._senders[edge])]

    def out_of(self, seat: Seat, edge: Edge) -> list[Channel]:
        return [Channel(edge, seat, peer) for peer in self._peers(seat, self._receivers[edge])]

    def crossing(self, seats: Collection[Seat]) -> tuple[list[Channel], list[Channel]]:
        """The channels that come to these seats from others, and those that go out to others."""
        incoming, outgoing = [], []
        for seat in seats:
            for phase in (phase for phase in self.phases if phase.module == seat.module):
                incoming += [channel for edge in phase.inputs for channel in self.into(seat, edge)]
                edges = [edge for edge in phase.outputs if isinstance(edge, Edge)]
                outgoing += [channel for edge in edges for channel in self.out_of(seat, edge)]
        return (
            [channel for channel in incoming if channel.sender not in seats],
            [channel for channel in outgoing if channel.receiver not in seats],
        )

    def _peers(self, seat: Seat, module: str) -> list[Seat]:
        if (module in self._shared) == (seat.module in self._shared):
            return [Seat(module, seat.number)]
        return [Seat(module, number) for number in range(self._shards if module in self._shared else self._cohorts)]
