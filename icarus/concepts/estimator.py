"""`icarus.Concepts`: concept formation one instance at a time, in batches, and for scikit-learn."""

import inspect
import threading
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from icarus.actors.memory.forest import Forest
from icarus.actors.memory.hierarchies import forest_of, memory_of
from icarus.actors.memory.reading import Concept, Hierarchy
from icarus.actors.memory.records import Record, plain
from icarus.concepts import storage
from icarus.concepts.completion import complete
from icarus.concepts.frames import column_of, has_fractions, record_of, unpack
from icarus.concepts.learner import Batch, Learner
from icarus.concepts.outline import DEPTH, as_text, outline
from icarus.concepts.recognition import recognise
from icarus.knowledge.concept_options import ACUITY, CUTOFF
from icarus.runtime.arguments import checked
from icarus.runtime.errors import UsageError, did_you_mean
from icarus.runtime.module import Array
from icarus.runtime.paths import user_path
from icarus.runtime.storage import Place

if TYPE_CHECKING:
    import pandas

Name = str | int
"""Of an attribute. A dataframe's columns may have numbers for names, which are learned as text."""


class Concepts:
    """A hierarchy of concepts that learns without supervision, and can predict any attribute from the others.

    `target` is the attribute that `y` is learned as, and that is predicted unless another is named. A `y` is a class,
    even if it is a number, unless `regression` is set. `nominal` names other attributes whose numbers are only names.
    """

    def __init__(
        self,
        target: Name = "class",
        *,
        regression: bool = False,
        nominal: Name | Collection[Name] = (),
        weights: Mapping[str, float] | None = None,
        acuity: float = ACUITY,
        cutoff: float = CUTOFF,
        attention: bool = False,
    ) -> None:
        self.target, self.regression, self.nominal, self.weights = target, regression, nominal, weights
        self.acuity, self.cutoff, self.attention = acuity, cutoff, attention
        self._lock = threading.RLock()  # even reading uses the pool's scratch space
        self._learned: Learner | None = None

    def learn_one(self, x: Record, y: Any = None) -> None:
        with self._lock:
            learner = self._learned or self._learner
            if type(x) is not dict:
                x = record_of(x)
            if y is not None:
                self._expect_labels()
                x = _with_label(x, self._name(), y)
            learner.learn_record(x)

    def learn_many(self, X: Any, y: Any = None) -> Self:
        """Takes a dataframe, an Arrow table, a 2-D array or a list of dicts. If any is refused, none is learned."""
        batch = unpack(X)
        with self._lock:
            self._learner.learn(batch if y is None else self._labelled(batch, column_of(y)))
        return self

    def predict_one(self, x: Record, attribute: Name | None = None) -> Any:
        """None before anything is learned."""
        return self._predictions([record_of(x)], attribute)[0] if self.count else None

    def predict_proba_one(self, x: Record, attribute: Name | None = None) -> dict[Any, float]:
        if not self.count:
            return {}
        values, probabilities = self._probabilities([record_of(x)], attribute)
        return dict(zip(values, probabilities[0].tolist(), strict=True))

    def predict_many(self, X: Any, attribute: Name | None = None) -> pandas.Series:
        import pandas

        return pandas.Series(self._predictions(unpack(X), attribute), _index(X), name=self._name(attribute))

    def predict_proba_many(self, X: Any, attribute: Name | None = None) -> pandas.DataFrame:
        import pandas

        values, probabilities = self._probabilities(unpack(X), attribute)
        return pandas.DataFrame(probabilities, _index(X), values)

    def complete_one(self, x: Record) -> dict[Any, Any]:
        """The object with the attributes and parts that it probably lacks."""
        with self._lock:
            return complete(self._learner, record_of(x))

    def recognise_one(self, x: Record, attribute: Name | None = None) -> dict[str, Any]:
        """`seen` before?; its `category` and `concept`; and the cost: `inspected`, `levels` and `read`.

        With `attribute`, that is hidden, and attention stops as soon as it is sure of it.
        """
        return {name: column.tolist()[0] for name, column in self._recognitions([record_of(x)], attribute).items()}

    def recognise_many(self, X: Any, attribute: Name | None = None) -> pandas.DataFrame:
        import pandas

        return pandas.DataFrame(self._recognitions(unpack(X), attribute), _index(X))

    def set_weights(self, weights: Mapping[str, float]) -> None:
        """Weighs attributes anew, without learning again."""
        with self._lock:
            self._learner.forest.set_weights(weights)
            self.weights = weights

    @property
    def count(self) -> int:
        """How many objects have been learned."""
        return self._learned.count if self._learned else 0

    @property
    def root(self) -> Concept | None:
        """The hierarchy as it stands. It must not be used after more is learned."""
        return self._hierarchy().root

    @property
    def root_of_parts(self) -> Concept | None:
        return self._hierarchy().root_of_parts

    @checked
    def show(self, depth: int = DEPTH) -> str:
        with self._lock:
            return as_text(outline(self._hierarchy(), depth))

    @checked
    def draw(self, path: Place, depth: int = DEPTH) -> None:
        """Writes a picture: SVG, PNG or PDF, by the suffix."""
        from icarus.concepts.picture import draw

        with self._lock:
            draw(outline(self._hierarchy(), depth), user_path(path))

    @checked
    def save(self, path: Place) -> None:
        """Replaces the concepts in that memory, and keeps whatever else it holds."""
        with self._lock:
            storage.replace_concepts(user_path(path), self._learner.forest)

    @classmethod
    @checked
    def load(cls, path: Place, target: Name = "class", *, agent: int | None = None, **options: Any) -> Self:
        """Of a run with private memories, that of one `agent`, or else all pooled. It runs no code from the file."""
        changed = {name: options.pop(name) for name in ("acuity", "cutoff", "weights") if name in options}
        forest = storage.open_concepts(user_path(path), agent, **changed)
        options.setdefault("regression", str(target) in forest.vocabulary.columns)
        concepts = cls(target, acuity=forest.acuity, cutoff=forest.cutoff, weights=forest.vocabulary.weights, **options)
        concepts._learned = Learner(forest, concepts._nominal_names())
        return concepts

    # scikit-learn's protocol, without importing it.

    def fit(self, X: Any, y: Any = None) -> Self:
        """Starts afresh."""
        with self._lock:
            before, self._learned = self._learned, None
            try:
                self.learn_many(X, y)
                self._learner.refuse_unknown([*self._nominal_names(), *map(str, self.weights or ())])
                return self
            except UsageError:
                self._learned = before
                raise

    def partial_fit(self, X: Any, y: Any = None, classes: Any = None) -> Self:
        with self._lock:
            self.learn_many(X, y)
            for value in () if classes is None or self.regression else np.asarray(classes).tolist():
                self._learner.forest.vocabulary.feature(self._name(), plain(value), learning=True)
        return self

    def predict(self, X: Any) -> Array:
        return _array(self._predictions(unpack(X), None))

    def predict_proba(self, X: Any) -> Array:
        """A column for each of `classes_`."""
        return self._probabilities(unpack(X), None)[1]

    def score(self, X: Any, y: Any) -> float:
        """Accuracy, or R² for regression."""
        predicted, truth = self.predict(X), np.ravel(y)
        if self.regression:
            return float(1 - np.mean((predicted - truth) ** 2) / np.var(truth))
        return float(np.mean(predicted == truth))

    @property
    def classes_(self) -> Array:
        if not self.count or self.regression:
            raise AttributeError("classes_")
        return _array(self._learner.forest.vocabulary.values(self._name())[0])

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **params: Any) -> Self:
        """`acuity`, `cutoff`, `weights` and `nominal` take effect at the next `fit`."""
        for name, value in params.items():
            if name not in self.get_params():
                raise UsageError(f"there is no parameter {name!r}{did_you_mean(name, self.get_params())}")
            setattr(self, name, value)
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return self.count > 0

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, RegressorTags, Tags, TargetTags

        inputs = InputTags(allow_nan=True, string=True, categorical=True, dict=True, sparse=True)
        if self.regression:
            return Tags("regressor", TargetTags(False), regressor_tags=RegressorTags(), input_tags=inputs)
        return Tags("classifier", TargetTags(False), classifier_tags=ClassifierTags(), input_tags=inputs)

    def __repr__(self) -> str:
        return f"Concepts({self.target!r})"

    def _repr_html_(self) -> str:
        from icarus.pages import page

        return page("memory.html", title=repr(self), trees=outline(self._hierarchy(), DEPTH + 1), lines=[])

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            learned = self._learned and (memory_of(self._learned.forest), self._learned.nominal)
        return {**self.__dict__, "_lock": None, "_learned": learned}

    def __setstate__(self, state: dict[str, Any]) -> None:
        learned = state["_learned"] and Learner(forest_of(state["_learned"][0]), state["_learned"][1])
        self.__dict__.update(state, _lock=threading.RLock(), _learned=learned)

    @property
    def _learner(self) -> Learner:
        if self._learned is None:
            forest = Forest(self.acuity, self.cutoff, self.weights)
            forest.plant(2)
            self._learned = Learner(forest, self._nominal_names())
        return self._learned

    def _name(self, attribute: Name | None = None) -> str:
        return str(self.target if attribute is None else attribute)

    def _nominal_names(self) -> Collection[str]:
        return [str(self.nominal)] if isinstance(self.nominal, Name | np.integer) else [*map(str, self.nominal)]

    def _hierarchy(self) -> Hierarchy:
        return self._learner.hierarchy()

    def _expect_labels(self) -> None:
        if self.regression:
            self._learner.forest.vocabulary.fractional.add(self._name())
        else:
            self._learner.nominal.add(self._name())

    def _labelled(self, batch: Batch, labels: Any) -> Batch:
        count = len(batch) if isinstance(batch, list) else batch[0]
        if len(labels) != count:
            raise UsageError(f"y has {len(labels):,} values for {count:,} instances")
        if not self.regression and has_fractions(labels):
            raise UsageError("y has fractions, which are no classes; use Concepts(regression=True)")
        self._expect_labels()
        if isinstance(batch, list):
            values = labels.tolist() if isinstance(labels, np.ndarray) else labels.to_pylist()
            return [_with_label(record, self._name(), label) for record, label in zip(batch, values, strict=True)]
        return count, {**batch[1], self._name(): labels}

    def _predictions(self, batch: Batch, attribute: Name | None) -> list[Any]:
        with self._lock:
            pieces = self._learner.recall(batch, self._name(attribute), self.attention)
            return [value for guesses in pieces for value in guesses.values]

    def _probabilities(self, batch: Batch, attribute: Name | None) -> tuple[list[Any], Array]:
        with self._lock:
            learner, attribute = self._learner, self._name(attribute)
            if learner.is_numeric(attribute):
                raise UsageError(
                    f"{attribute!r} is numeric; to get probabilities, name it in `nominal` before learning"
                )
            values = learner.forest.vocabulary.values(attribute)[0]
            pieces = [guesses.probabilities for guesses in learner.recall(batch, attribute, self.attention)]
            return values, np.concatenate([np.zeros((0, len(values))), *pieces])

    def _recognitions(self, batch: Batch, attribute: Name | None) -> dict[str, Array]:
        with self._lock:
            return recognise(self._learner, batch, None if attribute is None else str(attribute), self.attention)


def _with_label(record: Record, name: str, label: Any) -> Record:
    labelled: dict[Any, Any] = {**record, name: label}
    if name.isdecimal():
        labelled.pop(int(name), None)
    return labelled


def _index(data: Any) -> Any:
    return data.index if hasattr(data, "iloc") else None


def _array(values: list[Any]) -> Array:
    return np.array(values, object if any(type(value) is str for value in values) else None)
