"""A pool of hierarchies together with its vocabulary: what Python code calls the kernels through."""

import functools
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from icarus.actors.memory import classit
from icarus.actors.memory.acuity import reweigh_all
from icarus.actors.memory.attention import Attributes, Gaze, attend, new_gaze, new_survey
from icarus.actors.memory.instances import MAX_LABELS, ROW, Instances
from icarus.actors.memory.pool import MAX_INSTANCES, NONE, STAGED, TREE, Pool, new_pool, with_room
from icarus.actors.memory.recall import tally
from icarus.actors.memory.retrieval import BUDGET, USUAL_ABSENCE, Retrieved, retrieve, room_for
from icarus.actors.memory.vocabulary import UNKNOWN, Vocabulary, checked_weights
from icarus.knowledge.concept_options import ACUITY, CUTOFF, RANGES
from icarus.runtime import kernels
from icarus.runtime.errors import UsageError
from icarus.runtime.module import Array

_ROWS_AT_ONCE = 50_000
"""Between them, Python can take a Ctrl-C."""

NO_INSTANCES = Instances(np.zeros(0, ROW), np.zeros(0, np.int32), np.zeros((0, 0)))


@functools.cache
def _learner() -> Callable[[Pool, Instances, int], int]:
    return kernels.unchecked(classit.learn, new_pool(ACUITY, CUTOFF), NO_INSTANCES, 0)


