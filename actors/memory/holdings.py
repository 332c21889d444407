"""What a shard holds of the hierarchies of objects, and how it recognises and learns with them."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

import numpy as np

from icarus.actors.memory.attention import Gaze
from icarus.actors.memory.forest import Forest
from icarus.actors.memory.hierarchies import OBJECTS, PARTS, copy_in
from icarus.actors.memory.instances import Instances, is_object, send_to
from icarus.actors.memory.packed import Packed
from icarus.actors.memory.packing import pack
from icarus.actors.memory.pool import NONE, OWN
from icarus.actors.memory.recall import Mixture, mix, number_weights, value_weights
from icarus.actors.memory.saved import Memory
from icarus.actors.memory.tables import Table, encode_table
from icarus.actors.messages import Answers, Things
from icarus.knowledge.schema import BeliefSection, RecognitionSection
from icarus.runtime.module import Array


class Holding(ABC):
    """Nothing here may depend on what else is in the forest, since that depends on how a run is laid out."""

    def __init__(self, section: RecognitionSection) -> None:
        self._section, self._beliefs = section, list(section.beliefs.values())
        self._asked = {belief.attribute for belief in self._beliefs}
        self.forest = self._new_forest()

    @abstractmethod
    def start_from(self, memory: Memory) -> None: ...

    @abstractmethod
    def learn(self, things: Things) -> None: ...

    @abstractmethod
    def dump(self) -> Any: ...

    @abstractmethod
    def load(self, dumps: Iterable[Any]) -> None: ...

    @abstractmethod
    def _attend(self, instances: Instances, agents: Array, asked: list[int]) -> tuple[Gaze, Array]:
        """Also gives the category of each row that settled."""

    @abstractmethod
    def _searches(self, instances: Instances, agents: Array) -> list[tuple[Array, Array | int, Array | None]]:
        """For each source: each object's tree, if it is here; its parts' tree; and its category, if known already."""

    def answer(self, things: Things) -> Answers:
        instances = self._encode(things, self._asked, learning=False)
        searches, objects = self._searches(instances, things.agents), is_object(instances)
        count, sources = len(things.agents), 1 + len(searches)
        answers = Answers(
            np.zeros(count, bool),
            np.zeros((count, len(things.nominal) + len(things.numeric)), bool),
            np.zeros((count, len(self._beliefs))),
            np.zeros((sources, count), np.int64),
            np.zeros(count, bool),
            np.zeros((sources, count)),
            np.zeros((sources, count, len(self._beliefs), 2)),
        )
        if self._section.attention:
            self._answer_by_attention(things, instances, answers)
        for source, (trees, part_trees, categories) in enumerate(searches, 1):
            rows = np.flatnonzero((trees != NONE) & ~answers.settled)
            if not len(rows):
                continue
            trees = np.where(answers.settled, NONE, trees)
            found = self.forest.retrieve(send_to(instances, trees, np.where(trees == NONE, NONE, part_trees)), count)
            leaves = instances.rows["leaf"][objects][rows]
            answers.categories[source, rows] = 1 + (
                self.forest.categories(leaves) if categories is None else categories[rows]
            )
            answers.seen[rows] |= found.seen[objects][rows]
            self._add_evidence(answers, source, rows, mix(self.forest.pool, found.nodes[rows], found.scores[rows]))
        return answers

    def _answer_by_attention(self, things: Things, instances: Instances, answers: Answers) -> None:
        forest, objects = self.forest, is_object(instances)
        asked = [forest.attribute_number(belief.attribute, numeric=belief.value is None) for belief in self._beliefs]
        gaze, categories = self._attend(instances, things.agents, asked)
        rows = np.flatnonzero(gaze.settled[objects])
        shown = [forest.attribute_number(name, numeric=False) for name in things.nominal]
        shown += [forest.attribute_number(name, numeric=True) for name in things.numeric]
        answers.settled[rows], answers.read[rows] = True, gaze.read[objects][rows][:, shown]
        answers.categories[0, rows] = 1 + categories[objects][rows]
        mixture = mix(forest.pool, gaze.at[objects][rows, None], np.zeros((len(rows), 1)))
        self._add_evidence(answers, 0, rows, mixture)
        for index, belief in enumerate(self._beliefs):
            answers.tolerances[rows, index] = self._tolerance(belief, instances.rows["tree"][objects][rows])

    def _tolerance(self, belief: BeliefSection, trees: Array) -> Array | float:
        if belief.value is not None:
            return 0.5
        sharpness = self.forest.pool.sharpness[trees, OWN, self.forest.vocabulary.columns[belief.attribute]]
        return np.asarray(0.5 / np.sqrt(np.where(sharpness > 0, sharpness, np.inf)))

    def _add_evidence(self, answers: Answers, source: int, rows: Array, mixture: Mixture) -> None:
        pool, vocabulary = self.forest.pool, self.forest.vocabulary
        answers.scales[source, rows] = mixture.scale
        for index, belief in enumerate(self._beliefs):
            if belief.value is None:
                weights, amounts, _ = number_weights(pool, mixture, vocabulary.columns[belief.attribute])
            else:
                values, features = vocabulary.values(belief.attribute)
                weights, amounts = value_weights(pool, mixture, features), np.array([belief.value == v for v in values])
            if weights.shape[1]:  # a running sum is not changed by the zeros of values that others have met
                answers.sums[source, rows, index] = np.cumsum([weights, weights * amounts], axis=2)[:, :, -1].T

    def _encode(self, things: Things, hidden: Iterable[str], *, learning: bool) -> Instances:
        vocabulary = self.forest.vocabulary
        for name in (*things.nominal, *(belief.attribute for belief in self._beliefs if belief.value is not None)):
            vocabulary.nominal(name)
        for name in (*things.numeric, *(belief.attribute for belief in self._beliefs if belief.value is None)):
            vocabulary.column(name)
        if (names := sorted(vocabulary.columns)) != list(vocabulary.columns):
            self.forest.arrange_columns(names)
        return encode_table(vocabulary, Table(*things[1:]), set(hidden), learning=learning)

    def _new_forest(self) -> Forest:
        return Forest(self._section.acuity, self._section.cutoff, self._section.weights)


class PrivateHolding(Holding):
    """A hierarchy for each agent of a cohort."""

    def __init__(self, section: RecognitionSection, agents: range) -> None:
        super().__init__(section)
        self._agents = agents
        self.forest.plant(2 * len(agents))

    def start_from(self, memory: Memory) -> None:
        if memory.hierarchies:
            rows = np.arange(len(self._agents))
            copy_in(self.forest, memory, (rows + self._agents.start) % memory.hierarchies, rows)

    def learn(self, things: Things) -> None:
        instances = self._encode(things, (), learning=True)
        self.forest.learn(send_to(instances, *self._trees(things.agents)))

    def dump(self) -> Any:
        return {"first": self._agents.start, "trees": pack(self.forest, np.arange(2 * len(self._agents)))._asdict()}

    def load(self, dumps: Iterable[Any]) -> None:
        rows = np.arange(len(self._agents))
        for dump in dumps:
            copy_in(self.forest, Memory((Packed(**dump["trees"]),)), rows + self._agents.start - dump["first"], rows)

    def _attend(self, instances: Instances, agents: Array, asked: list[int]) -> tuple[Gaze, Array]:
        gaze = self.forest.attend(send_to(instances, *self._trees(agents)), asked, settle=True)
        return gaze, self.forest.categories(gaze.at)

    def _searches(self, instances: Instances, agents: Array) -> list[tuple[Array, Array | int, Array | None]]:
        return [(*self._trees(agents), None)]

    def _trees(self, agents: Array) -> tuple[Array, Array]:
        first = 2 * (agents - self._agents.start)
        return first + OBJECTS, first + PARTS
