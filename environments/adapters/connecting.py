"""Starts a simulator or waits for one, and lets in only one that has the token."""

import hmac
import os
import secrets
import shlex
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from icarus.environments.adapters.link import MAX_FRAME, Link
from icarus.runtime.errors import SimulatorLost, UsageError
from icarus.runtime.processes import ending_with_parent
from icarus.runtime.shipment import on_this_node

VERSION = 1
TOKEN_VARIABLE, ADDRESS_VARIABLE = "ICARUS_TOKEN", "ICARUS_ADDRESS"
_HELLO_BYTES, _HELLO_SECONDS, _GRACE_SECONDS, _QUIET_SECONDS = 4_096, 2.0, 1.0, 2.0


class Door(NamedTuple):
    """Either `command`, with the folder that it starts in, or `address` and `token`."""

    startup: float
    command: Sequence[str] = ()
    folder: Path | None = None
    address: str = "127.0.0.1:0"
    token: str = ""

    @property
    def name(self) -> str:
        return f"the simulator {f'`{shlex.join(self.command)}`' if self.command else f'at {self.address}'}"


@contextmanager
def connected(door: Door) -> Iterator[Link]:
    token = door.token or secrets.token_hex(32)
    with ExitStack() as stack:
        with _listener(door.address) as listener:
            process = stack.enter_context(_started(door, listener, token)) if door.command else None
            link = _admit(door, listener, token, process)
        stack.callback(link.close, "close")
        yield link


def _listener(address: str) -> socket.socket:
    host, _, port = address.rpartition(":")
    try:
        return socket.create_server(
            (host.strip("[]"), int(port)), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise UsageError(f"cannot listen at {address}: {error.strerror}") from None


@contextmanager
def _started(door: Door, listener: socket.socket, token: str) -> Iterator[subprocess.Popen[bytes]]:
    variables = {ADDRESS_VARIABLE: ":".join(map(str, listener.getsockname())), TOKEN_VARIABLE: token}
    try:
        # In a session of its own, Ctrl-C spares it until the run has stopped, and its children end with it.
        process = subprocess.Popen(
            door.command,
            cwd=door.folder and on_this_node(door.folder),
            env=os.environ | variables,
            stdin=subprocess.DEVNULL,
            start_new_session=True,
            preexec_fn=ending_with_parent(),
        )
    except OSError as error:
        raise UsageError(f"cannot start {door.command[0]!r}: {error.strerror}") from None
    try:
        yield process
        with suppress(subprocess.TimeoutExpired):
            process.wait(_GRACE_SECONDS)
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _admit(door: Door, listener: socket.socket, token: str, process: subprocess.Popen[bytes] | None) -> Link:
    """A stranger is turned away, and does not end the wait."""
    began, refusal, has_spoken = time.monotonic(), "", False
    listener.settimeout(0.05)
    while (waited := time.monotonic() - began) < door.startup and not (process and process.poll() is not None):
        if waited > _QUIET_SECONDS and not has_spoken:
            has_spoken = True
            print(f"waiting for {door.name} to connect", file=sys.stderr, flush=True)
        with suppress(TimeoutError):
            link = Link(listener.accept()[0], door.name, lambda: _fate(process))
            if not (cause := _cause_to_refuse(link, token)):
                return link
            link.close("error", message=cause)
            refusal = f"; a connection was refused, since {cause}"
    cause = _fate(process).removeprefix("; ") or f"{door.startup:g} s have passed"
    hint = "" if process else "; it must connect again after each session"
    raise SimulatorLost(f"{door.name} has not connected, and {cause}{refusal or hint}")


def _cause_to_refuse(link: Link, token: str) -> str | None:
    link.limit = _HELLO_BYTES
    try:
        hello = link.receive("hello", _HELLO_SECONDS)
    except SimulatorLost:
        return f"it must begin with a frame 'hello' of at most {_HELLO_BYTES:,} bytes, within {_HELLO_SECONDS:g} s"
    if not (isinstance(given := hello.get("token"), str) and hmac.compare_digest(given.encode(), token.encode())):
        return "its token is wrong"
    if hello.get("version") != VERSION:
        return f"it speaks version {hello.get('version')!r:.20} of the protocol, and ICARUS speaks {VERSION}"
    link.limit = MAX_FRAME
    return None


def _fate(process: subprocess.Popen[bytes] | None) -> str:
    try:
        code = process.wait(0.1) if process else None
    except subprocess.TimeoutExpired:
        return ""
    return (
        "" if code is None else f"; it has exited with code {code}" if code >= 0 else f"; signal {-code} has killed it"
    )
