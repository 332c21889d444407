"""Orders for a running run's modules. They pass through the run folder, so any process can give them."""

import time
import uuid
from contextlib import suppress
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

    def waiting(self) -> dict[str, dict[str, Any]]:
        orders = {}
        for name in (name for name in self._folder.names() if name.startswith("new-")):
            with suppress(UsageError):  # its sender has taken it back
                orders[name.removeprefix("new-")] = read_json(self._folder / name)
        return orders

    def delivered(self) -> list[tuple[int, dict[str, Any]]]:
        """Each with its tick, in order."""
        names = sorted(name for name in self._folder.names() if name[:12].isdecimal())
        return [(int(name[:12]), read_json(self._folder / name)) for name in names]

    def settle(self, tick: int | None, delivered: list[str]) -> None:
        """Makes the folder agree with the latest checkpoint, which has had these. Later ones are to be had again."""
        for name in (name for name in self._folder.names() if not name.startswith(".")):
            when, _, order = name.partition("-")
            if when == "new" and order in delivered:
                self._rename(name, f"{tick:012}-{order}")
            elif when.isdecimal() and int(when) > (-1 if tick is None else tick):
                self._rename(name, f"new-{order}")

    def _rename(self, name: str, to: str) -> None:
        with suppress(FileNotFoundError):
            (self._folder / to).write((self._folder / name).read_bytes())
        (self._folder / name).remove()
