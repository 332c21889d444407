"""Cohorts that share shards wait for one another, so they must agree on the tick at which they stop."""

from typing import NamedTuple

from icarus.runtime.graph import Edge
from icarus.runtime.mailbox import Mailbox
from icarus.runtime.routes import Channel, Seat


class Vote(NamedTuple):
    paused: bool
    finished: bool


class Quorum:
    """Before each tick, the host of cohort 0's first phase counts the votes of its like."""

    def __init__(self, seat: Seat, cohorts: int) -> None:
        self._counts = seat.number == 0
        peers = [Seat(seat.module, number) for number in (range(1, cohorts) if self._counts else [0])]
        self.incoming = [Channel(Edge("vote", Vote), peer, seat) for peer in peers]
        self.outgoing = [Channel(Edge("vote", Vote), seat, peer) for peer in peers]

    def decide(self, mailbox: Mailbox, tick: int, vote: Vote) -> Vote:
        if self._counts:
            votes = [vote, *(mailbox.take(channel.name, tick) for channel in self.incoming)]
            vote = Vote(any(each.paused for each in votes), all(each.finished for each in votes))
        for channel in self.outgoing:
            mailbox.send(channel.name, tick, vote)
        return vote if self._counts else Vote(*mailbox.take(self.incoming[0].name, tick))
