"""What the command line does, for Python."""

import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from icarus import agents as agent_files
from icarus.requests import request
from icarus.result import Result, result_of
from icarus.runtime import cluster
from icarus.runtime.arguments import checked
from icarus.runtime.checkpoints import Checkpoints
from icarus.runtime.errors import UsageError, did_you_mean
from icarus.runtime.layouts import Layout
from icarus.runtime.paths import user_path
from icarus.runtime.roles import of_role
from icarus.runtime.run_folder import EXPORT_DUE, RunFolder, Status
from icarus.runtime.storage import Location, Place
from icarus.settings import AGENT, Settings

if TYPE_CHECKING:
    from icarus.knowledge.agent import Agent


@checked
def run(
    agent: Place,
    *,
    agents: int | None = None,
    steps: int | None = None,
    episodes: int | None = None,
    seed: int = 0,
    layout: Layout = "split",
    cohorts: int | None = None,
    shards: int | None = None,
    memory: Place | None = None,
    out: Place | None = None,
    overrides: Mapping[str, Any] | None = None,
    address: str | None = None,
    detach: bool = False,
    trace: Iterable[int] = (),
    render: Place | None = None,
    progress: bool = False,
    on_start: Callable[[Path | str], object] | None = None,
) -> Result:
    """Runs copies of an agent, given as a file or a built-in name: by default one world's worth, for 1,000 steps.

    Each stops at the first of `steps` and `episodes`. `overrides` maps dotted keys of the agent file to values.
    `memory` is a saved one to start from, which is left as it is; what the run learns goes to `memory` in its folder.
    `address` is that of a running Ray to use. `on_start` is called with the run folder before the first step.
    With `detach` it returns at the first checkpoint, and the run goes on.
    `trace` has the agents whose every step is to be recorded, and `render` a file for an animation of agent 0.
    Ctrl-C writes a checkpoint and then raises KeyboardInterrupt.
    """
    from icarus import run_memory
    from icarus.actors.memory import saved
    from icarus.launcher import launch
    from icarus.run_plan import planned_from

    spread = {"layout": layout, "cohorts": cohorts, "shards": shards, "trace": list(trace)}
    settings, text = request(agent, overrides, agents=agents, steps=steps, episodes=episodes, seed=seed, **spread)
    _check_detaching(settings, detach)
    start = None if memory is None else Location.of(memory)
    with cluster.connected(address), planned_from(start, settings, text) as (plan, starts):
        if render is not None:
            from icarus.explaining.animation import check_request

            check_request(user_path(render), plan.can_be_replayed)
            if detach:
                raise UsageError("render: cannot go with detach; use `icarus render` when the run has ended")
        counts = {role: plan.worlds * binding.agents_per_world for role, binding in plan.bindings.items()}
        if plan.ships_to(None if out is None else Location.of(out)):
            _ = plan.shipment  # too large a one is refused before there is a folder
        folder = RunFolder.create(out, Path(settings.agent).stem)
        with folder.locked() as lock:
            (folder.location / AGENT).write(text.encode())
            for role in list(starts):
                (file := folder.location / of_role(run_memory.START, role)).write(saved.encode(starts.pop(role), file))
            found = {"links": plan.graph.links, "can_be_replayed": plan.can_be_replayed}
            texts = {role: binding.agent.file.text for role, binding in plan.bindings.items() if role}
            plan.settings.changed(agents_by_role=counts, role_files=texts, **found).write(folder.location)
            launch(plan, folder, lock, None, progress=progress, detach=detach, on_start=on_start)
    if render is not None:
        from icarus.explaining.animation import render as animate

        animate(folder.location.for_users, render, role=next(iter(counts)))
    return result_of(folder)


