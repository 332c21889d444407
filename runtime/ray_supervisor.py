"""The supervisor as a Ray actor, which outlives the launcher and which Ray starts again if it dies."""

import threading
import time
from concurrent.futures import Future
from pathlib import Path
from typing import Any, NamedTuple

import ray

from icarus.runtime import nodes
from icarus.runtime.crew import Post
from icarus.runtime.errors import RunFailed, UsageError, explained
from icarus.runtime.job import Job
from icarus.runtime.ray_crew import RayCrew
from icarus.runtime.ray_metrics import Gauges
from icarus.runtime.shipment import settled
from icarus.runtime.supervisor import supervise

_TETHER_SECONDS = 1.0


class Charge(NamedTuple):
    job: Job
    home: str
    """The launcher's node."""
    scratch: Path | None
    """Where temporary files go, if the Ray is embedded."""


def supervisor_class(charge: Charge) -> type:
    """Ray keeps a class for as long as its actor may restart. An argument would be lost with the launcher."""
    return type("Supervisor", (_SupervisorActor,), {"charge": charge})


class _SupervisorActor:
    charge: Charge

    def __init__(self, tether: Any) -> None:
        self._tether, self._next_tug, self._is_let_go = tether, 0.0, False
        self._ended, self._relayed = Future[None](), [0, 0]
        context = ray.get_runtime_context()
        arguments = context.current_actor, context.was_current_actor_reconstructed
        threading.Thread(target=self._live, args=arguments, name="icarus-supervisor", daemon=True).start()

    def outcome(self) -> None:
        self._ended.result()

    def relay(self, method: str, *arguments: Any) -> Any:
        """Works on the run folder for a host whose node does not have it."""
        try:
            result = getattr(self.charge.job.folder.location.store, method)(*arguments)
        except OSError as error:
            return error
        self._relayed[0] += 1
        self._relayed[1] += sum(len(each) for each in (result, *arguments) if isinstance(each, bytes))
        return result

    def _live(self, handle: Any, is_restart: bool) -> None:
        try:
            self._supervise(handle, is_restart)
            self._ended.set_result(None)
        except BaseException as error:
            self._ended.set_exception(explained(error, "the supervisor"))
        while not self._is_launcher_gone():
            time.sleep(0.1)
        ray.kill(handle)

    def _supervise(self, handle: Any, is_restart: bool) -> None:
        (job, home, scratch), node = self.charge, nodes.own()
        crew = RayCrew(job, home, scratch, handle, self._relayed)
        try:
            if not job.folder.holds_claim():
                raise UsageError(
                    f"{job.folder.location}: the node {node.ip} does not have it, or the run has been resumed "
                    "elsewhere; start the run on a node of the cluster, or give a shared folder or a URL"
                )
            if (status := job.folder.written_status()).state == "failed":
                raise RunFailed(status.message)
            if status.state == "running":
                with settled(job, scratch, is_at_home=node.id == home):
                    supervise(job, crew, Post(node, is_restart, self._is_launcher_gone, Gauges(job).show))
        finally:
            crew.dismiss()

    def _is_launcher_gone(self) -> bool:
        if not self._is_let_go and time.monotonic() >= self._next_tug:
            self._next_tug = time.monotonic() + _TETHER_SECONDS
            self._is_let_go = ray.util.placement_group_table(self._tether).get("state", "REMOVED") == "REMOVED"
        return self._is_let_go
