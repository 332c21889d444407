"""`icarus plan`. Everything heavy is imported inside the command, so that help comes at once."""

import json
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from icarus.commands import path_argument, path_option
from icarus.knowledge.planning_options import MEMORY_LIMIT, TIME_LIMIT
from icarus.runtime.errors import UsageError, printable

if TYPE_CHECKING:
    from icarus.planning.plans import Plan


def plan(
    domain: Annotated[Path, path_argument("DOMAIN", "A PDDL or HDDL domain.")],
    problems: Annotated[list[str], typer.Argument(metavar="PROBLEM...", help="Its problems, or folders of them.")],
    memory: Annotated[Path | None, path_option("A saved memory, to recall from.")] = None,
    learn: Annotated[
        bool, typer.Option("--learn", help="Learn from each plan, and create or extend the memory.")
    ] = False,
    time_limit: Annotated[float, typer.Option(help="Seconds for each problem.")] = TIME_LIMIT,
    memory_limit: Annotated[float, typer.Option(help="Megabytes for each problem.")] = MEMORY_LIMIT,
    trace: Annotated[bool, typer.Option("--trace", help="Say why each step is there.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print only JSON, a line for each problem.")] = False,
) -> None:
    """Find a plan for each problem."""
    from icarus.knowledge.pddl.problems import problem_files, read_problem
    from icarus.knowledge.pddl.syntax import text_of
    from icarus.planning.planner import Planner

    is_new = learn and memory and not (memory.exists() and memory.stat().st_size)
    planner = Planner(domain, None if is_new else memory, time_limit=time_limit, memory_limit=memory_limit)
    files = [file for problem in problems for file in problem_files(problem, domain)]
    if len(files) > 1:  # a mistake in the last should not come to light after hours
        for file in files:
            read_problem(text_of(Path(file), "the problem"), planner.domain)
    planner.prepare(learn=learn)
    if learn and planner.domain.tasks:
        raise UsageError(f"{domain}: is hierarchical, and --learn is for PDDL: the methods say what to do")
    if learn and not memory:
        print("without --memory, what is learned serves only the problems that follow", file=sys.stderr)
    if memory and not learn and not planner.cases:
        print(f"{memory}: has no cases of the domain {planner.domain.name!r}", file=sys.stderr)
    if learn and memory:
        planner.save(memory)  # if that cannot be done, now is the time to say so
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that what was learned is saved
    try:
        for file in files:
            before, found = planner.cases, planner.plan(Path(file), learn=learn)
            _print(found, file, trace, as_json)
            if learn and found.steps and planner.cases == before:
                print(f"{file}: not learned, since a limit was reached first", file=sys.stderr)
    finally:
        signal.signal(signal.SIGTERM, previous)
        if learn and memory:
            planner.save(memory)


def _print(plan: Plan, file: str, trace: bool, as_json: bool) -> None:
    if as_json:
        print(json.dumps(plan.summary() | {"problem": file} | ({"trace": plan.trace} if trace else {})), flush=True)
        return
    found = (
        f", {len(plan.steps):,} steps of cost {plan.cost:,.10g}, by {plan.stage}"
        if plan.cost is not None
        else f" ({plan.reason})"
    )
    lines = [f"; {file}: {plan.status}{found}; {plan.expanded:,} states in {plan.seconds:.3g} s"]
    print(*map(printable, lines + (plan.explained().splitlines() if trace else plan.steps)), sep="\n", flush=True)
