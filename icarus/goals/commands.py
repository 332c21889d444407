"""`icarus goals`. Everything heavy is imported inside the commands, so that help comes at once."""

import json
import sys
import time
from pathlib import Path
from typing import Annotated

import typer

from icarus.commands import JsonOption, path_argument, path_option
from icarus.runtime.errors import printable

app = typer.Typer(help="Learn to generate goals from examples.", no_args_is_help=True, rich_markup_mode=None)

FileArgument = Annotated[Path, path_argument("FILE", "States and their goals, as JSON Lines.")]
MemoryOption = Annotated[Path, path_option("A saved memory.")]
NameOption = Annotated[str | None, typer.Option(help="Which tree, if it holds several.")]


@app.command()
def learn(
    file: FileArgument,
    memory: Annotated[Path | None, path_option("The memory to create or extend.")] = None,
    name: Annotated[str | None, typer.Option(help="That of the generator.  [default: the file's]")] = None,
    as_json: JsonOption = False,
) -> None:
    """Learn a TF-tree, and print it."""
    from icarus.actors.memory import saved
    from icarus.goals.goal_tree import GoalTree, accuracy_of

    if memory:
        saved.read_if_any(memory)  # if it is no memory, now is the time to say so
    began, name = time.perf_counter(), file.stem if name is None else name
    tree, seconds = GoalTree(file), time.perf_counter() - began
    if memory:
        tree.save(memory, name)
    accuracy = accuracy_of(predictions := tree.predict(file))
    if as_json:
        summary = {"name": name, "examples": len(predictions), "accuracy": accuracy, "seconds": seconds}
        print(json.dumps(summary | {"tree": str(tree)}))
        return
    print(
        f"{tree}\n\nlearned from {len(predictions):,} examples in {seconds:.2f} s; it gets {accuracy:.1%} of them right"
    )
    print(printable(f"saved in {memory} as {name!r}") if memory else "not saved, since there is no --memory")


@app.command()
def show(memory: MemoryOption, name: NameOption = None) -> None:
    """Print a memory's goal trees and their rules."""
    from icarus.goals.goal_tree import GoalTree, stored_trees

    names = stored_trees(memory) if name is None else [name]
    print(*(f"{printable(each)}:\n{GoalTree.load(memory, each)}" for each in names), sep="\n\n")


@app.command()
def predict(file: FileArgument, memory: MemoryOption, name: NameOption = None, as_json: JsonOption = False) -> None:
    """Generate a goal for each state in a file."""
    from icarus.goals.goal_tree import GoalTree, accuracy_of

    accuracy = accuracy_of(predictions := GoalTree.load(memory, name).predict(file))
    if unmet := sorted({name for each in predictions for name in each.unmet}):
        print(printable(f"{file}: the tree has never met, and ignores: {' '.join(unmet)}"), file=sys.stderr)
    if as_json:
        goals, scenarios = [each.goal for each in predictions], [each.scenario for each in predictions]
        print(json.dumps({"goals": goals, "scenarios": scenarios, "accuracy": accuracy}))
        return
    for each in predictions:
        print(printable(each.goal or "no goal"))
    if accuracy is not None:
        print(f"accuracy: {accuracy:.1%}", file=sys.stderr)
