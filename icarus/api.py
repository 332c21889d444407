"""What the command line does, for Python."""

from collections.abc import Mapping
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from icarus import agents as agent_files
from icarus.knowledge.agent_file import read_text
from icarus.knowledge.planning_options import with_absolute_paths
from icarus.result import Result
from icarus.runtime.checkpoints import Checkpoints
from icarus.runtime.errors import UsageError, blaming, did_you_mean
from icarus.runtime.layouts import Layout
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
    progress: bool = False,
) -> Result:
    """Runs copies of an agent, given as a file or a built-in name: by default one world's worth, for 1,000 steps.

    Each stops at the first of `steps` and `episodes`. `overrides` maps dotted keys of the agent file to values.
    `memory` is a saved one to start from, which is left as it is; what the run learns goes to `memory` in its folder.
    Ctrl-C writes a checkpoint and then raises KeyboardInterrupt.
    """
    from icarus import run_memory
    from icarus.actors.memory import saved
    from icarus.launcher import launch, planned
    from icarus.teaching import taught

    steps = DEFAULT_STEPS if steps is None and episodes is None else steps
    spread = {"layout": layout, "cohorts": cohorts, "shards": shards}
    settings, text = _request(agent, overrides, agents=agents, steps=steps, episodes=episodes, seed=seed, **spread)
    with planned(settings, text) as plan, ExitStack() as plans:
        count = plan.worlds * plan.binding.agents_per_world
        start = None if memory is None else run_memory.open_start(Path(memory).expanduser(), plan.binding.agent, count)
        taught(plan.binding, start or saved.Memory())  # finds what is missing before there is a folder
        if start and (inherited := run_memory.inherited_options(start, plan.binding.agent)):
            settings = settings.changed(overrides=settings.overrides | inherited)
            plan = plans.enter_context(planned(settings, text))
        name = Path(settings.agent).stem
        folder = RunFolder.create_under(Path("runs"), name) if out is None else RunFolder.create(Path(out).expanduser())
        with folder.owned() as lock:
            write_agent(folder.path, text)
            if start:
                saved.write(folder.path / run_memory.START, start)
                del start
            settings.write(folder.path)
            launch(plan, folder, lock, 0, progress=progress)
    return Result.read(folder)


def resume(
    run: Place,
    *,
    steps: int | None = None,
    layout: Layout | None = None,
    cohorts: int | None = None,
    shards: int | None = None,
    progress: bool = False,
) -> Result:
    """Goes on from a run's latest checkpoint. `steps` is the new total. It imports the Python that the agent names."""
    from icarus.launcher import launch, planned

    folder = RunFolder.open(Path(run).expanduser())
    with folder.owned() as lock:
        settings = Settings.read(folder.path).changed(steps=steps, layout=layout, cohorts=cohorts, shards=shards)
        checkpoints, before = Checkpoints(folder.path), folder.written_status()
        start = checkpoints.latest()
        if start is not None:
            checkpoints.verify(start)
            if settings.steps is not None and settings.steps < start:
                raise UsageError(f"steps: is the new total, and {folder.path} has taken {start:,} already")
        unexported = (folder.path / EXPORT_DUE).exists()
        if before.state != "finished" or before.checkpoint != start or steps not in (None, start) or unexported:
            with planned(settings, settings.read_agent(folder.path)) as plan:
                settings.write(folder.path)
                launch(plan, folder, lock, before.generation + 1, progress=progress)
    return Result.read(folder)


def status(run: Place) -> Status:
    """How a run is doing. Any process may ask, at any time."""
    return RunFolder.open(Path(run).expanduser()).status()


def load(run: Place) -> Result:
    """The results of a run as of its latest checkpoint. It runs no code from the folder."""
    return Result.read(RunFolder.open(Path(run).expanduser()))


def check(agent: Place, *, overrides: Mapping[str, Any] | None = None) -> "Agent":
    """Raises UsageError at the first mistake in an agent file, or in how it fits its environment."""
    from icarus.environments.checker import check_behaviour
    from icarus.launcher import planned
    from icarus.runtime.trial import check_modules

    request = _request(agent, overrides, agents=None, steps=None, episodes=None, seed=0, layout="inline", cohorts=None)
    with planned(*request) as plan:
        checked = plan.binding.agent
        if checked.sections.environment.world:
            with blaming("the environment"), checked.file.at("environment", "world"):
                check_behaviour(plan.binding.make)
        sections = checked.sections
        meets_objects = checked.arguments.gates or (
            sections.recognition and (sections.recognition.focus or sections.recognition.track)
        )
        if sections.functions or checked.replaces_modules or checked.planning or checked.limb or meets_objects:
            # Agents that share a memory do depend on one another, so the trial gives them private ones.
            private = request[0].changed(overrides={**request[0].overrides, "memory.scope": "private"})
            with planned(private, request[1]) as trial, blaming("a trial of the agent"), checked.file.at():
                check_modules(trial.graph.phases, trial.graph.factories, trial.binding.agents_per_world)
        return checked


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
