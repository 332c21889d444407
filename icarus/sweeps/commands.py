"""`icarus sweep`."""

import json
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

import typer

from icarus.commands import (
    INTERRUPTED,
    AddressOption,
    AgentArgument,
    EpisodesOption,
    JsonOption,
    SetOption,
    StepsOption,
    parsed,
    resume_command,
    stdout_reserved,
)
from icarus.runtime.errors import Stopped, UsageError
from icarus.runtime.paths import user_path

if TYPE_CHECKING:
    from icarus.sweeps.results import Sweep


def sweep(
    agent: AgentArgument,
    vary: Annotated[list[str] | None, typer.Option(metavar="KEY=A,B,...", help="A dotted key, and its values.")] = None,
    lesion: Annotated[
        list[str] | None, typer.Option(help="Also run without sensing, recognition, goals, planning, motor or memory.")
    ] = None,
    repeats: Annotated[int, typer.Option(help="Seeds for each condition.")] = 5,
    agents: Annotated[int | None, typer.Option(help="In each run.  [default: one world's]")] = None,
    steps: StepsOption = None,
    episodes: EpisodesOption = None,
    seed: Annotated[int, typer.Option(help="That of the first repeat.")] = 0,
    memory: Annotated[str | None, typer.Option(help="A saved memory for each run to start from.")] = None,
    overrides: SetOption = None,
    metric: Annotated[str, typer.Option(help="The column to compare.")] = "mean_return",
    out: Annotated[str | None, typer.Option(help="The folder.  [default: a new one under runs/]")] = None,
    workers: Annotated[int | None, typer.Option(help="Runs at a time.  [default: one for each core]")] = None,
    address: AddressOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run an agent over a grid of settings and over seeds, and compare them."""
    from icarus.sweeps import sweep

    options: dict[str, Any] = {"agents": agents, "steps": steps, "episodes": episodes, "seed": seed, "memory": memory}
    options |= {"lesions": lesion or (), "repeats": repeats, "overrides": parsed(overrides), "metric": metric}
    grid: dict[str, list[Any]] = {}
    for key, values in map(_values, vary or ()):
        grid.setdefault(key, []).extend(values)
    _show(
        lambda: sweep.sweep(agent, grid, out=out, workers=workers, address=address, progress=True, **options), as_json
    )


def is_sweep(folder: str) -> bool:
    from icarus.runtime.run_folder import SWEEP

    return (user_path(folder) / SWEEP).exists()


def go_on(folder: str, address: str | None, as_json: bool) -> None:
    from icarus.sweeps import sweep

    _show(lambda: sweep.go_on(folder, address=address, progress=True), as_json)


def stop(folder: str) -> None:
    from icarus.runtime.run_folder import RunFolder

    RunFolder.open(folder).stop_and_wait()
    print(f"go on with: {resume_command(folder)}")


def _values(assignment: str) -> tuple[str, list[Any]]:
    """They are read as the items of a TOML array, or else each as `--set` would."""
    key, _, listed = assignment.partition("=")
    if not (key.strip() and listed.strip()):
        raise UsageError(f"--vary {assignment}: must have the form KEY=A,B,...")
    ((key, values),) = parsed([f"{key}=[{listed}]"]).items()
    return key, values if isinstance(values, list) else [parsed([f"{key}={each}"])[key] for each in listed.split(",")]


def _show(start: Callable[[], Sweep], as_json: bool) -> None:
    try:
        with stdout_reserved():
            found = start()
    except Stopped as stopped:
        print(f"stopped; go on with: {resume_command(stopped.folder)}", file=sys.stderr)
        raise typer.Exit(INTERRUPTED) from None
    if as_json:
        tables = {"runs": found.table, "comparison": found.compare()}
        rows = {
            name: json.loads(table.to_json(orient="records", double_precision=15)) for name, table in tables.items()
        }
        print(json.dumps(rows | {"seconds": found.seconds, "folder": str(found.folder)}))
    else:
        print(
            f"{found}\n\n{len(found.table):,} of {found.planned:,} runs; "
            f"table.csv and comparison.png are in {found.folder}"
        )
