"""Carries messages between hosts, over a socket for each channel."""

import fcntl
import math
import select
import socket
import sys
import termios
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from icarus.runtime import wire
from icarus.runtime.errors import PeerLost
from icarus.runtime.module import Timekeeper
from icarus.runtime.routes import Channel, Seat

_BROKEN = "its connection to another actor has broken"


class Rest(Exception):
    """The sender has ended its last tick for now."""


class Mailbox:
    """Sending never waits for the receiver, so no order of phases can deadlock.

    What a socket does not take at once is sent while the host waits for its next input. A channel holds at most
    one such message beyond the socket's own buffer.
    """

    def __init__(self, generation: int, incoming: Sequence[Channel], outgoing: Sequence[Channel]) -> None:
        self._generation, self._channels = generation, {channel.name: channel for channel in (*incoming, *outgoing)}
        self._decoders = {channel.name: wire.decoder(loose=channel.edge.loose) for channel in incoming}
        self._encoders = {loose: wire.encoder(loose=loose) for loose in (False, True)}
        self._incoming: dict[str, socket.socket] = {}
        self._outgoing: dict[str, socket.socket] = {}
        self._unsent: dict[socket.socket, memoryview] = {}
        self._resting: set[str] = set()
        self._buffer, self._bytes = memoryview(bytearray(1 << 18)), dict.fromkeys(self._channels, 0)
        self.timekeeper: Timekeeper | None = None

    def attach(self, channel: str, link: socket.socket) -> None:
        link.setblocking(is_incoming := channel in self._decoders)
        (self._incoming if is_incoming else self._outgoing)[channel] = link

    def send(self, channel: str, tick: int, message: Iterable[object] | None) -> None:
        link = self._outgoing[channel]
        while link in self._unsent:
            self._wait(None)
        fields = None if message is None else list(message)
        encoder = self._encoders[self._channels[channel].edge.loose]
        encoded = encoder.pack([*self._stamp(channel, tick), fields])
        self._bytes[channel] += len(encoded)
        self._push(link, memoryview(encoded))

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

    def traffic(self, seat: Seat) -> tuple[int, int]:
        """The bytes that it has sent and taken, and those that wait at this end. Any thread may ask."""
        carried = queued = 0
        for name in (name for name, channel in self._channels.items() if seat in channel[1:]):
            carried += self._bytes[name]
            with suppress(OSError, ValueError, KeyError):  # it is not connected
                if name in self._decoders:
                    queued += int.from_bytes(
                        fcntl.ioctl(self._incoming[name], termios.FIONREAD, bytes(4)), sys.byteorder
                    )
                else:
                    queued += len(self._unsent[self._outgoing[name]])
        return carried, queued

    def hang_up(self) -> None:
        """Frees whoever waits, at either end. Any thread may do it."""
        for link in (*self._incoming.values(), *self._outgoing.values()):
            with suppress(OSError):
                link.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        for link in (*self._incoming.values(), *self._outgoing.values()):
            link.close()

    def _stamp(self, channel: str, tick: int) -> list[int]:
        edge, sender, _ = self._channels[channel]
        return [self._generation, sender.number, 0 if edge.aside else tick]

    def _receive(self, channel: str, tick: int) -> Any:
        link, decoder = self._incoming[channel], self._decoders[channel]
        while (frame := next(decoder, None)) is None:
            if (self._unsent or self.timekeeper) and not self._wait(link):
                continue
            try:
                size = link.recv_into(self._buffer)
            except OSError:
                size = 0
            if not size:
                raise PeerLost(_BROKEN)
            self._bytes[channel] += size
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
        except OSError:
            raise PeerLost(_BROKEN) from None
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
