"""Tells the user how a run is going, on standard error. It only reads the run's status, so the run never waits."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from icarus.runtime.errors import IcarusError
from icarus.runtime.run_folder import RunFolder


@contextmanager
def following(
    folder: RunFolder, title: str, is_interrupted: Callable[[], bool], *, bar: bool, unit: str = "step"
) -> Iterator[None]:
    """Without the bar, it speaks only when the run is stuck, is recovering or has been interrupted."""
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    display = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=24),
        TaskProgressColumn(),
        TextColumn("{task.fields[step]}"),
        TimeElapsedColumn(),
        console=console,
        auto_refresh=False,
        redirect_stdout=False,
        disable=not bar,
    )
    task = display.add_task(title, total=None, step="starting")
    over = threading.Event()

    def follow() -> None:
        said = None
        while True:
            last = over.wait(folder.poll_seconds)
            with suppress(IcarusError):
                status = folder.written_status()
                if status.step or status.progress:
                    display.update(task, total=1, completed=status.progress, step=f"{unit} {status.step:,}")
                notice = status.message
                if is_interrupted():
                    notice = notice or "stopping at a checkpoint"
                    notice += "; press Ctrl-C again to quit without one"
                if notice and notice != said and status.state == "running":
                    console.print(notice)
                said = notice
            if last:
                return
            display.refresh()

    follower = threading.Thread(target=follow, name="icarus-progress", daemon=True)
    follower.start()
    if bar:
        display.start()
    try:
        yield
    finally:
        over.set()
        follower.join()
        if bar:
            display.stop()
