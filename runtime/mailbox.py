"""Carries messages between hosts on a node, over a Unix socket for each channel."""

import math
import select
import socket
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from icarus.runtime import wire
from icarus.runtime.module import Timekeeper
from icarus.runtime.routes import Channel

_SOCKET_BUFFER = 4 << 20


class Rest(Exception):
    """The sender has ended its last tick for now."""


class PeerLost(Exception):
    """The host at the other end has failed. Saying why is left to it, or to the supervisor."""


class Mailbox:
    """Sending never waits for the receiver, so no order of phases can deadlock.

    What a socket does not take at once is sent while the host waits for its next input. A channel holds at most
    one such message beyond the socket's own buffer.
    """

    def __init__(self, folder: Path, generation: int, incoming: Iterable[Channel]) -> None:
        self._folder, self._generation = folder, generation
        self._channels = {channel.name: channel for channel in incoming}
        self._listeners = {
            name: socket.create_server(str(folder / name), family=socket.AF_UNIX) for name in self._channels
        }
        self._decoders = {name: wire.decoder(loose=channel.edge.loose) for name, channel in self._channels.items()}
        self._encoders = {loose: wire.encoder(loose=loose) for loose in (False, True)}
        self._incoming: dict[str, socket.socket] = {}
        self._outgoing: dict[str, socket.socket] = {}
        self._unsent: dict[socket.socket, memoryview] = {}
        self._resting: set[str] = set()
        self._buffer = memoryview(bytearray(1 << 18))
        self.timekeeper: Timekeeper | None = None

    def connect(self, outgoing: Iterable[Channel]) -> None:
        """Call this on every host at the same time, once all have their mailboxes."""
        for channel in outgoing:
            self._channels[channel.name] = channel
            link = self._outgoing[channel.name] = socket.socket(socket.AF_UNIX)
            link.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SOCKET_BUFFER)
            link.connect(str(self._folder / channel.name))
            link.setblocking(False)
        for name, listener in self._listeners.items():
            with listener:
                self._incoming[name], _ = listener.accept()

    def send(self, channel: str, tick: int, message: Iterable[object] | None) -> None:
        link = self._outgoing[channel]
        while link in self._unsent:
            self._wait(None)
        fields = None if message is None else list(message)
        encoder = self._encoders[self._channels[channel].edge.loose]
        self._push(link, memoryview(encoder.pack([*self._stamp(channel, tick), fields])))

    def take(self, channel: str, tick: int) -> Any:
        fields = self._receive(channel, tick)
        if fields is None:
            self._resting.add(channel)
            raise Rest
        return self._channels[channel].edge.message._make(fields)

    def has(self, channel: str) -> bool:
        """Whether a message has begun to arrive, on a channel that holds at most one."""
        poll = select.poll()
        poll.register(self._incoming[channel], select.POLLIN)
        return bool(poll.poll(0))

    def rest(self, tick: int) -> None:
        """Marks the end of a stretch of ticks on every channel, and returns when none has anything in flight."""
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

    def _stamp(self, channel: str, tick: int) -> list[int]:
        edge, sender, _ = self._channels[channel]
        return [self._generation, sender.number, 0 if edge.aside else tick]

    def _receive(self, channel: str, tick: int) -> Any:
        link, decoder = self._incoming[channel], self._decoders[channel]
        while (frame := next(decoder, None)) is None:
            if (self._unsent or self.timekeeper) and not self._wait(link):
                continue
            size = link.recv_into(self._buffer)
            if not size:
                raise PeerLost
            decoder.feed(self._buffer[:size])
        *stamp, fields = frame
        if stamp != self._stamp(channel, tick):
            raise RuntimeError(f"{channel!r} carried a message stamped {stamp} at tick {tick}")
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
        alarm = self.timekeeper.alarm() if self.timekeeper else None
        if alarm and alarm.descriptor is not None:
            poll.register(alarm.descriptor, select.POLLIN)
        timeout = None if not alarm or alarm.seconds is None else math.ceil(alarm.seconds * 1e3)
        ready = {descriptor for descriptor, _ in poll.poll(timeout)}
        if self.timekeeper and alarm and not (source and source.fileno() in ready):
            self.timekeeper.keep_time()
        for link in [link for link in self._unsent if link.fileno() in ready]:
            self._push(link, self._unsent.pop(link))
        return source is not None and source.fileno() in ready
