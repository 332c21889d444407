"""Orders for a running run's modules. They pass through the run folder, so any process can give them."""

import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from icarus.runtime.errors import UsageError
from icarus.runtime.files import read_json, write_json
from icarus.runtime.run_folder import RunFolder


class Orders:
    """One that has been delivered stays, under the tick before which that was."""

    def __init__(self, run: Path) -> None:
        self._run, self._folder = RunFolder(run), run / "orders"

    def give(self, order: dict[str, Any]) -> int:
        """Returns that tick, once a checkpoint holds the order."""
        self._folder.mkdir(exist_ok=True)
        name = f"{time.time_ns()}-{uuid.uuid4().hex[:8]}.json"
        write_json(path := self._folder / f"new-{name}", order)
        try:
            while path.exists() and self._run.status().state == "running":
                time.sleep(0.02)
        finally:
            path.unlink(missing_ok=True)
        for delivered in self._folder.glob(f"[0-9]*-{name}"):
            return int(delivered.name[:12])
        raise UsageError(f"{self._run.path}: the run has ended")

    def waiting(self) -> list[Path]:
        return sorted(self._folder.glob("new-*.json"))

    @contextmanager
    def delivering(self, paths: list[Path], tick: int) -> Iterator[list[dict[str, Any]]]:
        orders = {}
        for path in paths:
            with suppress(UsageError):  # its sender has taken it back
                orders[path] = read_json(path)
        yield list(orders.values())
        for path, order in orders.items():
            write_json(self._folder / path.name.replace("new", f"{tick:012}"), order)
        for path in paths:
            path.unlink(missing_ok=True)
