"""What the command line does, for Python."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from icarus import agents as agent_files
from icarus.knowledge.agent_file import read_text
from icarus.knowledge.planning_options import with_absolute_paths
from icarus.result import Result
from icarus.runtime import cluster
from icarus.runtime.checkpoints import Checkpoints
from icarus.runtime.errors import UsageError, did_you_mean
from icarus.runtime.layouts import Layout
from icarus.runtime.roles import of_role
from icarus.runtime.run_folder import EXPORT_DUE, RunFolder, Status
from icarus.settings import DEFAULT_STEPS, Settings, digest, write_agent

if TYPE_CHECKING:
    from icarus.knowledge.agent import Agent

Place = str | PathLike[str]


def run(
    agent: Place,
    *,
    agents: int | None = None,
    steps: int | None = None,
    episodes: int | None = None,
    seed: int = 0,
    layout: Layout = "split",
    cohorts: int | None = None,
    shards: int = 1,
    memory: Place | None = None,
    out: Place | None = None,
    overrides: Mapping[str, Any] | None = None,
    address: str | None = None,
    progress: bool = False,
    on_start: Callable[[Path], object] | None = None,
) -> Result:
    """Runs copies of an agent, given as a file or a built-in name: by default one world's worth, for 1,000 steps.

    Each stops at the first of `steps` and `episodes`. `overrides` maps dotted keys of the agent file to values.
    `memory` is a saved one to start from, which is left as it is; what the run learns goes to `memory` in its folder.
    `address` is that of a running Ray to use. `on_start` is called with the run folder before the first step.
    Ctrl-C writes a checkpoint and then raises KeyboardInterrupt.
    """
    from icarus import run_memory
    from icarus.actors.memory import saved
    from icarus.launcher import launch
    from icarus.run_plan import planned
    from icarus.teaching import taught

    steps = DEFAULT_STEPS if steps is None and episodes is None else steps
    spread = {"layout": layout, "cohorts": cohorts, "shards": shards}
    settings, text = _request(agent, overrides, agents=agents, steps=steps, episodes=episodes, seed=seed, **spread)
    with cluster.connected(address), planned(settings, text) as plan, ExitStack() as plans:
        starts = {} if memory is None else run_memory.open_starts(Path(memory).expanduser(), plan.bindings, plan.worlds)
        inherited: dict[str, Any] = {}
        for role, binding in plan.bindings.items():
            taught(binding, starts.get(role) or saved.Memory())  # finds what is missing before there is a folder
            inherited |= run_memory.inherited_options(starts.get(role) or saved.Memory(), role, binding.agent)
        if inherited:
            settings = settings.changed(overrides=settings.overrides | inherited)
            plan = plans.enter_context(planned(settings, text))
        counts = {role: plan.worlds * binding.agents_per_world for role, binding in plan.bindings.items()}
        name = Path(settings.agent).stem
        folder = RunFolder.create_under(Path("runs"), name) if out is None else RunFolder.create(Path(out).expanduser())
        with folder.owned() as lock:
            write_agent(folder.path, text)
            for role in list(starts):
                saved.write(folder.path / of_role(run_memory.START, role), starts.pop(role))
            settings.changed(agents_by_role=counts).write(folder.path)
            launch(plan, folder, lock, 0, progress=progress, on_start=on_start)
    return Result.read(folder)


def resume(
    run: Place,
    *,
    steps: int | None = None,
    layout: Layout | None = None,
    cohorts: int | None = None,
    shards: int | None = None,
    address: str | None = None,
    progress: bool = False,
) -> Result:
    """Goes on from a run's latest checkpoint. `steps` is the new total. It imports the Python that the agent names."""
    from icarus.launcher import launch
    from icarus.run_plan import planned

    folder = RunFolder.open(Path(run).expanduser())
    with folder.owned() as lock:
        settings = Settings.read(folder.path).changed(steps=steps, layout=layout, cohorts=cohorts, shards=shards)
        checkpoints, before = Checkpoints(folder.path), folder.written_status()
        start = checkpoints.latest()
        if start is not None:
            checkpoints.verify(start)
            # In real time, the world takes more steps than there are ticks.
            taken = max(start, *(int(own["steps"].max()) for own in checkpoints.totals(start).values()))
            if settings.steps is not None and settings.steps < taken:
                raise UsageError(f"steps: is the new total, and {folder.path} has taken {taken:,} already")
        unexported = (folder.path / EXPORT_DUE).exists()
        if before.state != "finished" or before.checkpoint != start or steps not in (None, start) or unexported:
            with cluster.connected(address), planned(settings, settings.read_agent(folder.path)) as plan:
                settings.write(folder.path)
                launch(plan, folder, lock, before.generation + 1, progress=progress)
    return Result.read(folder)


def send(
    run: Place, goal: str, *, agents: Iterable[int] | None = None, priority: float = 1.0, role: str | None = None
) -> int:
    """Posts a goal to these agents of a run that is going, or to all. Returns the step at which they get it.

    It imports the Python that the agent names.
    """
    from icarus.sending import send_goal

    return send_goal(RunFolder.open(Path(run).expanduser()), goal, agents, priority, role or "")


def status(run: Place) -> Status:
    """How a run is doing. Any process may ask, at any time."""
    return RunFolder.open(Path(run).expanduser()).status()


def load(run: Place) -> Result:
    """The results of a run as of its latest checkpoint. It runs no code from the folder."""
    return Result.read(RunFolder.open(Path(run).expanduser()))


def check(
    agent: Place, *, overrides: Mapping[str, Any] | None = None, address: str | None = None
) -> "dict[str, Agent]":
    """Raises UsageError at the first mistake in an agent file, or broken rule of its environment, which it steps."""
    from icarus.checking import check_plan
    from icarus.run_plan import planned

    request = _request(agent, overrides, agents=None, steps=None, episodes=None, seed=0, layout="split", cohorts=None)
    with cluster.connected(address), planned(*request) as plan:
        check_plan(plan)
        return {role: binding.agent for role, binding in plan.bindings.items()}


def new(name: Place, *, template: str | None = None) -> Path:
    """Copies a built-in agent to NAME.toml: `template`, or the one of that name, or else `cartpole`."""
    path = Path(name) if Path(name).suffix == ".toml" else Path(f"{name}.toml")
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


def _request(agent: Place, overrides: Mapping[str, Any] | None, **options: Any) -> tuple[Settings, str]:
    path = agent_files.find(Path(agent).expanduser())
    text = read_text(path)
    settings = Settings.checked(
        agent=str(Path(agent)),
        agent_sha256=digest(text),
        code_folder=None if path in agent_files.BUILT_IN.values() else str(path.resolve().parent),
        overrides=with_absolute_paths(overrides or {}),
        **options,
    )
    return settings, text
