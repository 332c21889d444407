"""`icarus report`."""

from pathlib import Path
from typing import Annotated

import typer

from icarus.commands import RunArgument, path_option, stdout_reserved


def report(
    run: RunArgument,
    out: Annotated[Path | None, path_option("The file.  [default: report.html in the run folder]")] = None,
    agent: Annotated[list[int] | None, typer.Option(help="An agent to follow.  [default: the first three]")] = None,
    start: Annotated[
        int | None, typer.Option(help="From which step.  [default: so that they end with the last]")
    ] = None,
    steps: Annotated[int, typer.Option(help="For how many.")] = 150,
    role: Annotated[str | None, typer.Option(help="In a team, their role.  [default: the first]")] = None,
    trust: Annotated[
        bool, typer.Option("--trust", help="Import the Python that the agent names, to replay it.")
    ] = False,
) -> None:
    """Write one HTML page about a run."""
    from icarus.reporting import report

    with stdout_reserved():
        written = report.report(run, out=out, agents=agent, start=start, steps=steps, role=role, trust=trust)
    print(f"wrote {written}")
