"""`icarus.GoalTree`."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Self

from icarus.actors.goals.training import train
from icarus.actors.memory import saved
from icarus.actors.memory.tf_tree import TFTree, situation_of
from icarus.knowledge.examples import Example, check_arities, read_examples, read_state
from icarus.knowledge.logic import Atom, written
from icarus.runtime.arguments import checked
from icarus.runtime.errors import UsageError, did_you_mean
from icarus.runtime.paths import user_path
from icarus.runtime.storage import Place

Examples = Place | Iterable[Any]


class Prediction(NamedTuple):
    scenario: str
    goal: str | None
    unmet: frozenset[str]
    """The state's predicates that no example had."""
    is_right: bool | None = None
    """None if the example does not say what is."""


class GoalTree:
    """A TF-tree, which gives a goal for a state. `str` shows its tree and its rules."""

    @checked
    def __init__(self, examples: Examples) -> None:
        """Learns from a file of JSON Lines, or from dicts, each with `state`, `goal` and perhaps `scenario`."""
        self._tree = train(_read(examples, needs_goals=True))

    @classmethod
    @checked
    def load(cls, memory: Place, name: str | None = None) -> Self:
        """The name may be left out if the memory holds one tree."""
        trees = stored_trees(path := user_path(memory))
        if name not in trees and (name is not None or len(trees) > 1):
            cause = "holds several goal trees" if name is None else f"has no goal tree {name!r}"
            raise UsageError(f"{path}: {cause}{did_you_mean(name or '', trees)}")
        loaded = cls.__new__(cls)
        loaded._tree = TFTree.load(trees[next(iter(trees)) if name is None else name])
        return loaded

    @checked
    def save(self, memory: Place, name: str) -> None:
        """Creates or extends the memory. It takes the place of a tree of that name."""
        if not (isinstance(name, str) and name):
            raise UsageError("a goal tree needs a name")
        with saved.locked(path := user_path(memory)):
            before = saved.read_if_any(path)
            saved.write(path, before._replace(goals={**before.goals, name: self._tree.dump()}))

    def goal(self, state: str | Iterable[str]) -> str | None:
        """For facts such as "(on a b) (clear a)"."""
        return self._predict(read_state(state)).goal

    def predict(self, examples: Examples) -> list[Prediction]:
        """They need no `goal`."""
        predictions = []
        for example in _read(examples, needs_goals=False, known=self._tree.arities):
            prediction = self._predict(example.state)
            right: list[str | None] = [written(*each) for each in example.goals or ()] or [None]
            predictions.append(
                prediction._replace(is_right=None if example.goals is None else prediction.goal in right)
            )
        return predictions

    def accuracy(self, examples: Examples) -> float:
        if (share := accuracy_of(self.predict(examples))) is None:
            raise UsageError("no example says which goal is right")
        return share

    def __str__(self) -> str:
        return self._tree.text()

    def _predict(self, state: frozenset[Atom]) -> Prediction:
        check_arities(state, arities := dict(self._tree.arities))
        scenario = self._tree.scenario(situation := situation_of(state))
        goal = next(self._tree.goals(situation, scenario), None)
        return Prediction(scenario, goal and written(*goal), frozenset(arities.keys() - self._tree.arities.keys()))


def accuracy_of(predictions: Iterable[Prediction]) -> float | None:
    verdicts = [each.is_right for each in predictions if each.is_right is not None]
    return sum(verdicts) / len(verdicts) if verdicts else None


def stored_trees(memory: Path) -> dict[str, Any]:
    if not (trees := saved.read(memory).goals):
        raise UsageError(f"{memory}: holds no goal tree")
    return dict(trees)


def _read(examples: Examples, **options: Any) -> list[Example]:
    source = user_path(examples) if isinstance(examples, str | PathLike) else examples
    return read_examples(source, **options)
