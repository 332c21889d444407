"""`icarus explain` and `icarus render`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from icarus.commands import JsonOption, RunArgument, path_argument, stdout_reserved

AgentOption = Annotated[int, typer.Option(help="Which agent, counting from 0.")]
RoleOption = Annotated[str | None, typer.Option(help="In a team, the agent's role.")]


def explain(
    run: RunArgument,
    agent: AgentOption = 0,
    step: Annotated[int | None, typer.Option(help="Counting from 0, across episodes.  [default: its last]")] = None,
    why_not: Annotated[
        str | None, typer.Option(metavar="NAME", help="A state, a source of goals or an operator.")
    ] = None,
    role: RoleOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say what an agent did at a step, and why."""
    from icarus.explaining import asking

    with stdout_reserved():
        explanation = asking.explain(run, agent=agent, step=step, why_not=why_not, role=role)
    print(json.dumps(explanation.summary()) if as_json else explanation)


def render(
    run: RunArgument,
    file: Annotated[Path, path_argument("FILE", "A .gif, .webp or .png file.")],
    agent: AgentOption = 0,
    start: Annotated[int | None, typer.Option(help="The first step.  [default: so that it ends with the last]")] = None,
    steps: Annotated[int, typer.Option(help="How many.")] = 500,
    role: RoleOption = None,
) -> None:
    """Write an animation of one agent of a run."""
    from icarus.explaining import animation

    with stdout_reserved():
        animation.render(run, file, agent=agent, start=start, steps=steps, role=role)
    print(f"wrote {file}")
