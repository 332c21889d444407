"""Orders for a running run's modules. They pass through the run folder, so any process can give them."""

import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from icarus.runtime.errors import UsageError
from icarus.runtime.files import read_json, write_json
from icarus.runtime.run_folder import RunFolder


class Orders:
    """One that has been delivered stays, under the tick before which that was."""

    def __init__(self, run: RunFolder) -> None:
        self._run, self._folder = run, run.location / "orders"

    def give(self, order: dict[str, Any]) -> int:
        """Returns that tick, once a checkpoint holds the order."""
        name = f"{time.time_ns()}-{uuid.uuid4().hex[:8]}.json"
        write_json(file := self._folder / f"new-{name}", order)
        try:
            while file.exists() and self._run.status().state == "running":
                time.sleep(self._run.poll_seconds / 10)
        finally:
            file.remove()
        for delivered in (each for each in self._folder.names() if each[12:] == f"-{name}"):
            return int(delivered[:12])
        raise UsageError(f"{self._run.location}: the run has ended")

    def waiting(self) -> list[str]:
        return [name for name in self._folder.names() if name.startswith("new-")]

    @contextmanager
    def delivering(self, names: list[str], tick: int) -> Iterator[list[dict[str, Any]]]:
        orders = {}
        for name in names:
            with suppress(UsageError):  # its sender has taken it back
                orders[name] = read_json(self._folder / name)
        yield list(orders.values())
        for name, order in orders.items():
            write_json(self._folder / name.replace("new", f"{tick:012}"), order)
        for name in names:
            (self._folder / name).remove()
