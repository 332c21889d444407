"""Motor schemas in concept hierarchies: those observed, and each agent's pairs of those it has practised."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from icarus.actors.memory.forest import Forest
from icarus.actors.memory.instances import Instances, send_to
from icarus.actors.memory.pool import NONE
from icarus.actors.memory.recall import mix, value_weights
from icarus.actors.memory.tables import Table, encode_table
from icarus.actors.motor.viewer_schemas import Schema, through
from icarus.knowledge.arm import LINE
from icarus.runtime.module import Array

_ACUITY, _SEARCHED = 0.5, 24


class Index:
    """Hierarchies whose instances are numbered schemas, described by named groups of numbers."""

    def __init__(self, trees: int, schemas: int) -> None:
        self._forest, self._numbers = Forest(_ACUITY, 0.0, {"schema": 0}), list(range(schemas))
        self._forest.plant(trees)
        self._forest.load_kernels(learning=True, recall=True)

    def add(self, trees: Array, schemas: Array, description: Mapping[str, Array]) -> None:
        if len(trees):
            self._forest.learn(self._instances(trees, {"schema": (schemas, self._numbers)}, description))

    def weights(self, trees: Array, description: Mapping[str, Array]) -> Array:
        """For each description, how well each schema fits it. Those that the search did not come near get 0."""
        forest = self._forest
        if "schema" not in forest.vocabulary.features:
            return np.zeros((len(trees), len(self._numbers)))
        found = forest.retrieve(instances := self._instances(trees, {}, description), len(trees), _SEARCHED)
        missed = (found.nodes != instances.rows["leaf"][:, None]).all(axis=1)  # the search may end just before it
        found.nodes[missed, 0] = instances.rows["leaf"][missed]
        mixture = mix(forest.pool, found.nodes, found.scores)
        mixture.weights[forest.pool.nodes["width"][found.nodes] > 0] = 0  # a broad concept does not say which
        return value_weights(forest.pool, mixture, forest.vocabulary.values("schema")[1])

    def _instances(
        self, trees: Array, nominal: dict[str, tuple[Array, list[int]]], description: Mapping[str, Array]
    ) -> Instances:
        numeric = {f"{name}[{place}]": each for name, rows in description.items() for place, each in enumerate(rows.T)}
        table = Table(np.full(len(trees), NONE), nominal, numeric)
        return send_to(encode_table(self._forest.vocabulary, table, (), learning=bool(nominal)), trees, NONE)


class Observed:
    """Viewer-centred schemas. The first is the straight line, which needs no showing."""

    def __init__(self, schemas: Sequence[Schema]) -> None:
        self.schemas = [through(LINE, np.eye(2, 3)), *schemas]
        self.skills = list(dict.fromkeys(each.skill for each in self.schemas))
        self.templates = np.array([each.template() for each in self.schemas])
        self._skill_of = np.array([self.skills.index(each.skill) for each in self.schemas])
        self._differences = np.array([each.difference for each in self.schemas])
        self._extents = np.array([np.ptp(each.states[:, 1:4], axis=0).max() for each in self.schemas])
        # A tree for each skill, and one for all.
        self._index, numbers = Index(1 + len(self.skills), len(self.schemas)), np.arange(1, len(self.schemas))
        description = {"difference": self._differences[1:], "shape": np.array([each.shape() for each in schemas])}
        for trees in (self._skill_of[1:], np.full(len(schemas), len(self.skills))):
            self._index.add(trees, numbers, description)

    def reducing(self, differences: Array, skills: Array) -> Array:
        """The schemas that best reduce them, each of that skill, or where that is NONE, of any that comes near."""
        if len(self.schemas) == len(self.skills) and (skills != NONE).all():
            return skills
        weights = self._index.weights(np.where(skills == NONE, len(self.skills), skills), {"difference": differences})
        nearest, distances = _nearest(weights, self._differences, differences)
        will_do = distances <= 0.75 * np.linalg.norm(differences, axis=1) + 0.1 * self._extents[nearest]
        return np.where(will_do | (skills != NONE), nearest, 0)

    def recognised(self, movements: Sequence[Schema]) -> list[str]:
        shapes = np.array([each.shape() for each in movements])
        weights = self._index.weights(np.full(len(movements), len(self.skills)), {"shape": shapes})
        totals = np.stack([weights[:, self._skill_of == skill].sum(axis=1) for skill in range(len(self.skills))])
        return [self.skills[each] for each in totals.argmax(axis=0).tolist()]


class Pairs(NamedTuple):
    """A row for each agent, and in that one for each pair."""

    viewer: Array
    """The observed schema, or NONE while there is room. With `ends`, it gives the viewer-centred one."""
    ends: Array
    """Of the hand, and then of the joints: another posture makes other errors."""
    joint: Array
    """As departures from the inverse kinematic transform, so that it also serves movements near by."""
    last_error: Array
    """As a mean over the movement from which it last learned."""


class Practised:
    """Its hierarchies follow from the pairs in their order, so only those need saving."""

    def __init__(self, agents: int, room: int, joint_shape: tuple[int, ...]) -> None:
        self.pairs = Pairs(
            np.full((agents, room), NONE, np.int32),
            np.zeros((agents, room, 5 + joint_shape[1]), np.float32),
            np.zeros((agents, room, *joint_shape), np.float32),
            np.zeros((agents, room), np.float32),
        )
        self._index = Index(agents, room)

    def nearest(self, rows: Array, viewer: Array, ends: Array) -> tuple[Array, Array]:
        """The pair that each retrieves, and how far its ends are from these: infinitely, if there is none."""
        weights = self._index.weights(rows, {"ends": ends}) * (self.pairs.viewer[rows] == viewer[:, None])
        return _nearest(weights, self.pairs.ends[rows], ends)

    def add(self, rows: Array, viewer: Array, ends: Array) -> Array:
        """Returns the new pairs, or NONE for an agent that has no room."""
        has_room = self.pairs.viewer[rows, -1] == NONE
        places = np.where(has_room, (self.pairs.viewer[rows] == NONE).argmax(axis=1), NONE)
        new = rows[has_room], places[has_room]
        self.pairs.viewer[new], self.pairs.ends[new] = viewer[has_room], ends[has_room]
        self._index.add(*new, {"ends": self.pairs.ends[new]})
        return places

    def index_all(self) -> None:
        """After `pairs` has been filled from outside."""
        held = np.nonzero(self.pairs.viewer != NONE)
        self._index.add(held[0], held[1], {"ends": self.pairs.ends[held]})


def _nearest(weights: Array, known: Array, asked: Array) -> tuple[Array, Array]:
    """Of those retrieved, since likelihood weighs each coordinate by its spread, and forgives outliers."""
    distances = np.where(weights > 0, np.sqrt(((known - asked[:, None]) ** 2).sum(axis=2)), np.inf)
    return distances.argmin(axis=1), distances.min(axis=1)
