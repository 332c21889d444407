"""A connection to a simulator: frames of msgpack, each after its length."""

import socket
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgpack

from icarus.runtime.errors import SimulatorLost, printable

MAX_FRAME = 16 << 20
_HEADER = 4


class Link:
    """Any fault raises `SimulatorLost`. `last_words` may add what the simulator's process has to say."""

    def __init__(self, connection: socket.socket, name: str, last_words: Callable[[], str] = str) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.connection, self._name, self._last_words = connection, name, last_words
        self.limit = MAX_FRAME
        self._received, self._buffer = bytearray(), memoryview(bytearray(1 << 18))
        self._frames = deque[bytearray | str]()
        """Whole ones, and at last perhaps why no more will come."""

    def send(self, kind: str, timeout: float, **fields: Any) -> None:
        body = msgpack.packb({"type": kind, **fields})
        if len(body) > MAX_FRAME:
            raise self.fault(f"cannot be sent {kind!r}, since that is over {MAX_FRAME:,} bytes; use more cohorts")
        self.connection.settimeout(timeout)
        try:
            self.connection.sendall(len(body).to_bytes(_HEADER) + body)
        except TimeoutError:
            raise self.fault(f"has not taken {kind!r} within {timeout:g} s") from None
        except OSError:
            pass  # the next `receive` finds what it said before it went

    def receive(self, kind: str, timeout: float) -> dict[str, Any]:
        deadline = time.monotonic() + timeout
        while not self._frames:
            if (left := deadline - time.monotonic()) <= 0:
                raise self.fault(f"has not sent {'all of ' * bool(self._received)}{kind!r} within {timeout:g} s")
            self._take_in(left)
        if isinstance(body := self._frames.popleft(), str):
            raise self.fault(body)
        try:
            frame = msgpack.unpackb(body)
        except (ValueError, TypeError) as error:
            raise self.fault(
                f"sent a frame that is not one msgpack value: {str(error) or type(error).__name__}"
            ) from None
        sent = frame.get("type") if isinstance(frame, dict) else None
        if sent == "error":
            raise self.fault(f"reports an error: {printable(frame.get('message')):.1000}")
        if sent != kind:
            raise self.fault(f"must send a map whose `type` is {kind!r}, but sent {frame!r:.80}")
        return dict(frame)

    def waiting(self, *, look: bool) -> int:
        """How many times `receive` would not wait. With `look`, that includes what has only just come."""
        if look and not self._frames:
            self._take_in(0)
        return len(self._frames)

    def refuse_unasked(self) -> None:
        """For when something waits although nothing has been asked. It may be why the simulator is gone."""
        self.receive("state", 0)
        raise self.fault("sent a 'state' that was not asked for; one with a clock of its own must give its `rate`")

    def fault(self, cause: str) -> SimulatorLost:
        return SimulatorLost(f"{self._name} {cause}{self._last_words()}")

    def close(self, kind: str, **fields: Any) -> None:
        """With a last frame, if the simulator takes it at once."""
        with self.connection, suppress(SimulatorLost, OSError):
            self.send(kind, 0.1, **fields)

    def _take_in(self, timeout: float) -> None:
        self.connection.settimeout(timeout)
        try:
            size = self.connection.recv_into(self._buffer)
        except TimeoutError, BlockingIOError:
            return
        except OSError:
            size = 0
        self._received += self._buffer[:size]
        while len(self._received) >= _HEADER:
            if (length := int.from_bytes(self._received[:_HEADER])) > self.limit:
                self._frames.append(f"announced a frame of {length:,} bytes, and the limit is {self.limit:,}")
                return
            if len(self._received) < _HEADER + length:
                break
            self._frames.append(self._received[_HEADER : _HEADER + length])
            del self._received[: _HEADER + length]
        if not size:
            self._frames.append("has disconnected")
