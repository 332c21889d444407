"""Charts, each with a concept hierarchy of its scenes (Langley and others, 1990, section 6.4)."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from icarus.actors.memory.charts import UNKNOWN, Chart, Visit
from icarus.actors.memory.forest import Forest
from icarus.actors.memory.instances import Instances, simple_instances
from icarus.actors.memory.recall import mix, value_weights

_PLACE, _EXITS = "\0place", "\0exits"
"""Attributes beside the looks, which no look can be taken for."""
_EXITS_WEIGHT, _BUDGET, _CANDIDATES = 8, 12, 4


class Atlas:
    def __init__(self, charts: int) -> None:
        self.charts = [Chart() for _ in range(charts)]
        self._forest, self._learned = Forest(weights={_EXITS: _EXITS_WEIGHT}), [0] * charts
        self._forest.plant(charts)
        self._forest.load_kernels(learning=True, recall=True)

    def load(self, dumps: dict[int, dict[str, Any]]) -> None:
        """Each is the first of its chart, or a later one."""
        for number, dump in dumps.items():
            self.charts[number] = Chart.load(dump)
        self._learn_scenes(list(dumps))

    def recognise(self, charts: Sequence[int], visits: Sequence[Visit]) -> list[int]:
        """The hierarchy is asked only where the way that an agent came does not lead to the place that it expects."""
        places = [self.charts[chart].identify(visit, ()) for chart, visit in zip(charts, visits, strict=True)]
        unsure = [each for each, place in enumerate(places) if place == UNKNOWN]
        found = self._candidates([charts[each] for each in unsure], [visits[each] for each in unsure])
        for each, candidates in zip(unsure, found, strict=True):
            places[each] = self.charts[charts[each]].identify(visits[each], candidates)
        return places

    def learn(self, charts: Sequence[int], visits: Sequence[Visit], recognised: Sequence[int]) -> list[int]:
        """Returns the place of each visit, which is new if it was not recognised."""
        places, known = [], {number: len(self.charts[number].places) for number in charts}
        together: dict[tuple[int, int], list[Visit]] = {}
        for number, visit, place in zip(charts, visits, recognised, strict=True):
            chart = self.charts[number]
            newer = range(known[number], len(chart.places))
            places.append(chart.enter(visit, chart.identify(visit, newer) if place == UNKNOWN and newer else place))
            together.setdefault((number, places[-1]), []).append(visit)
        for (number, place), own in together.items():
            if place != UNKNOWN:
                self.charts[number].note(place, own)
        self._learn_scenes(list(known))
        return places

    def _candidates(self, charts: Sequence[int], visits: Sequence[Visit]) -> list[list[int]]:
        """The places that the hierarchy finds likeliest for each."""
        places, features = self._forest.vocabulary.values(_PLACE)
        if not (places and visits):
            return [[] for _ in visits]
        scenes = [self._features(visit.exits, visit.looks, learning=False) for visit in visits]
        found = self._forest.retrieve(_instances(charts, scenes), len(visits), _BUDGET)
        weights = value_weights(self._forest.pool, mix(self._forest.pool, found.nodes, found.scores), features)
        likeliest = np.argsort(-weights, axis=1, kind="stable")[:, :_CANDIDATES]
        is_possible = np.take_along_axis(weights, likeliest, axis=1) > 0
        return list(np.where(is_possible, np.array(places)[likeliest], UNKNOWN).tolist())

    def _learn_scenes(self, charts: list[int]) -> None:
        trees, scenes = [], []
        for number in charts:
            chart = self.charts[number]
            for place, looks in chart.scenes[self._learned[number] :]:
                label = self._forest.vocabulary.feature(_PLACE, place, learning=True)
                scenes.append([label, *self._features(chart.places[place].exits, looks, learning=True)])
                trees.append(number)
            self._learned[number] = len(chart.scenes)
        if scenes:
            self._forest.learn(_instances(trees, scenes))

    def _features(self, exits: tuple[str, ...], looks: tuple[str, ...], *, learning: bool) -> list[int]:
        # The exits are always entered, so that they have their weight whatever other agents have met.
        feature = self._forest.vocabulary.feature
        return [
            feature(_EXITS, repr(exits), learning=True),
            *[feature(look, True, learning=learning) for look in looks],
        ]


def _instances(trees: Sequence[int], scenes: list[list[int]]) -> Instances:
    features = np.array([feature for scene in scenes for feature in scene], np.int32)
    return simple_instances(features, np.cumsum(list(map(len, scenes))), np.array(trees))
