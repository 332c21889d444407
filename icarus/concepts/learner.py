"""One hierarchy of concepts, with all that can be asked of it in terms of instances."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from icarus.actors.memory.forest import Forest
from icarus.actors.memory.hierarchies import OBJECTS, PARTS
from icarus.actors.memory.instances import ROW, Instances, is_object, send_to, some_objects
from icarus.actors.memory.pool import MAX_INSTANCES, NONE
from icarus.actors.memory.reading import Hierarchy
from icarus.actors.memory.recall import Mixture, mix, number_weights, value_weights
from icarus.actors.memory.records import PARTS as PARTS_KEY
from icarus.actors.memory.records import Record, RecordEncoder
from icarus.actors.memory.tables import encode_table
from icarus.actors.memory.vocabulary import Value, stem
from icarus.concepts.frames import Columns, as_records, as_table
from icarus.runtime.errors import UsageError, did_you_mean
from icarus.runtime.module import Array

Batch = tuple[int, Columns] | list[Record]
_CELLS_AT_ONCE = 1 << 20


class Guesses(NamedTuple):
    """What is recalled of one attribute, for some objects."""

    values: list[Any]
    certainty: Array
    """The probability of a nominal value, or the standard deviation of a number."""
    probabilities: Array | None


class Learner:
    def __init__(self, forest: Forest, nominal: Collection[str]) -> None:
        """The forest's first hierarchy is the one."""
        vocabulary = forest.vocabulary
        self.forest = forest
        # Numbers that were learned as names stay names.
        self.nominal = {*nominal} | {
            vocabulary.attributes[attribute]
            for attribute, value in zip(vocabulary.attribute_of, vocabulary.value_of, strict=True)
            if type(value) in (int, float)
        }
        self._encoder = RecordEncoder(vocabulary, self.nominal, (), learning=True)
        self._shape, self._room_left = (0, 0, 0), 0
        self._view = NONE, Hierarchy(forest, OBJECTS, PARTS)

    @property
    def count(self) -> int:
        return int(self.forest.sizes(np.array([OBJECTS]))[0])

    def hierarchy(self) -> Hierarchy:
        if self._view[0] != self.count:
            self._view = self.count, Hierarchy(self.forest, OBJECTS, PARTS)
        return self._view[1]

    def unknown(self, names: Iterable[str]) -> list[str]:
        """Those that name no attribute, sequence or nested table that was learned."""
        vocabulary = self.forest.vocabulary
        others = [name for name in names if not (name in vocabulary.features or name in vocabulary.columns)]
        stems = {stem(name) for name in vocabulary.names()} if others else set()
        return [name for name in others if name not in stems and name != PARTS_KEY]

    def refuse_unknown(self, names: Iterable[str]) -> None:
        for name in self.unknown(names):
            raise UsageError(f"there is no attribute {name!r}{did_you_mean(name, self.forest.vocabulary.names())}")

    def learn(self, batch: Batch) -> None:
        fractional = set(self.forest.vocabulary.fractional)
        try:
            self.forest.learn(self.encode(batch, (), learning=True)[0])
        except UsageError:
            self.forest.vocabulary.fractional = fractional
            self.forest.forget_unlearned()
            raise
        self._room_left = 0

    def learn_record(self, record: Record) -> None:
        """The same for one record, without a batch's fixed costs."""
        self._room_left -= 1
        if self._room_left < 0 or type(record) is not dict:
            self.learn([record])
            self._room_left = MAX_INSTANCES - int(self.forest.sizes(np.array([OBJECTS, PARTS])).max())
            return
        try:
            instances = self._composite(record) if PARTS_KEY in record else self._simple(record)
        except UsageError:
            self.forest.forget_unlearned()
            raise
        self.forest.learn_rows(instances, 0)

    def encode(self, batch: Batch, hidden: Collection[str], *, learning: bool) -> tuple[Instances, int]:
        vocabulary = self.forest.vocabulary
        count = len(batch) if isinstance(batch, list) else batch[0]
        if isinstance(batch, list):
            records: Any = batch
        else:
            columns = {name: column for name, column in batch[1].items() if name not in hidden}
            if (table := as_table(count, columns, self.nominal)) is not None:
                return send_to(encode_table(vocabulary, table, (), learning=learning), OBJECTS, PARTS), count
            records = as_records(count, columns)
        instances = RecordEncoder(vocabulary, self.nominal, hidden, learning).encode(records)
        return send_to(instances, OBJECTS, PARTS), count

    def is_numeric(self, attribute: str) -> bool:
        """An attribute that has been both is what it was more often."""
        forest, root = self.forest, self.forest.pool.trees["root"][OBJECTS]
        if root == NONE:
            raise UsageError("nothing has been learned yet")
        forest.follow_vocabulary()
        whole = mix(forest.pool, np.array([[root]], np.int64), np.zeros((1, 1)))
        column = forest.vocabulary.columns.get(attribute)
        numbers = 0 if column is None else number_weights(forest.pool, whole, column)[0].sum()
        texts = value_weights(forest.pool, whole, forest.vocabulary.values(attribute)[1]).sum()
        if not numbers + texts:
            hint = did_you_mean(attribute, set(forest.vocabulary.names()) - {attribute}).partition("; choose")[0]
            raise UsageError(f"no object has been learned with the attribute {attribute!r}{hint}")
        return bool(numbers > texts)

    def recall(self, batch: Batch, attribute: str, attention: bool) -> Iterator[Guesses]:
        """Goes through the batch in pieces."""
        numeric = self.is_numeric(attribute)
        values, features = self.forest.vocabulary.values(attribute)
        asked = [self.forest.attribute_number(attribute, numeric=numeric)]
        for instances, count in self.pieces(batch, [attribute], len(values)):
            mixture = self._mixture(instances, count, asked if attention else None)
            yield self.number(mixture, attribute) if numeric else self.value(mixture, values, features)

    def pieces(self, batch: Batch, hidden: Collection[str], width: int = 0) -> Iterator[tuple[Instances, int]]:
        if not isinstance(batch, list) and self.count:
            self._check_columns([name for name in batch[1] if name not in hidden], hidden)
        instances, count = self.encode(batch, hidden, learning=False)
        size = max(1, _CELLS_AT_ONCE // max(width, len(self.forest.vocabulary.attributes), 100))
        if 0 < count <= size:
            yield instances, count
            return
        for start in range(0, count, size):
            yield some_objects(instances, start, start + size), min(size, count - start)

    def value(self, mixture: Mixture, values: list[Value], features: Array) -> Guesses:
        weights = value_weights(self.forest.pool, mixture, features)
        probabilities = weights / weights.sum(axis=1, keepdims=True)
        return Guesses(
            [values[best] for best in weights.argmax(axis=1).tolist()], probabilities.max(axis=1), probabilities
        )

    def number(self, mixture: Mixture, attribute: str) -> Guesses:
        """The mean; or, if the attribute has only ever been whole, as codes and counts are, the median, which is."""
        weights, means, variances = number_weights(self.forest.pool, mixture, self.forest.vocabulary.columns[attribute])
        weights = weights / weights.sum(axis=1, keepdims=True)
        mean = (weights * means).sum(axis=1)
        deviation = np.sqrt((weights * (variances + (means - mean[:, None]) ** 2)).sum(axis=1))
        if attribute in self.forest.vocabulary.fractional:
            return Guesses(mean.tolist(), deviation, None)
        rows, order = np.arange(len(means)), np.argsort(means, axis=1)
        middle = order[rows, (np.take_along_axis(weights, order, axis=1).cumsum(axis=1) >= 0.5).argmax(axis=1)]
        return Guesses([round(median) for median in means[rows, middle].tolist()], deviation, None)

    def _check_columns(self, names: list[str], hidden: Collection[str]) -> None:
        if names and len(self.unknown(names)) == len(names):
            known = [name for name in self.forest.vocabulary.names() if name not in hidden][:3]
            raise UsageError(f"no column was learned: it has {names[:3]}, where the memory has {known}")
        if (
            names[-1:] == [f"x{len(names) - 1}"]
            and not self.unknown([f"x{len(names)}"])
            and not {*hidden} & {f"x{len(names)}"}
        ):
            raise UsageError(f"the array has {len(names)} columns, and more were learned")

    def _mixture(self, instances: Instances, count: int, asked: list[int] | None) -> Mixture:
        forest, objects = self.forest, is_object(instances)
        if asked is not None:
            gaze = forest.attend(instances, asked, settle=True)
            instances.rows["tree"][gaze.settled] = NONE
        found = forest.retrieve(instances, count)
        if asked is not None:
            settled = gaze.settled[objects]
            found.nodes[settled, 0], found.scores[settled, 0] = gaze.at[gaze.settled], 0.0
        return mix(forest.pool, found.nodes, found.scores)

    def _simple(self, record: Record) -> Instances:
        """It makes no array."""
        features: list[int] = []
        numbers = self._encoder.describe(record, features)
        known, columns, longest = self._shape
        if known != len(self.forest.vocabulary.value_of) or columns != len(numbers) or len(features) > longest:
            self._prepare(max(longest, len(features)))
        if features:
            self._one.features[: len(features)] = features
        if numbers:
            self._numbers[:] = numbers
        self._stop[0] = len(features)
        return self._one

    def _composite(self, record: Record) -> Instances:
        instances = self._encoder.encode([record])
        trees = instances.rows["tree"]
        trees[:-1], trees[-1] = PARTS, OBJECTS
        self._room_left -= len(trees)
        self.forest.follow_vocabulary()
        return instances

    def _prepare(self, longest: int) -> None:
        vocabulary = self.forest.vocabulary
        self.forest.follow_vocabulary()
        if (len(vocabulary.columns), longest) != self._shape[1:] or not self._shape[0]:
            rows = np.array([(0, 0, NONE, NONE, 0, OBJECTS, NONE)], ROW)
            self._one = Instances(rows, np.zeros(longest, np.int32), np.zeros((1, len(vocabulary.columns))))
            self._stop, self._numbers = rows["stop"], self._one.numbers[0]
        self._shape = len(vocabulary.value_of), len(vocabulary.columns), longest
