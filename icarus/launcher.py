"""The launcher starts a run's graph in the chosen layout, and waits or leaves it going. No message passes it."""

import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

from icarus import run_memory
from icarus.progress import following
from icarus.run_plan import RunPlan
from icarus.runtime import cluster, shipment
from icarus.runtime.checkpoints import Checkpoints
from icarus.runtime.errors import IcarusError, Stopped
from icarus.runtime.graph import Table
from icarus.runtime.job import Checkpointing, Job, Parcel
from icarus.runtime.run_folder import EXPORT_DUE, RunFolder, Status
from icarus.runtime.signals import stopping_on_signals


def launch(
    plan: RunPlan,
    folder: RunFolder,
    lock: BinaryIO | None,
    before: Status | None,
    *,
    progress: bool,
    detach: bool,
    on_start: Callable[[Path | str], object] | None = None,
) -> None:
    """Runs from the latest checkpoint, if any. After Ctrl-C it checkpoints, and then raises KeyboardInterrupt."""
    run, folder = folder.location, folder.claimed()
    lineage = (checkpoints := Checkpoints(run)).manifest(start := checkpoints.latest()).lineage
    plan = plan.remembering(run / run_memory.START)
    job = _job(plan, replace(folder, location=run.absolute()), detach)
    status = Status("running", step=start or 0, checkpoint=start)
    if before:
        status = replace(status, generation=max([before.generation, *lineage]) + 1, recoveries=before.recoveries)
    if plan.ships_to(run):
        status = replace(status, heartbeat=time.time())
        if plan.has_originals:
            (run / shipment.FILE).write(job.shipment)
    folder.write_status(status)
    (run / EXPORT_DUE).write(b"")

    def may_leave() -> bool:
        """Its first checkpoint shows that every actor works, and reaches the store."""
        time.sleep(folder.poll_seconds / 2)
        now = folder.written_status()
        return now.checkpoint not in (None, start) and now.state == "running" and not folder.stop_requested()

    agents = plan.worlds * job.agents_per_world
    title = f"{Path(plan.settings.agent).stem}, {agents:,} agent{'s' * (agents > 1)}"
    try:
        with stopping_on_signals(folder) as is_interrupted, following(folder, title, is_interrupted, bar=progress):
            if on_start:
                on_start(run.for_users)
            _run(job, lock, may_leave if detach else bool)
            if not detach:
                job.conclude.open()()
    except KeyboardInterrupt:
        with suppress(IcarusError):
            folder.mark_ended("stopped")
        raise Stopped(run.for_users) from None
    except Exception as error:
        if isinstance(error, IcarusError):
            error.folder = run.for_users
        with suppress(IcarusError):
            folder.mark_ended("failed", str(error))
            if Checkpoints(run).latest() != start:
                job.conclude.open()()
        raise


def _job(plan: RunPlan, folder: RunFolder, detach: bool) -> Job:
    settings, agent = plan.settings, plan.binding.agent
    return Job(
        folder=folder,
        layout=settings.layout,
        phases=Parcel(plan.graph.phases),
        factories={name: Parcel(factory) for name, factory in plan.graph.factories.items()},
        tables=tuple(edge.name for phase in plan.graph.phases for edge in phase.outputs if isinstance(edge, Table)),
        worlds=plan.worlds,
        agents_per_world=plan.agents_per_world,
        cohorts=plan.cohorts,
        shared=plan.graph.shared,
        shards=plan.shards,
        seed=settings.seed,
        steps=None if plan.binding.rate else settings.steps,
        is_real_time=bool(plan.binding.rate),
        checkpointing=Checkpointing(**dict(agent.sections.checkpoint)),
        detaches=detach,
        conclude=Parcel(partial(run_memory.export, folder, plan.bindings, plan.worlds)),
        stays_at_home=agent.sections.environment.listen is not None,
        secret=secrets.token_bytes(32),
        import_path=plan.import_path,
        code_folder=agent.file.folder,
        working_folder=Path.cwd(),
        shipment=plan.shipment if plan.ships_to(folder.location) or not plan.has_originals else b"",
        has_originals=plan.has_originals,
    )


def _run(job: Job, lock: BinaryIO | None, may_leave: Callable[[], bool]) -> None:
    if job.layout == "inline":
        from icarus.runtime.inline import run_inline

        return run_inline(job)
    if cluster.is_connected():
        from icarus.runtime.ray_launch import run_on_ray

        return run_on_ray(job, may_leave=may_leave)
    from icarus.runtime.keeper import run_embedded

    return run_embedded(job, lock, may_leave)
