"""`icarus reproduce`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from icarus import experiments
from icarus.commands import JsonOption, path_option

_VERDICTS = {True: "holds", False: "DOES NOT HOLD", None: ""}


def reproduce(
    name: Annotated[str, typer.Argument(metavar="NAME", help=f"One of: {', '.join(experiments.EXPERIMENTS)}.")],
    out: Annotated[Path | None, path_option("For tables and plots.  [default: a new folder under runs/]")] = None,
    repeats: Annotated[int, typer.Option(help="Fewer are quicker, and less sure.")] = experiments.REPEATS,
    as_json: JsonOption = False,
) -> None:
    """Run a paper's experiments, and say which of its claims hold."""
    findings = experiments.reproduce(
        name, out=out, repeats=repeats, on_part=lambda part: print(part, "...", file=sys.stderr)
    )
    if as_json:
        print(json.dumps({"claims": [each._asdict() for each in findings.claims], "folder": str(findings.folder)}))
        return
    width = max(len(each.claim) for each in findings.claims)
    print(f"{'claim':{width}} {'paper':>6} {'ours':>8}")
    for claim, paper, measured, holds in findings.claims:
        print(f"{claim:{width}} {'' if paper is None else paper:>6} {measured:>8.4g}  {_VERDICTS[holds]}".rstrip())
    for title, table in findings.tables.items():
        print(f"\n{title}:\n{table.to_string(index=False, float_format='{:.4g}'.format)}")
    print(f"\ntables and plots are in {findings.folder}")
