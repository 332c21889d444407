"""The launcher builds a run's graph, starts it in the chosen layout, and waits. No message passes through it."""

import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

import psutil

from icarus import run_memory
from icarus.actors.memory import saved
from icarus.actors.sensing.tracking import bytes_per_agent
from icarus.environments.binding import Binding, bind
from icarus.knowledge import agent_file
from icarus.knowledge.agent import resolve
from icarus.progress import following
from icarus.runtime import tables
from icarus.runtime.checkpoints import Checkpoints
from icarus.runtime.errors import IcarusError, Stopped, UsageError
from icarus.runtime.graph import Table
from icarus.runtime.job import Job, Parcel
from icarus.runtime.run_folder import EXPORT_DUE, RunFolder, Status
from icarus.runtime.scratch import scratch_folder
from icarus.runtime.user_code import importable
from icarus.settings import MAX_COHORTS, Settings
from icarus.teaching import taught
from icarus.wiring import Graph, wire

_AGENTS_WORTH_A_COHORT = {"split": 20_000, "packed": 500}
"""An agent that recognises or plans is so much work that it counts as packed."""


@dataclass(frozen=True)
class Plan:
    """A run that has passed every check that needs no folder."""

    settings: Settings
    binding: Binding
    graph: Graph
    worlds: int
    cohorts: int
    import_path: tuple[str, ...]


@contextmanager
def planned(settings: Settings, text: str) -> Iterator[Plan]:
    """The user's own Python can be imported for as long as the plan is open."""
    folder = Path(settings.code_folder) if settings.code_folder else None
    import_path = tuple(str(Path(entry).absolute()) for entry in sys.path)
    with importable(folder):
        binding = bind(resolve(agent_file.parse(text, settings.agent, folder, settings.overrides)), settings.seed)
        graph = wire(binding := taught(binding, None), settings.episodes)
        worlds, left_over = divmod(settings.agents or binding.agents_per_world, binding.agents_per_world)
        if left_over:
            raise UsageError(f"agents: should be a multiple of {binding.agents_per_world}, the agents in each world")
        _refuse_beyond_memory(binding, worlds * binding.agents_per_world)
        cohorts = min(settings.cohorts or _default_cohorts(settings, binding), worlds)
        yield Plan(settings, binding, graph, worlds, cohorts, import_path)


def _refuse_beyond_memory(binding: Binding, agents: int) -> None:
    needed, present = agents * bytes_per_agent(binding.agent), psutil.virtual_memory().total
    if needed > present:
        raise UsageError(f"agents: {agents:,} need over {needed / 1e9:,.0f} GB; this machine has {present / 1e9:,.0f}")


def _default_cohorts(settings: Settings, binding: Binding) -> int:
    if settings.layout == "inline":
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    worth = _AGENTS_WORTH_A_COHORT["packed" if binding.agent.planning or binding.agent.beliefs else settings.layout]
    return max(1, min(cores, MAX_COHORTS, (settings.agents or 1) // worth))


def launch(plan: Plan, folder: RunFolder, lock: BinaryIO, generation: int, *, progress: bool) -> None:
    """Runs from the latest checkpoint, if any. After Ctrl-C it checkpoints, and then raises KeyboardInterrupt."""
    checkpoints = Checkpoints(folder.path)
    start = checkpoints.latest()
    if (memory := folder.path.absolute() / run_memory.START).exists():
        binding = replace(plan.binding, memory=memory if start is None else None)
        if binding.agent.limb or binding.agent.sections.generators:  # a memory may be large, and others need none of it
            binding = taught(binding, saved.read(memory))
        plan = replace(plan, binding=binding, graph=wire(binding, plan.settings.episodes))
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
            _run(job, lock)
            run_memory.export(folder.path, plan.binding, plan.worlds)
            (folder.path / EXPORT_DUE).unlink()
    except KeyboardInterrupt:
        folder.mark_ended("stopped")
        raise Stopped(folder.path) from None
    except Exception as error:
        if isinstance(error, IcarusError):
            error.folder = folder.path
        with suppress(OSError, UsageError):
            folder.mark_ended("failed", str(error))
        raise


def _job(plan: Plan, folder: Path, generation: int, start: int | None) -> Job:
    settings, agent = plan.settings, plan.binding.agent
    return Job(
        folder=folder.absolute(),
        layout=settings.layout,
        phases=Parcel(plan.graph.phases),
        factories={name: Parcel(factory) for name, factory in plan.graph.factories.items()},
        worlds=plan.worlds,
        agents_per_world=plan.binding.agents_per_world,
        cohorts=plan.cohorts,
        shared=plan.graph.shared,
        shards=settings.shards,
        seed=settings.seed,
        steps=settings.steps,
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
        if "ray" in sys.modules and sys.modules["ray"].is_initialized():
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
