"""Carries one cohort's messages between hosts on a node, over a Unix socket for each edge."""

import select
import socket
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from icarus.runtime import wire
from icarus.runtime.graph import Edge

_SOCKET_BUFFER = 4 << 20


class Rest(Exception):
    """The sender has ended its last tick for now."""


class PeerLost(Exception):
    """The host at the other end has failed. Saying why is left to it, or to the supervisor."""


class Mailbox:
    """Sending never waits for the receiver, so no order of phases can deadlock.

    What a socket does not take at once is sent while the host waits for its next input. An edge holds at most
    one such message beyond the socket's own buffer.
    """

    def __init__(self, folder: Path, generation: int, cohort: int, incoming: Iterable[Edge]) -> None:
        self._folder, self._generation, self._cohort = folder, generation, cohort
        self._listeners = {
            edge.name: socket.create_server(self._address(edge.name), family=socket.AF_UNIX) for edge in incoming
        }
        self._decoders = {name: wire.decoder() for name in self._listeners}
        self._encoder = wire.encoder()
        self._incoming: dict[str, socket.socket] = {}
        self._outgoing: dict[str, socket.socket] = {}
        self._unsent: dict[socket.socket, memoryview] = {}
        self._resting: set[str] = set()
        self._buffer = memoryview(bytearray(1 << 18))

    def connect(self, outgoing: Iterable[Edge]) -> None:
        """Call this on every host of the cohort at the same time, once all have their mailboxes."""
        for edge in outgoing:
            link = self._outgoing[edge.name] = socket.socket(socket.AF_UNIX)
            link.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SOCKET_BUFFER)
            link.connect(self._address(edge.name))
            link.setblocking(False)
        for name, listener in self._listeners.items():
            with listener:
                self._incoming[name], _ = listener.accept()

    def send(self, edge: str, tick: int, message: Iterable[object] | None) -> None:
        link = self._outgoing[edge]
        while link in self._unsent:
            self._wait(None)
        fields = None if message is None else list(message)
        self._push(link, memoryview(self._encoder.pack([self._generation, self._cohort, tick, fields])))

    def take(self, edge: Edge, tick: int) -> Any:
        fields = self._receive(edge.name, tick)
        if fields is None:
            self._resting.add(edge.name)
            raise Rest
        return edge.message._make(fields)

    def rest(self, tick: int) -> None:
        """Marks the end of a stretch of ticks on every edge, and returns when no edge has anything in flight."""
        for name in self._outgoing:
            self.send(name, tick, None)
        for name in self._incoming.keys() - self._resting:
            self._receive(name, tick)
        self._resting.clear()
        while self._unsent:
            self._wait(None)

    def close(self) -> None:
        for link in (*self._listeners.values(), *self._incoming.values(), *self._outgoing.values()):
            link.close()

    def _address(self, edge: str) -> str:
        return str(self._folder / f"{self._cohort}-{edge}")

    def _receive(self, edge: str, tick: int) -> Any:
        link, decoder = self._incoming[edge], self._decoders[edge]
        while (frame := next(decoder, None)) is None:
            if self._unsent and not self._wait(link):
                continue
            size = link.recv_into(self._buffer)
            if not size:
                raise PeerLost
            decoder.feed(self._buffer[:size])
        *stamp, fields = frame
        if stamp != [self._generation, self._cohort, tick]:
            raise RuntimeError(f"{edge!r} carried a message stamped {stamp} at tick {tick}")
        return fields

    def _push(self, link: socket.socket, data: memoryview) -> None:
        try:
            sent = link.send(data)
        except BlockingIOError:
            sent = 0
        except ConnectionError:
            raise PeerLost from None
        if sent < len(data):
            self._unsent[link] = data[sent:]

    def _wait(self, source: socket.socket | None) -> bool:
        """Waits until more can be sent, and sends it, or until `source` can be read, and says so."""
        poll = select.poll()
        if source:
            poll.register(source, select.POLLIN)
        for link in self._unsent:
            poll.register(link, select.POLLOUT)
        ready = {descriptor for descriptor, _ in poll.poll()}
        for link in [link for link in self._unsent if link.fileno() in ready]:
            self._push(link, self._unsent.pop(link))
        return source is not None and source.fileno() in ready