@checked
def resume(
    run: Place,
    *,
    steps: int | None = None,
    layout: Layout | None = None,
    cohorts: int | None = None,
    shards: int | None = None,
    address: str | None = None,
    detach: bool = False,
    progress: bool = False,
) -> Result:
    """Goes on from a run's latest sound checkpoint. `steps` is the new total. It imports the agent's Python."""
    from icarus.launcher import launch
    from icarus.run_plan import planned
    from icarus.stored_agent import stored

    folder = RunFolder.open(run)
    folder.refuse_a_sweep()
    location, checkpoints = folder.location, Checkpoints(folder.location)
    with folder.locked() as lock:
        if folder.is_beating():
            raise folder.still_going()
        settings = Settings.read(location).changed(steps=steps, layout=layout, cohorts=cohorts, shards=shards)
        _check_detaching(settings, detach)
        before = folder.last_status()
        for note in checkpoints.pass_over_damaged(before.checkpoint):
            print(f"warning: {note}", file=sys.stderr)
        start = checkpoints.latest()
        if start is not None:
            # In real time, the world takes more steps than there are ticks.
            taken = max(start, *(int(own["steps"].max()) for own in checkpoints.totals(start).values()))
            if settings.steps is not None and settings.steps < taken:
                raise UsageError(f"steps: is the new total, and {location} has taken {taken:,} already")
        unexported = (location / EXPORT_DUE).exists()
        if before.state != "finished" or before.checkpoint != start or steps not in (None, start) or unexported:
            with cluster.connected(address), stored(location, settings) as asked, planned(*asked) as plan:
                settings.write(location)
                plan = replace(plan, has_originals=plan.settings == settings)
                launch(plan, folder, lock, before, progress=progress, detach=detach)
    return result_of(folder)


@checked
def stop(run: Place) -> Result:
    """Ends a run that is going, from any process, and waits for its last checkpoint."""
    (folder := RunFolder.open(run)).stop_and_wait()
    return result_of(folder)


@checked
def send(
    run: Place, goal: str, *, agents: Iterable[int] | int | None = None, priority: float = 1.0, role: str | None = None
) -> int:
    """Posts a goal to these agents of a run that is going, or to all. Returns the step at which they get it.

    It imports the Python that the agent names.
    """
    from icarus.sending import send_goal

    return send_goal(RunFolder.open(run), goal, agents, priority, role or "")


@checked
def status(run: Place) -> Status:
    """How a run is doing. Any process may ask, at any time."""
    return RunFolder.open(run).status()


@checked
def load(run: Place) -> Result:
    """The results of a run as of its latest checkpoint. It runs no code from the folder."""
    return result_of(RunFolder.open(run))


@checked
def check(agent: Place, *, overrides: Mapping[str, Any] | None = None, address: str | None = None) -> dict[str, Any]:
    """Raises UsageError at the first mistake in an agent file, or broken rule of its environment, which it steps.

    Returns what `icarus check --json` prints.
    """
    from icarus.checking import check_plan
    from icarus.run_plan import planned

    asked = request(agent, overrides, layout="split")
    with cluster.connected(address), planned(*asked) as plan:
        check_plan(plan)
        found = {role: _outline(binding.agent) for role, binding in plan.bindings.items()}
    return found.get("") or {"roles": found}


@checked
def new(name: Place, *, template: str | None = None) -> Path:
    """Copies a built-in agent to NAME.toml: `template`, or the one of that name, or else `cartpole`."""
    path = user_path(name if Path(name).suffix == ".toml" else f"{name}.toml")
    if not Path(name).stem:
        raise UsageError("the new agent needs a name")
    template = template or (path.stem if path.stem in agent_files.BUILT_IN else "cartpole")
    if template not in agent_files.BUILT_IN:
        raise UsageError(f"there is no built-in agent {template!r}{did_you_mean(template, agent_files.BUILT_IN)}")
    try:
        with path.open("xb") as file:
            file.write(agent_files.BUILT_IN[template].read_bytes())
    except FileExistsError:
        raise UsageError(f"{path}: exists already, and is never overwritten") from None
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
    return path


def _outline(agent: Agent) -> dict[str, Any]:
    states, policy = [state.name for state in agent.states], agent.sections.sensing.policy
    return {"file": agent.file.label, "states": states, "sensors": agent.sensors, "policy": policy}


def _check_detaching(settings: Settings, detach: bool) -> None:
    if detach and settings.layout == "inline":
        raise UsageError("detach: an `inline` run is in the calling process; take the layout `split` or `packed`")
