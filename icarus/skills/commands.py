"""`icarus skills`. Everything heavy is imported inside the commands, so that help comes at once."""

import json
from pathlib import Path
from typing import Annotated

import typer

from icarus.commands import JsonOption, path_argument, path_option
from icarus.runtime.errors import printable

app = typer.Typer(help="Learn and recognise movements from files.", no_args_is_help=True, rich_markup_mode=None)

FileArgument = Annotated[Path, path_argument("FILE", "A hand's positions, as CSV, JSON Lines or Parquet.")]


@app.command()
def learn(
    file: FileArgument,
    memory: Annotated[Path, path_option("The memory to create or extend.")],
    name: Annotated[str | None, typer.Option(help="The skill.  [default: the column `skill`, or the file's]")] = None,
    as_json: JsonOption = False,
) -> None:
    """Learn the movements in a file."""
    from icarus.skills.skills import Skills

    (skills := Skills()).observe(file, name)
    skills.save(memory)
    shown = Skills(memory=memory).shown
    listed = ", ".join(f"{count:,} of {skill}" for skill, count in shown.items())
    print(json.dumps({"movements": shown}) if as_json else printable(f"{memory} has these movements: {listed}"))


@app.command()
def recognise(
    file: FileArgument, memory: Annotated[Path, path_option("A saved memory.")], as_json: JsonOption = False
) -> None:
    """Name the skill of each movement in a file."""
    from icarus.skills.skills import Skills

    names = Skills(memory=memory).recognise_file(file)
    print(json.dumps({"skills": names}) if as_json else "\n".join(map(printable, names)))
