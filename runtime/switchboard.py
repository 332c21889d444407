"""Gives each channel between hosts a socket: a Unix one within a node, and TCP between nodes."""

import hmac
import selectors
import socket
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from icarus.runtime.errors import PeerLost
from icarus.runtime.routes import Channel, Seat
from icarus.runtime.scratch import scratch_folder

_SOCKET_BUFFER = 4 << 20
_PASS_BYTES, _DIAL_SECONDS, _ANSWER_SECONDS = 32, 5.0, 30.0
_KEEP_ALIVE = {"TCP_KEEPIDLE": 3, "TCP_KEEPINTVL": 2, "TCP_KEEPCNT": 3}
"""A receiver that is cut off from its peer finds out in nine seconds."""


class Node(NamedTuple):
    id: str
    ip: str


class Address(NamedTuple):
    node: Node
    path: str
    port: int | None


class Switchboard:
    """It listens only until every channel is connected, and only to those who know the run's secret."""

    def __init__(self, node: Node, secret: bytes, incoming: Sequence[Channel], outgoing: Sequence[Channel]) -> None:
        self._node, self._secret, self._incoming, self._outgoing = node, secret, incoming, outgoing
        self._listeners: list[socket.socket] = []
        self._listening = ExitStack()

    def listen(self, nodes: Mapping[Seat, Node], scratch: Path | None) -> Address:
        path = str(self._listening.enter_context(scratch_folder(scratch)) / "s")
        self._open(path, socket.AF_UNIX)
        if all(nodes[channel.sender] == self._node for channel in self._incoming):
            return Address(self._node, path, None)
        listener = self._open((self._node.ip, 0), socket.AF_INET6 if ":" in self._node.ip else socket.AF_INET)
        return Address(self._node, path, listener.getsockname()[1])

    def connect(
        self, addresses: Mapping[Seat, Address], take: Callable[[str, socket.socket], None], is_void: Callable[[], bool]
    ) -> None:
        """Call this on every host at the same time, once all listen. `take` gets each channel's name and socket."""
        with self._listening:
            for channel in self._outgoing:
                take(channel.name, self._dial(channel, addresses[channel.receiver]))
            self._answer(take, is_void)

    def close(self) -> None:
        self._listening.close()

    def _open(self, address: str | tuple[str, int], family: socket.AddressFamily) -> socket.socket:
        listener = socket.create_server(address, family=family, backlog=len(self._incoming) + 16)
        self._listeners.append(self._listening.enter_context(listener))
        return listener

    def _pass_for(self, channel: Channel) -> bytes:
        return hmac.digest(self._secret, channel.name.encode(), "sha256")

    def _dial(self, channel: Channel, address: Address) -> socket.socket:
        try:
            if address.node == self._node:
                link = socket.socket(socket.AF_UNIX)
                link.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SOCKET_BUFFER)
                link.connect(address.path)
            else:
                link = _tuned(socket.create_connection((address.node.ip, address.port), _DIAL_SECONDS))
            link.sendall(self._pass_for(channel))
        except OSError as error:
            where = f"{address.node.ip}, port {address.port}" if address.node != self._node else "its own node"
            raise PeerLost(f"it cannot connect to {channel.receiver.module} on {where}: {error}") from None
        return link

    def _answer(self, take: Callable[[str, socket.socket], None], is_void: Callable[[], bool]) -> None:
        awaited = {self._pass_for(channel): channel for channel in self._incoming}
        deadline = time.monotonic() + _ANSWER_SECONDS
        with selectors.DefaultSelector() as selector, ExitStack() as callers:
            for listener in self._listeners:
                selector.register(listener, selectors.EVENT_READ, listener)
            while awaited:
                if is_void() or time.monotonic() > deadline:
                    raise PeerLost(f"{next(iter(awaited.values())).sender.module} has not connected to it")
                for ready in [key.data for key, _ in selector.select(0.05)]:
                    with suppress(OSError):
                        if ready in self._listeners:
                            caller = callers.enter_context(ready.accept()[0])
                            selector.register(caller, selectors.EVENT_READ, caller)
                            continue
                        selector.unregister(ready)
                        if channel := awaited.pop(ready.recv(_PASS_BYTES), None):
                            take(channel.name, _tuned(socket.socket(fileno=ready.detach())))
                        ready.close()


def _tuned(link: socket.socket) -> socket.socket:
    if link.family != socket.AF_UNIX:
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        link.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for name in (name for name in _KEEP_ALIVE if hasattr(socket, name)):
            link.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), _KEEP_ALIVE[name])
    return link
