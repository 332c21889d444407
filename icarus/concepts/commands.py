"""`icarus concepts`. Everything heavy is imported inside the commands, so that help comes at once."""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from icarus.commands import JsonOption, path_argument, path_option
from icarus.runtime.errors import UsageError, did_you_mean, printable

if TYPE_CHECKING:
    from icarus.concepts.files import Source

app = typer.Typer(help="Form concepts from a file, without an agent.", no_args_is_help=True, rich_markup_mode=None)

FileArgument = Annotated[Path, path_argument("FILE", "Instances, as CSV, JSON Lines or Parquet.")]
MemoryOption = Annotated[Path, path_option("A saved memory.")]
AgentOption = Annotated[int | None, typer.Option(help="Whose private memory to use.  [default: all, pooled]")]
Names = list[str] | None


@app.command()
def learn(
    file: FileArgument,
    memory: Annotated[Path, path_option("The memory to create or extend.")],
    nominal: Annotated[Names, typer.Option(metavar="NAME", help="An attribute whose numbers are only names.")] = None,
    ignore: Annotated[Names, typer.Option(metavar="NAME", help="An attribute to leave out.")] = None,
    acuity: Annotated[float | None, typer.Option(help="The least difference that matters.  [default: 0.5]")] = None,
    cutoff: Annotated[float | None, typer.Option(help="How alike instances share a leaf.  [default: 0.03]")] = None,
    as_json: JsonOption = False,
) -> None:
    """Learn the instances in a file."""
    from icarus.concepts import files, spelling, storage
    from icarus.concepts.learner import Learner

    def on_waiting() -> None:
        print(f"waiting for another writer of {memory}", file=sys.stderr)

    with storage.extending(memory, on_waiting, acuity=acuity, cutoff=cutoff) as forest:
        learner, known = Learner(forest, nominal or ()), len(forest.vocabulary.value_of)
        source = files.read(file, forest.vocabulary, learner.nominal, ignore or ())
        with _placing_mistakes(file, source):
            instances, count = learner.encode(source.batch, (), learning=True)
        if not count:
            raise UsageError(f"{file}: has no instances")
        for name in {*(nominal or ()), *(ignore or ())} - (met := source.names | set(forest.vocabulary.names())):
            raise UsageError(f"{file}: has no attribute {name!r}{did_you_mean(name, met)}")
        for name, one, other in spelling.lookalikes(forest.vocabulary, known):
            print(f"{file}: {name!r:.40}: {one!r:.40} and {other!r:.40} are learned as two values", file=sys.stderr)
        forest.load_kernels(learning=True)
        began = time.perf_counter()
        forest.learn(instances)
        seconds, total = time.perf_counter() - began, learner.count
    if as_json:
        print(json.dumps({"instances": count, "seconds": seconds, "total": total}))
    else:
        print(f"learned {count:,} instances in {seconds:.3g} s; {memory} holds {total:,}")
        for kind, names in (("nominal", forest.vocabulary.attributes[1:]), ("numeric", [*forest.vocabulary.columns])):
            if names:
                print(f"{len(names):,} {kind}: {_listed(names)}")


@app.command()
def predict(
    file: FileArgument,
    memory: MemoryOption,
    attribute: Annotated[str, typer.Option(help="What to predict. It is ignored if the file has it.")],
    attention: Annotated[bool, typer.Option("--attention", help="Read attributes only until sure.")] = False,
    agent: AgentOption = None,
    as_json: JsonOption = False,
) -> None:
    """Predict an attribute for each instance in a file."""
    from icarus.concepts import files, spelling, storage
    from icarus.concepts.learner import Learner

    learner = Learner(storage.open_concepts(memory, agent), ())
    vocabulary = learner.forest.vocabulary
    try:
        numeric = learner.is_numeric(attribute)
    except UsageError as error:
        raise UsageError(f"{memory}: {error}") from None
    source = files.read(file, vocabulary, learner.nominal, [attribute])
    if unknown := learner.unknown(sorted(source.names - {attribute})):
        if len(unknown) == len(source.names - {attribute}):
            known = [name for name in vocabulary.names() if name != attribute]
            raise UsageError(f"{file}: has none of the attributes that {memory} predicts from: {_listed(known)}")
        print(f"{file}: not in {memory}, and so of no help: {_listed(unknown)}", file=sys.stderr)
    with _placing_mistakes(file, source):
        batch = spelling.respelled(source.batch, vocabulary)
        pieces = [(guesses.values, guesses.certainty) for guesses in learner.recall(batch, attribute, attention)]
    predictions = [value for values, _ in pieces for value in values]
    certainties = [each for _, certainty in pieces for each in certainty.tolist()]
    if as_json:
        print(json.dumps({"predictions": predictions, "deviations" if numeric else "probabilities": certainties}))
    elif predictions:
        shown = (f"{value:.6g}" if isinstance(value, float) else printable(value) for value in predictions)
        print("\n".join(f"{value}\t{'±' * numeric}{each:.3g}" for value, each in zip(shown, certainties, strict=True)))


@app.command()
def show(
    memory: MemoryOption,
    depth: Annotated[int, typer.Option(min=0, max=100, help="Levels below the root.")] = 2,
    attribute: Annotated[str | None, typer.Option(help="An attribute to show for every concept.")] = None,
    picture: Annotated[Path | None, path_option("Also draw it, as SVG, PNG or PDF.")] = None,
    agent: AgentOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show what a memory holds: its tree of concepts, sensing statistics, plan cases and places."""
    from icarus.concepts.contents import Memory

    contents = Memory(memory, agent=agent, depth=depth, attribute=attribute)
    if picture:
        contents.draw(picture)
    print(json.dumps(contents.summary()) if as_json else contents)


def _listed(names: list[str]) -> str:
    return ", ".join(f"{name!r:.40}" for name in names[:20]) + ", ..." * (len(names) > 20)


@contextmanager
def _placing_mistakes(file: Path, source: Source) -> Iterator[None]:
    from icarus.actors.memory.records import BadRecord

    try:
        yield
    except BadRecord as error:
        raise UsageError(f"{file}: {source.place(error.index)}: {error.cause}") from None
    except UsageError as error:
        raise UsageError(f"{file}: {error}") from None
