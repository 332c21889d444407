"""The launcher's side of a run on a Ray that is already up: it starts the supervisor, and waits or leaves."""

import itertools
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from icarus.runtime import cluster, nodes
from icarus.runtime.errors import IcarusError, RunFailed, uncoloured
from icarus.runtime.job import Job
from icarus.runtime.ray_crew import end_hosts, options_for
from icarus.runtime.ray_supervisor import Charge, supervisor_class
from icarus.runtime.run_folder import RunFolder

_WAITS_A_PROBE, _HEAD_PROBES = 30, 4


def run_on_ray(job: Job, scratch: Path | None = None, may_leave: Callable[[], bool] = bool) -> None:
    """Returns when the run has ended, or when it `may_leave` it going. Any exception here aborts the run."""
    home = nodes.own().id
    options = options_for(job, _node_for_supervisor(job.folder, home)) | {"name": "supervisor", "max_concurrency": 8}
    # Ray removes a placement group when its owner dies, but not while that is only suspended.
    tether = ray.util.placement_group([{"memory": 1}])
    supervisor, leaves = None, False
    try:
        actor_class: Any = ray.remote(max_restarts=-1, max_task_retries=-1)(
            supervisor_class(Charge(job, home, scratch))
        )
        supervisor = actor_class.options(**options).remote(tether)
        outcome = supervisor.outcome.remote()
        # Short waits let this thread run its signal handlers.
        for wait in itertools.count(1):
            if ray.wait([outcome], timeout=0.1)[0]:
                break
            if leaves := may_leave():
                return
            if wait % _WAITS_A_PROBE == 0 and _is_head_lost():
                raise RunFailed("the cluster's head does not answer")
        ray.get(outcome)
    except RayTaskError as error:
        if isinstance(error.cause, IcarusError):
            raise error.cause from None
        raise RunFailed(f"the supervisor failed:\n{uncoloured(error)}") from None
    except RayError as error:
        raise RunFailed(f"the supervisor is lost, and Ray cannot start it again: {uncoloured(error)}") from None
    finally:
        if cluster.head_answers():  # these would wait for it
            if supervisor and not leaves:
                ray.kill(supervisor)
                end_hosts(job)
            ray.util.remove_placement_group(tether)


def _is_head_lost() -> bool:
    for _ in range(_HEAD_PROBES):
        if cluster.head_answers():
            return False
        time.sleep(2)
    return True


def _node_for_supervisor(folder: RunFolder, home: str) -> str:
    """The head, without which no run goes on anyway; but if only the launcher's node has the folder, that one."""
    head = nodes.head() or home
    if head == home or folder.location.is_url:
        return head
    with suppress(RayError):
        sees: Any = ray.remote(lambda: folder.is_on_this_node())
        if ray.get(sees.options(num_cpus=0, scheduling_strategy=nodes.only_on(head)).remote(), timeout=30):
            return head
    return home