class Forest:
    def __init__(
        self, acuity: float = ACUITY, cutoff: float = CUTOFF, weights: Mapping[str, float] | None = None
    ) -> None:
        for name, value in {"acuity": acuity, "cutoff": cutoff}.items():
            low, high = RANGES[name]
            if not (isinstance(value, int | float | np.number) and low <= value <= high):
                raise UsageError(f"{name}: should be from {low:g} to {high:g}, not {value!r}")
        self.acuity, self.cutoff = float(acuity), float(cutoff)
        self.vocabulary = Vocabulary(weights or {})
        self.pool = new_pool(self.acuity, self.cutoff)
        self._attribute_of = np.zeros(0, np.int64)
        self._weighed = 0

    def plant(self, count: int) -> Array:
        """Adds empty trees, and returns their numbers."""
        pool, trees = self.pool, np.zeros(count, TREE)
        trees["root"] = NONE
        sharpness = np.concatenate([pool.sharpness, np.zeros((count, *pool.sharpness.shape[1:]))])
        self.pool = pool._replace(trees=np.concatenate([pool.trees, trees]), sharpness=sharpness)
        return np.arange(len(pool.trees), len(pool.trees) + count)

    def sizes(self, trees: Array) -> Array:
        roots = self.pool.trees["root"][trees]
        return np.where(roots == NONE, 0, self.pool.nodes["count"][roots])

    def learn(self, instances: Instances) -> None:
        self.follow_vocabulary()
        trees = instances.rows["tree"]
        if self.sizes(trees[trees != NONE]).max(initial=0) + len(trees) > MAX_INSTANCES:
            raise UsageError(f"a hierarchy may hold at most {MAX_INSTANCES:,} instances")
        self.pool = with_room(self.pool, 2 * len(trees), 6 * len(instances.features))  # a guess, to spare copying
        for start in range(0, len(trees), _ROWS_AT_ONCE):
            self.learn_rows(instances._replace(rows=instances.rows[: start + _ROWS_AT_ONCE]), start)

    def learn_rows(self, instances: Instances, row: int) -> None:
        """From this row on. The pool must have followed the vocabulary."""
        try:
            row = _learner()(self.pool, instances, row)
            while row < len(instances.rows):
                self.pool = with_room(self.pool, entries=int(self.pool.state["wanted"][0]))
                row = classit.learn(self.pool, instances, row)
        except BaseException:
            self._finish_instance(instances)
            raise

    def retrieve(
        self, instances: Instances, objects: int, budget: int = BUDGET, absence: float = USUAL_ABSENCE
    ) -> Retrieved:
        self.follow_vocabulary()
        longest = int((instances.rows["stop"] - instances.rows["start"]).max(initial=0))
        parts = min(STAGED, len(instances.rows) - objects + 1)
        self.pool = with_room(self.pool, entries=6 * (longest + MAX_LABELS) * parts)
        found = room_for(objects, len(instances.rows), budget)
        retrieve(self.pool, instances, absence, found)
        return found

    def attend(self, instances: Instances, asked: Sequence[int], settle: bool, gaze: Gaze | None = None) -> Gaze:
        """Sorts each simple object down its tree, going on with an earlier gaze if given.

        `asked` numbers the attributes to be predicted. With `settle`, it stops at a concept that is sure of them.
        """
        self.follow_vocabulary()
        vocabulary, rows = self.vocabulary, instances.rows
        names = [*vocabulary.attributes, *vocabulary.columns]
        askable = [index for index in sorted(range(len(names)), key=names.__getitem__) if index not in asked]
        weights = np.array([vocabulary.weight(name) for name in names])
        attributes = Attributes(self._attribute_of, weights, np.array(askable), np.array(asked if settle else [], int))
        gaze, survey = gaze or new_gaze(len(rows), len(names)), new_survey(len(names))
        simple = (rows["object"] >= 0) & (rows["first_part"] == NONE) & (rows["tree"] != NONE)
        gaze.at[:] = np.where(simple, self.pool.trees["root"][rows["tree"]], NONE)
        moving = np.flatnonzero(gaze.at != NONE)
        while len(moving):
            attend(self.pool, instances, moving[np.argsort(gaze.at[moving])], attributes, survey, gaze)
            moving = moving[gaze.moving[moving]]
        return gaze

    def attribute_number(self, name: str, *, numeric: bool) -> int:
        """As attention numbers them. It holds until the vocabulary gains an attribute."""
        vocabulary = self.vocabulary
        if numeric:
            return len(vocabulary.attributes) + vocabulary.columns[name]
        return vocabulary.attribute_of[vocabulary.features[name][None]]

    def categories(self, nodes: Array) -> Array:
        """The serial numbers of the nodes' ancestors just under the root: the basic level. NONE stays NONE."""
        parents = self.pool.nodes["parent"]
        while (deep := (nodes != NONE) & (parents[nodes] != NONE) & (parents[parents[nodes]] != NONE)).any():
            nodes = np.where(deep, parents[nodes], nodes)
        return np.where(nodes == NONE, NONE, self.pool.nodes["serial"][nodes])

    def set_weights(self, weights: Mapping[str, float]) -> None:
        """Hierarchies keep their shape."""
        self.vocabulary.weights, self._weighed = checked_weights(weights), 0
        self.pool = self.pool._replace(number_weights=np.zeros(0))
        self.weigh_features(np.zeros(0), 0)

    def weigh_features(self, weights: Array, start: int) -> None:
        """Gives single features their weights, from this one on. No concept may have those, unless it is the first."""
        self.follow_vocabulary()
        self.pool.feature_weights[start : len(weights)] = weights[start:]
        if not start:
            self.pool.nodes["overlaps"][: self.pool.state["nodes"][0]] = np.nan
            reweigh_all(self.pool)

    def follow_vocabulary(self) -> None:
        """Makes room for the attributes and values that have appeared."""
        vocabulary = self.vocabulary
        if len(vocabulary.columns) != len(self.pool.number_weights):
            self.arrange_columns(list(vocabulary.columns))
        known, features = self._weighed, len(vocabulary.attribute_of)
        if known == features:
            return
        if features > len(self._attribute_of):
            self._attribute_of = np.resize(self._attribute_of, 2 * features)
            longer = np.resize(self.pool.feature_weights, 2 * features)
            self.pool = self.pool._replace(feature_weights=longer, in_hand=np.zeros(len(longer), np.uint32))
        added = self._attribute_of[known:features] = vocabulary.attribute_of[known:]
        weights = {index: vocabulary.weight(vocabulary.attributes[index]) for index in set(added)}
        self.pool.feature_weights[known:features] = list(map(weights.__getitem__, added))
        self._weighed = features

    def forget_unlearned(self) -> None:
        """Drops the attributes and values that came with instances which were then refused."""
        self.vocabulary.truncate(max(self._weighed, UNKNOWN + 1), self.pool.moments.shape[2])

    def arrange_columns(self, names: list[str]) -> None:
        """Puts the numeric attributes in this order, which is that of the kernels' sums."""
        pool, vocabulary = self.pool, self.vocabulary
        used, places = int(pool.state["nodes"][0]), {name: place for place, name in enumerate(names)}
        moved = [places[name] for name in vocabulary.columns][: pool.moments.shape[2]]
        moments, sharpness = (np.zeros((*each.shape[:2], len(names))) for each in (pool.moments, pool.sharpness))
        moments[:used, :, moved], sharpness[:, :, moved] = pool.moments[:used], pool.sharpness
        weights = np.array([vocabulary.weight(name) for name in names], float)
        self.pool, vocabulary.columns = (
            pool._replace(moments=moments, sharpness=sharpness, number_weights=weights),
            places,
        )

    def load_kernels(self, *, learning: bool = False, recall: bool = False, attention: bool = False) -> None:
        pool, numbers = self.pool, np.zeros(0, np.int64)
        if learning:
            _learner()
        if recall:
            found = room_for(0, 0, 1)
            kernels.load(retrieve, pool, NO_INSTANCES, USUAL_ABSENCE, found)
            kernels.load(tally, pool, found.nodes, found.scores, numbers, numbers, found.scores)
        if attention:
            attributes = Attributes(numbers, np.zeros(0), numbers, numbers)
            kernels.load(attend, pool, NO_INSTANCES, numbers, attributes, new_survey(0), new_gaze(0, 0))

    def _finish_instance(self, instances: Instances) -> None:
        """An interrupt may come while an instance waits for room, half way down its tree."""
        row = int(self.pool.state["row"][0])
        while self.pool.state["resume_at"][0] != NONE:
            self.pool = with_room(self.pool, entries=int(self.pool.state["wanted"][0]))
            classit.learn(self.pool, instances._replace(rows=instances.rows[: row + 1]), row)
