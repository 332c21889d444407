"""The command line. Everything heavy is imported inside the commands, so that help comes at once."""

import gc
import io
import json
import os
import shlex
import sys
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import icarus
from icarus.commands import (
    INTERRUPTED,
    AddressOption,
    AgentArgument,
    EpisodesOption,
    JsonOption,
    RunArgument,
    SetOption,
    StepsOption,
    parsed,
    path_option,
    resume_command,
    stdout_reserved,
)
from icarus.concepts import commands as concept_commands
from icarus.experiments import commands as experiment_commands
from icarus.explaining import commands as explaining_commands
from icarus.goals import commands as goal_commands
from icarus.planning import commands as planning_commands
from icarus.reporting import commands as report_commands
from icarus.runtime import user_code
from icarus.runtime.errors import IcarusError, RunFailed, Stopped, UsageError
from icarus.runtime.garbage import collecting_seldom
from icarus.runtime.layouts import Layout
from icarus.skills import commands as skill_commands
from icarus.summaries import print_summary
from icarus.sweeps import commands as sweep_commands

if TYPE_CHECKING:
    from icarus.result import Result

app = typer.Typer(
    help="Run many agents that sense selectively, form concepts, choose their goals and plan.",
    no_args_is_help=True,
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

app.add_typer(concept_commands.app, name="concepts")
app.add_typer(goal_commands.app, name="goals")
app.add_typer(skill_commands.app, name="skills")
app.command()(planning_commands.plan)
app.command()(explaining_commands.explain)
app.command()(explaining_commands.render)
app.command()(report_commands.report)
app.command()(sweep_commands.sweep)
app.command()(experiment_commands.reproduce)


CohortsOption = Annotated[int | None, typer.Option(help="Groups of agents that run side by side.")]
_LAYOUT_HELP = "A Ray actor for each module, one for each cohort, or no Ray."
ShardsOption = Annotated[
    int | None, typer.Option(help="Actors that hold a shared memory. A private one has a shard for each cohort.")
]
DetachOption = Annotated[bool, typer.Option("--detach", help="Leave the run going, once it has a checkpoint.")]


@app.command()
def run(
    agent: AgentArgument,
    agents: Annotated[int | None, typer.Option(help="How many agents.  [default: one world's]")] = None,
    steps: StepsOption = None,
    episodes: EpisodesOption = None,
    seed: Annotated[int, typer.Option(help="One seed gives one result.")] = 0,
    layout: Annotated[Layout, typer.Option(help=_LAYOUT_HELP)] = "split",
    cohorts: CohortsOption = None,
    shards: ShardsOption = None,
    memory: Annotated[str | None, typer.Option(help="A saved memory to start from. It is left as it is.")] = None,
    out: Annotated[
        str | None, typer.Option(help="The run folder, or an s3:// URL.  [default: a new one under runs/]")
    ] = None,
    overrides: SetOption = None,
    address: AddressOption = None,
    detach: DetachOption = False,
    trace: Annotated[list[int] | None, typer.Option(metavar="AGENT", help="Record every step of this agent.")] = None,
    render: Annotated[Path | None, path_option("Write an animation of agent 0, as .gif, .webp or .png.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Run copies of an agent."""
    options: dict[str, Any] = {"agents": agents, "steps": steps, "episodes": episodes, "seed": seed, "out": out}
    options |= {
        "layout": layout,
        "cohorts": cohorts,
        "shards": shards,
        "memory": memory,
        "trace": trace or (),
        "render": render,
    }
    options |= {"overrides": parsed(overrides), "address": address, "detach": detach, "progress": True}
    _report(lambda: icarus.run(agent, **options), as_json)


@app.command()
def resume(
    run: RunArgument,
    steps: Annotated[int | None, typer.Option(help="The new total of steps for each agent.")] = None,
    layout: Annotated[Layout | None, typer.Option(help=_LAYOUT_HELP)] = None,
    cohorts: CohortsOption = None,
    shards: ShardsOption = None,
    address: AddressOption = None,
    detach: DetachOption = False,
    as_json: JsonOption = False,
) -> None:
    """Go on from a run's latest checkpoint, or with the runs that a sweep has yet to do."""
    if sweep_commands.is_sweep(run):
        if detach or any(each is not None for each in (steps, layout, cohorts, shards)):
            raise UsageError(f"{run}: is a sweep, which goes on as it began; only --address and --json apply")
        sweep_commands.go_on(run, address, as_json)
        return
    options: dict[str, Any] = {"steps": steps, "layout": layout, "cohorts": cohorts, "shards": shards, "progress": True}
    _report(lambda: icarus.resume(run, address=address, detach=detach, **options), as_json)


@app.command()
def stop(run: RunArgument, as_json: JsonOption = False) -> None:
    """End a run that is going, at a checkpoint."""
    if sweep_commands.is_sweep(run):
        sweep_commands.stop(run)
        return
    _report(lambda: icarus.stop(run), as_json)


@app.command()
def status(run: RunArgument, as_json: JsonOption = False) -> None:
    """Say how a run is doing."""
    now = icarus.status(run)
    if as_json:
        print(json.dumps(asdict(now)))
        return
    if sweep_commands.is_sweep(run):
        print(f"{now.state}; runs done: {now.step:,} ({now.progress:.0%})", *filter(None, [now.message]), sep="\n")
        return
    checkpoint = "no checkpoint" if now.checkpoint is None else f"checkpoint at step {now.checkpoint:,}"
    recoveries = f"; recoveries: {now.recoveries:,}" if now.recoveries else ""
    print(f"{now.state} at step {now.step:,} ({now.progress:.0%}); {checkpoint}{recoveries}")
    width = max((len(actor["module"]) for actor in now.actors), default=0)
    if now.actors:
        print(f"{'module':{width}} {'cohort':>6} {'pid':>8} {'messages':>12}  node")
    for actor in now.actors:
        cohort = "" if actor["cohort"] is None else actor["cohort"]
        print(f"{actor['module']:{width}} {cohort:>6} {actor['pid']:>8} {actor['messages']:>12,}  {actor['ip']}")
    if now.message:
        print(now.message)


@app.command()
def send(
    run: RunArgument,
    goal: Annotated[str, typer.Argument(metavar="GOAL", help="In PDDL, such as '(on a b)'.")],
    agent: Annotated[list[int] | None, typer.Option(help="An agent to send it to.  [default: all]")] = None,
    priority: Annotated[float, typer.Option(help="The higher wins.")] = 1.0,
    role: Annotated[str | None, typer.Option(help="In a team, the role of the agents.")] = None,
) -> None:
    """Send a goal to the agents of a run that is going."""
    print(f"sent at step {icarus.send(run, goal, agents=agent, priority=priority, role=role):,}")


@app.command()
def check(
    agent: AgentArgument, overrides: SetOption = None, address: AddressOption = None, as_json: JsonOption = False
) -> None:
    """Find mistakes in an agent file, and try its environment for a few steps."""
    with stdout_reserved():
        found = icarus.check(agent, overrides=parsed(overrides), address=address)
    if as_json:
        print(json.dumps(found))
        return
    for each in found.get("roles", {"": found}).values():
        counts = f"states: {len(each['states'])}, sensors: {len(each['sensors'])}"
        print(f"{each['file']}: ok ({counts}, policy: {each['policy']})")


@app.command()
def new(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The file to make is NAME.toml.")],
    template: Annotated[
        str | None, typer.Option("--from", help="The built-in agent to copy.  [default: NAME, or else cartpole]")
    ] = None,
) -> None:
    """Copy a built-in agent, for editing."""
    path = icarus.new(name, template=template)
    print(f"wrote {path}; run it with: icarus run {shlex.quote(str(path))}")


@collecting_seldom()
def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # the terminal's encoding may lack a user's letters
    try:
        Path.cwd()
    except FileNotFoundError:
        sys.exit("error: the current folder has been deleted; change to another")
    try:
        app(prog_name="icarus")
    except IcarusError as error:
        print(f"error: {error}", file=sys.stderr)
        if isinstance(error, RunFailed) and error.folder:
            print(f"once that is mended, go on with: {resume_command(error.folder)}", file=sys.stderr)
        if "ray" in sys.modules and sys.modules["ray"].is_initialized():
            os._exit(error.exit_code)  # Ray has lost its head, and would crash as Python ends
        sys.exit(error.exit_code)
    except OSError as error:  # such as a full disk under standard output
        sys.exit(f"error: {error}")
    finally:
        # Taking numba apart is a fifth of a short command. A user's objects may have files to close, though.
        if all(name.startswith("icarus.") for name in user_code.imported):
            gc.freeze()


def _report(start: Callable[[], Result], as_json: bool) -> None:
    try:
        with stdout_reserved():
            result = start()
    except Stopped as stopped:
        if icarus.status(stopped.folder).checkpoint is not None:
            print_summary(icarus.load(stopped.folder), as_json)
        print(f"stopped; go on with: {resume_command(stopped.folder)}", file=sys.stderr)
        raise typer.Exit(INTERRUPTED) from None
    print_summary(result, as_json)
    if result.state == "running":
        print(f"the run goes on; see how with: icarus status {shlex.quote(str(result.folder))}", file=sys.stderr)
    elif result.state != "finished":
        print(f"{result.state}; go on with: {resume_command(result.folder)}", file=sys.stderr)
