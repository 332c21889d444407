"""Does the runs that a sweep has yet to, here or on Ray."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from icarus.run_memory import START
from icarus.run_plan import RunPlan
from icarus.runtime import shipment
from icarus.runtime.errors import IcarusError, RunFailed, uncoloured
from icarus.runtime.garbage import collecting_after
from icarus.runtime.job import Parcel
from icarus.runtime.run_folder import RunFolder, Status
from icarus.runtime.storage import Location
from icarus.sweeps.grid import RUNS, Grid, file_of
from icarus.sweeps.trial import run_once

_TRYING_SECONDS, _WORTH_RAY_SECONDS = 1.5, 12.0
"""Ray takes seconds to start, so a sweep first finds out whether it is long enough."""
_RETRIES = 3


@dataclass(frozen=True)
class Work:
    folder: RunFolder
    grid: Grid
    plans: list[Parcel[RunPlan]]
    """One for each condition. They are sent, and not made again, since only the launcher may know what they name."""
    workers: int | None
    import_path: tuple[str, ...]
    working_folder: Path
    code_folder: Path | None
    shipment: bytes
    has_originals: bool = True

    @property
    def count(self) -> int:
        return len(self.plans) * self.grid.repeats

    def left(self) -> list[int]:
        done = set((self.folder.location / RUNS).names())
        return [number for number in range(self.count) if file_of(number) not in done]

    def run(self, number: int, memory: Location, goes_on: Callable[[], bool]) -> bytes | IcarusError | None:
        plan = self.plans[number // self.grid.repeats].open()
        seed = self.grid.seed_of(plan.settings, number % self.grid.repeats)
        try:
            with collecting_after():
                return run_once(replace(plan, settings=plan.settings.changed(seed=seed)).remembering(memory), goes_on)
        except IcarusError as error:
            return error

    def do_here(self, *, may_give_up: bool) -> bool:
        """False if it has given up, since the rest would be quicker on Ray."""
        tally, began, tried = _Tally(self), 0.0, 0

        def is_worth_ray() -> bool:
            nonlocal began
            began = began or time.monotonic()  # not before the kernels are loaded
            spent, left = time.monotonic() - began, len(tally.left)
            return may_give_up and spent > _TRYING_SECONDS and spent * left > _WORTH_RAY_SECONDS * tried

        while tally.left and tally.goes_on():
            number = tally.left.pop()
            outcome = self.run(number, self.folder.location / START, lambda: not is_worth_ray() and tally.goes_on())
            if outcome is None and tally.goes_on():
                return False
            tally.keep(number, outcome)
            tried += 1
        tally.conclude()
        return True

    def run_on_ray(self, scratch: Path | None) -> None:
        import ray

        from icarus.runtime import nodes

        tally, going, lost = _Tally(self), dict[Any, tuple[Any, int]](), dict[int, int]()
        arguments = ray.put(self), ray.put(memories_in(self.folder.location)), nodes.own().id, scratch
        remote: Any = ray.remote(num_cpus=0, scheduling_strategy="SPREAD")(_Worker)
        count = min(self.workers or int(sum(nodes.resources("CPU").values())), len(tally.left))
        idle = [remote.remote(*arguments) for _ in range(count)]
        try:
            while (tally.left or going) and tally.goes_on():
                while tally.left and idle:
                    worker, number = idle.pop(), tally.left.pop()
                    going[worker.run.remote(number)] = worker, number
                for answer in ray.wait(list(going), timeout=0.1)[0]:
                    worker, number = going.pop(answer)
                    try:
                        tally.keep(number, ray.get(answer))
                    except ray.exceptions.RayError as error:
                        ray.kill(worker)
                        worker, lost[number] = remote.remote(*arguments), lost.get(number, 0) + 1
                        if lost[number] > _RETRIES:
                            tally.keep(number, RunFailed(f"its worker keeps failing: {uncoloured(error)}"))
                        else:
                            tally.left.append(number)
                    idle.append(worker)
        finally:
            for worker in [*idle, *(worker for worker, _ in going.values())]:
                ray.kill(worker)
        tally.conclude()


class _Tally:
    """Keeps the results and the status. A condition that fails does not hold up the others."""

    def __init__(self, work: Work) -> None:
        self._work, self._folder, self.left = work, work.folder, work.left()[::-1]
        self._done, self._next_look, self._is_stopped = work.count - len(self.left), 0.0, False
        self._failures: dict[int, IcarusError] = {}

    def keep(self, number: int, outcome: bytes | IcarusError | None) -> None:
        if isinstance(outcome, bytes):
            (self._folder.location / RUNS / file_of(number)).write(outcome, durable=False)
            self._done += 1
        elif outcome:
            self._failures[number], repeats = outcome, self._work.grid.repeats
            self.left[:] = [each for each in self.left if each // repeats != number // repeats]

    def goes_on(self) -> bool:
        if time.monotonic() > self._next_look:
            self._next_look = time.monotonic() + self._folder.poll_seconds
            status = Status("running", self._done, progress=self._done / self._work.count)
            self._folder.write_status(status, durable=False)
            self._is_stopped = self._folder.stop_requested()
        return not self._is_stopped

    def conclude(self) -> None:
        if self._failures:
            grid, error = self._work.grid, self._failures[first := min(self._failures)]
            count, condition = (
                len({each // grid.repeats for each in self._failures}),
                grid.conditions()[first // grid.repeats],
            )
            which = f"repeat {first % grid.repeats}" + f" with {condition}" * bool(condition.labels)
            raise type(error)(
                f"{count:,} of {len(self._work.plans):,} combinations failed; the first, in {which}: {error}"
            )


class _Worker:
    def __init__(self, work: Work, memories: dict[str, bytes], home: str, scratch: Path | None) -> None:
        from icarus.runtime import nodes

        self._work, self._leaving = work, ExitStack()
        self._leaving.enter_context(shipment.settled(work, scratch, is_at_home=nodes.own().id == home))
        self._memory = Location.of(self._leaving.enter_context(shipment.private_folder(scratch))) / START
        for name, content in memories.items():
            (self._memory.parent / name).write(content, durable=False)

    def run(self, number: int) -> bytes | IcarusError | None:
        return self._work.run(number, self._memory, lambda: True)


def memories_in(folder: Location) -> dict[str, bytes]:
    """Those that every run starts from."""
    return {name: (folder / name).read_bytes() for name in folder.names() if name.startswith(START)}
