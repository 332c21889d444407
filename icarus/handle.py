"""A run that goes on in the background, for programs that use asyncio."""

import asyncio
import atexit
import threading
from collections.abc import Generator, Iterable
from concurrent.futures import Future
from pathlib import Path
from typing import Any, Self

from icarus import api
from icarus.result import Result
from icarus.runtime.errors import UsageError
from icarus.runtime.run_folder import RunFolder, Status
from icarus.runtime.storage import Place


class Run:
    """Awaiting it gives the result. Leaving `async with` stops it, and so does the end of the program."""

    def __init__(self, folder: Path | str, ended: Future[Result]) -> None:
        self.folder, self._ended = folder, ended

    async def status(self) -> Status:
        return await asyncio.to_thread(api.status, self.folder)

    async def send(
        self, goal: str, *, agents: Iterable[int] | int | None = None, priority: float = 1.0, role: str | None = None
    ) -> int:
        """Posts a goal to these agents, or to all. Returns the step at which they get it."""
        return await asyncio.to_thread(api.send, self.folder, goal, agents=agents, priority=priority, role=role)

    async def stop(self) -> Result:
        """At a checkpoint, from which it can be resumed."""
        _stop(self.folder, self._ended)
        return await self.result()

    async def result(self) -> Result:
        """Waits for the end. Cancelling the wait does not stop the run."""
        return await asyncio.shield(asyncio.wrap_future(self._ended))

    def __await__(self) -> Generator[Any, None, Result]:
        return self.result().__await__()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()


async def start(agent: Place, **options: Any) -> Run:
    """Takes the options of `icarus.run`, and returns once the agent has been checked and its run has a folder."""
    if options.get("detach"):
        raise UsageError("detach: a run with a handle ends with its program; use icarus.run, and then icarus.stop")
    begun, ended, on_start = Future[Path | str](), Future[Result](), options.pop("on_start", None)

    def begin(folder: Path | str) -> None:
        if on_start:
            on_start(folder)
        begun.set_result(folder.absolute() if isinstance(folder, Path) else folder)

    def work() -> None:
        try:
            ended.set_result(api.run(agent, on_start=begin, **options))
        except BaseException as error:
            (ended if begun.done() else begun).set_exception(error)
        finally:
            atexit.unregister(leave)

    def stop(folder: Future[Path | str]) -> None:
        if not folder.exception():
            _stop(folder.result(), ended)

    def leave() -> None:
        begun.add_done_callback(stop)
        thread.join()

    atexit.register(leave)
    (thread := threading.Thread(target=work, name="icarus-run", daemon=True)).start()
    try:
        return Run(await asyncio.shield(asyncio.wrap_future(begun)), ended)
    except asyncio.CancelledError:
        begun.add_done_callback(stop)  # nobody would have a handle on it
        raise


def _stop(folder: Path | str, ended: Future[Result]) -> None:
    if not ended.done():
        RunFolder.open(folder).request_stop()
