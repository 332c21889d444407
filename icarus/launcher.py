"""The launcher starts a run's graph in the chosen layout, and waits. No message passes through it."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from icarus import run_memory
from icarus.actors.memory import saved
from icarus.environments.binding import Binding
from icarus.progress import following
from icarus.run_plan import RunPlan
from icarus.runtime import cluster, tables
from icarus.runtime.checkpoints import Checkpoints
from icarus.runtime.errors import IcarusError, Stopped, UsageError
from icarus.runtime.graph import Table
from icarus.runtime.job import Job, Parcel
from icarus.runtime.roles import of_role
from icarus.runtime.run_folder import EXPORT_DUE, RunFolder, Status
from icarus.runtime.scratch import scratch_folder
from icarus.teaching import taught


def launch(
    plan: RunPlan,
    folder: RunFolder,
    lock: BinaryIO,
    generation: int,
    *,
    progress: bool,
    on_start: Callable[[Path], object] | None = None,
) -> None:
    """Runs from the latest checkpoint, if any. After Ctrl-C it checkpoints, and then raises KeyboardInterrupt."""
    checkpoints = Checkpoints(folder.path)
    start = checkpoints.latest()
    plan = replace(
        plan, bindings={role: _remembering(each, role, folder, start) for role, each in plan.bindings.items()}
    )
    job = _job(plan, folder.path, generation, start)
    folder.write_status(Status("running", step=start or 0, checkpoint=start, generation=generation))
    (folder.path / EXPORT_DUE).touch()
    checkpoints.discard_drafts()
    for table in (edge for phase in plan.graph.phases for edge in phase.outputs if isinstance(edge, Table)):
        tables.discard_after(folder.path / table.name, start)
    agents = plan.worlds * job.agents_per_world
    title = f"{Path(plan.settings.agent).stem}, {agents:,} agent{'s' * (agents > 1)}"
    try:
        with following(folder, title, bar=progress), _stopping_on_signals(folder):
            if on_start:
                on_start(folder.path)
            _run(job, lock)
            _export(plan, folder)
    except KeyboardInterrupt:
        folder.mark_ended("stopped")
        raise Stopped(folder.path) from None
    except Exception as error:
        if isinstance(error, IcarusError):
            error.folder = folder.path
        with suppress(OSError, UsageError):
            folder.mark_ended("failed", str(error))
            if checkpoints.latest() != start:
                _export(plan, folder)
        raise


def _remembering(binding: Binding, role: str, folder: RunFolder, start: int | None) -> Binding:
    if not (memory := folder.path.absolute() / of_role(run_memory.START, role)).exists():
        return binding
    binding = replace(binding, memory=memory if start is None else None)
    if binding.agent.limb or binding.agent.sections.generators:  # a memory may be large, and others need none of it
        return taught(binding, saved.read(memory))
    return binding


def _export(plan: RunPlan, folder: RunFolder) -> None:
    for role, binding in plan.bindings.items():
        run_memory.export(folder.path, role, binding, plan.worlds)
    (folder.path / EXPORT_DUE).unlink()


def _job(plan: RunPlan, folder: Path, generation: int, start: int | None) -> Job:
    settings, agent = plan.settings, plan.binding.agent
    return Job(
        folder=folder.absolute(),
        layout=settings.layout,
        phases=Parcel(plan.graph.phases),
        factories={name: Parcel(factory) for name, factory in plan.graph.factories.items()},
        worlds=plan.worlds,
        agents_per_world=plan.agents_per_world,
        cohorts=plan.cohorts,
        shared=plan.graph.shared,
        shards=settings.shards,
        seed=settings.seed,
        steps=None if plan.binding.rate else settings.steps,
        is_real_time=bool(plan.binding.rate),
        generation=generation,
        start=start,
        checkpoint_seconds=agent.sections.checkpoint.seconds,
        checkpoint_steps=agent.sections.checkpoint.steps,
        import_path=plan.import_path,
        code_folder=agent.file.folder,
        working_folder=Path.cwd(),
    )


def _run(job: Job, lock: BinaryIO) -> None:
    if job.layout == "inline":
        from icarus.runtime.inline import run_inline

        return run_inline(job)
    with scratch_folder() as scratch:
        if cluster.is_connected():
            from icarus.runtime.ray_actors import run_on_ray

            return run_on_ray(job, scratch)
        from icarus.runtime.keeper import run_embedded

        return run_embedded(job, scratch, lock)


@contextmanager
def _stopping_on_signals(folder: RunFolder) -> Iterator[None]:
    """The first Ctrl-C or SIGTERM asks for a checkpoint and a stop. A second does not wait."""
    asked_at: float | None = None

    def stop(*_: object) -> None:
        nonlocal asked_at
        if asked_at is None:
            asked_at = time.monotonic()
            folder.request_stop()
        elif time.monotonic() - asked_at > 0.5:  # wrappers such as `timeout` deliver one signal twice
            raise KeyboardInterrupt

    in_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if in_main_thread else ()
    previous = {number: signal.signal(number, stop) for number in numbers}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
    if asked_at is not None:
        raise KeyboardInterrupt
