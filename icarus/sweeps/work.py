"""Does the runs that a sweep has yet to, here or on Ray."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from icarus.run_memory import START
from icarus.runtime import shipment
from icarus.runtime.errors import IcarusError, RunFailed, uncoloured
from icarus.runtime.run_folder import RunFolder, Status
from icarus.runtime.storage import Location
from icarus.settings import Settings
from icarus.stored_agent import copied
from icarus.sweeps.grid import Condition, Grid

RUNS = "runs"
_TRYING_SECONDS, _WORTH_RAY_SECONDS = 1.5, 12.0
"""Ray takes seconds to start, so a sweep first finds out whether it is long enough."""
_RETRIES = 3


@dataclass(frozen=True)
class Work:
    folder: RunFolder
    grid: Grid
    settings: Settings
    text: str
    workers: int | None
    import_path: tuple[str, ...]
    working_folder: Path
    shipment: bytes
    has_originals: bool = True

    @property
    def code_folder(self) -> Path | None:
        return Path(self.settings.code_folder) if self.settings.code_folder else None

    @cached_property
    def conditions(self) -> list[Condition]:
        return self.grid.conditions()

    @property
    def count(self) -> int:
        return len(self.conditions) * self.grid.repeats

    def left(self) -> list[int]:
        done = set((self.folder.location / RUNS).names())
        return [number for number in range(self.count) if file_of(number) not in done]

    def do_here(self, *, may_give_up: bool) -> None:
        from icarus.sweeps.trial import run_once

        left = self.left()
        tally, began = _Tally(self, len(left)), 0.0

        def goes_on() -> bool:
            nonlocal began
            began = began or time.monotonic()  # not before the kernels are loaded
            spent, done = time.monotonic() - began, tally.done - (self.count - len(left))
            is_long = spent > _TRYING_SECONDS and spent * (len(left) - done) > _WORTH_RAY_SECONDS * done
            return not (may_give_up and is_long and len(left) - done > 1) and tally.goes_on()

        memory = self.folder.location / START if self._memories() else None
        for number in left:
            if (
                content := self.attempt(number, lambda settings: run_once(settings, self.text, memory, goes_on))
            ) is None:
                return
            tally.keep(number, content)

    def run_on_ray(self, scratch: Path | None) -> None:
        import ray

        from icarus.runtime import nodes

        left, going, lost = self.left()[::-1], dict[Any, tuple[Any, int]](), dict[int, int]()
        tally, home, memories = _Tally(self, len(left)), nodes.own().id, ray.put(self._memories())
        remote: Any = ray.remote(num_cpus=0, scheduling_strategy="SPREAD")(_Worker)
        count = min(self.workers or int(sum(nodes.resources("CPU").values())), len(left))
        idle = [remote.remote(self, memories, home, scratch) for _ in range(count)]
        try:
            while (left or going) and tally.goes_on():
                while left and idle:
                    worker, number = idle.pop(), left.pop()
                    going[worker.run.remote(number)] = worker, number
                for answer in ray.wait(list(going), timeout=0.1)[0]:
                    worker, number = going.pop(answer)
                    idle.append(worker)
                    try:
                        tally.keep(number, ray.get(answer))
                    except ray.exceptions.RayTaskError as error:
                        raise (
                            error.cause if isinstance(error.cause, IcarusError) else RunFailed(uncoloured(error))
                        ) from None
                    except ray.exceptions.RayError as error:
                        lost[number] = lost.get(number, 0) + 1
                        if lost[number] > _RETRIES:
                            raise RunFailed(
                                f"{self._title(number)}: its worker keeps dying: {uncoloured(error)}"
                            ) from None
                        left.append(number)
                        idle[-1] = remote.remote(self, memories, home, scratch)
        finally:
            for worker in [*idle, *(worker for worker, _ in going.values())]:
                ray.kill(worker)

    def attempt(self, number: int, run: Callable[[Settings], bytes | None]) -> bytes | None:
        condition, repeat = divmod(number, self.grid.repeats)
        try:
            return run(self.grid.settings_of(self.settings, self.conditions[condition], repeat))
        except IcarusError as error:
            raise type(error)(f"{self._title(number)}: {error}") from None

    def _title(self, number: int) -> str:
        return f"repeat {number % self.grid.repeats} of the agent with {self.conditions[number // self.grid.repeats]}"

    def _memories(self) -> dict[str, bytes]:
        run = self.folder.location
        return {name: (run / name).read_bytes() for name in run.names() if name.startswith(START)}


class _Tally:
    """Keeps the results and the status."""

    def __init__(self, work: Work, left: int) -> None:
        self._folder, self._count, self.done = work.folder, work.count, work.count - left
        self._next_look, self._is_stopped = 0.0, False

    def keep(self, number: int, content: bytes) -> None:
        (self._folder.location / RUNS / file_of(number)).write(content, durable=False)
        self.done += 1

    def goes_on(self) -> bool:
        if time.monotonic() > self._next_look:
            self._next_look = time.monotonic() + self._folder.poll_seconds
            self._folder.write_status(Status("running", self.done, progress=self.done / self._count), durable=False)
            self._is_stopped = self._folder.stop_requested()
        return not self._is_stopped


class _Worker:
    def __init__(self, work: Work, memories: dict[str, bytes], home: str, scratch: Path | None) -> None:
        from icarus.runtime import nodes

        self._leaving, is_at_home = ExitStack(), nodes.own().id == home
        root = self._leaving.enter_context(shipment.settled(work, scratch, is_at_home=is_at_home))
        self._work = replace(work, settings=copied(work.settings, root)) if root else work
        self._memory: Location | None = None
        if memories:
            folder = Location.of(self._leaving.enter_context(shipment.private_folder(scratch)))
            for name, content in memories.items():
                (folder / name).write(content, durable=False)
            self._memory = folder / START

    def run(self, number: int) -> bytes | None:
        from icarus.sweeps.trial import run_once

        return self._work.attempt(
            number, lambda settings: run_once(settings, self._work.text, self._memory, lambda: True)
        )


def file_of(number: int) -> str:
    return f"{number:06}.parquet"
