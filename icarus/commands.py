"""What the commands have in common."""

import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from icarus.runtime.paths import user_path

INTERRUPTED = 130
JsonOption = Annotated[bool, typer.Option("--json", help="Print only JSON on standard output.")]
AgentArgument = Annotated[str, typer.Argument(metavar="AGENT", help="An agent file, or a built-in agent's name.")]
RunArgument = Annotated[str, typer.Argument(metavar="RUN", help="A run folder, or its s3:// URL.")]
StepsOption = Annotated[int | None, typer.Option(help="Steps for each agent.  [default: 1000 without --episodes]")]
EpisodesOption = Annotated[int | None, typer.Option(help="Episodes for each agent.")]
SetOption = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Override a dotted key of the agent file.")
]
AddressOption = Annotated[
    str | None, typer.Option(help="A running Ray to use, as HOST:PORT or auto.  [default: a private one]")
]


def path_option(text: str) -> Any:
    """A shell leaves the `~` in `--memory=~/file` as it is."""
    return typer.Option(help=text, callback=_expanded)


def path_argument(name: str, text: str) -> Any:
    return typer.Argument(metavar=name, help=text, callback=_expanded)


def _expanded(given: Path | None) -> Path | None:
    return given and user_path(given)


def resume_command(folder: Path | str) -> str:
    return f"icarus resume {shlex.quote(str(folder))}"


def parsed(overrides: list[str] | None) -> dict[str, Any]:
    from icarus.knowledge.agent_file import parse_override

    return dict(map(parse_override, overrides or ()))


@contextmanager
def stdout_reserved() -> Iterator[None]:
    """Sends whatever an environment prints, from Python or not, to standard error."""
    from icarus.runtime.logs import flush_output

    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        flush_output()
        os.dup2(saved, 1)
        os.close(saved)
