"""DAEDALUS's memory for one domain: a hierarchy of cases, each a choice of operator that was made or rejected."""

import math
from typing import Any, NamedTuple

import numpy as np

from icarus.actors.memory.counts import count_of, slots
from icarus.actors.memory.forest import Forest
from icarus.actors.memory.instances import simple_instances
from icarus.actors.memory.labyrinth import rounded
from icarus.actors.memory.packed import NODES, Packed, checked
from icarus.actors.memory.packing import graft, pack
from icarus.actors.memory.pool import MAX_CHILDREN, WEIGHT_STEPS, Pool, trimmed
from icarus.actors.memory.saved import Shelf
from icarus.runtime.kernels import called, inlined, wide
from icarus.runtime.module import Array

OUTCOME, OPERATOR = "outcome", "this operator"
_CHOSEN, _REJECTED = 2, 3
"""The features that the vocabulary gives the outcomes, which it meets first."""
_TREES = np.arange(2)
_EXPANSIONS, _SHOWN = 8, 10
_MOST_WEIGHT = 4.0
"""That of the operator, and of a feature that would tell the outcome for certain."""


class Cases(NamedTuple):
    names: list[tuple[str, str]]
    """The attributes and values that `features` stand for."""
    features: Array
    stops: Array
    """Where each case's features end."""
    chosen: Array


class Recall(NamedTuple):
    """What retrieval needs besides the pool. It holds until more is learned."""

    rates: Array
    """How common each feature is at the root."""
    usual: float
    """The weighted sum of those."""
    baselines: Array
    """For each concept, the log-likelihood of a case without any feature. NaN until it is needed."""
    frontier: Array


class Library:
    def __init__(self) -> None:
        self.forest = Forest()
        self.forest.plant(len(_TREES))
        for outcome in ("chosen", "rejected"):
            self.forest.vocabulary.feature(OUTCOME, outcome, learning=True)
        self._tallies = np.zeros((_REJECTED + 1, 2), np.int64)
        """How often each feature was in a chosen case, and in a rejected one."""
        self._weights, self._refresh_at = np.zeros(0), 0
        self._recall: Recall | None = None

    @property
    def count(self) -> int:
        return int(self._tallies[_CHOSEN, 0]) + int(self._tallies[_REJECTED, 1])

    def learn(self, cases: Cases) -> None:
        vocabulary, count = self.forest.vocabulary, len(cases.stops)
        known = np.array([vocabulary.feature(name, value, learning=True) for name, value in cases.names], np.int32)
        features = np.insert(known[cases.features], cases.stops, np.where(cases.chosen, _CHOSEN, _REJECTED))
        instances = simple_instances(features, stops := cases.stops + np.arange(1, count + 1), 0)
        self._tallies = np.pad(self._tallies, ((0, len(vocabulary.value_of) - len(self._tallies)), (0, 0)))
        np.add.at(self._tallies, (features, 1 - cases.chosen.repeat(np.diff(stops, prepend=0))), 1)
        kept = 0 if self.count >= self._refresh_at else len(self._weights)
        self._weights = np.concatenate([self._weights[:kept], self._informativeness()[kept:]])
        self.forest.weigh_features(self._weights, kept)
        self._refresh_at = self._refresh_at if kept else self.count * 3 // 2
        self.forest.learn(instances)
        self._recall = None

    def recall(self) -> Recall:
        if self._recall is None:
            rates, pool = self._tallies.sum(axis=1) / (self.count + 1), self.forest.pool
            rates[_CHOSEN : _REJECTED + 1] = 0
            usual, frontier = math.fsum(rates * self._weights), np.zeros((3, MAX_CHILDREN * _EXPANSIONS + 1))
            self._recall = Recall(rates, usual, np.full(pool.state["nodes"][0], np.nan), frontier)
        return self._recall

    def dump(self) -> dict[str, Any] | None:
        if not self.count:
            return None
        hierarchy = pack(self.forest, _TREES)._asdict()
        return {"hierarchy": hierarchy, "tallies": self._tallies, "weights": self._weights, "due": self._refresh_at}

    def trim(self) -> Library:
        self.forest.pool = trimmed(self.forest.pool)
        return self

    def copy(self) -> Library:
        return Library.load(self.dump())

    @classmethod
    def load(cls, dump: dict[str, Any] | None) -> Library:
        library = cls()
        if dump is None:
            return library
        graft(library.forest, Packed(**dump["hierarchy"]), _TREES, _TREES)
        library._tallies, library._weights, library._refresh_at = dump["tallies"].copy(), dump["weights"], dump["due"]
        library.forest.weigh_features(library._weights, 0)
        return library

    def _informativeness(self) -> Array:
        """How much of the doubt about its operator's outcome each feature removes: mutual information over entropy."""
        vocabulary = self.forest.vocabulary
        operators = [name.partition(" ")[0].removesuffix(":") for name in vocabulary.attributes]
        marks = [feature for feature, value in enumerate(vocabulary.value_of) if value == OPERATOR]
        mark_of = {operators[vocabulary.attribute_of[feature]]: feature for feature in marks}
        totals = self._tallies[np.array([mark_of.get(name, 0) for name in operators])[vocabulary.attribute_of]]
        joint = np.stack([self._tallies, np.maximum(totals - self._tallies, 0)]) + 0.25
        joint /= joint.sum(axis=(0, 2), keepdims=True)
        outcome = joint.sum(axis=0)
        information = (joint * np.log(joint / outcome / joint.sum(axis=2, keepdims=True))).sum(axis=(0, 2))
        shares = np.maximum(information, 0) / -(outcome * np.log(outcome)).sum(axis=1)
        shares[marks], shares[: _REJECTED + 1] = 1, 0
        return np.asarray(np.ceil(_MOST_WEIGHT * shares * WEIGHT_STEPS) / WEIGHT_STEPS)


def fullest(shelf: Shelf | None) -> dict[str, Any] | None:
    """Of several agents' libraries, the one with the most cases."""
    dumps = filter(None, shelf.libraries if shelf else ())
    return max(dumps, key=lambda dump: dump["tallies"][_CHOSEN : _REJECTED + 1].sum(), default=None)


def summary(dump: dict[str, Any]) -> dict[str, Any]:
    """The number of `cases`, and the `telling` features with how often an action that had them was chosen."""
    packed, tallies = Packed(**dump["hierarchy"]), dump["tallies"]
    worth = dump["weights"] * np.sqrt(tallies.sum(axis=1)) * [value != OPERATOR for value in packed.value_of]
    telling = [
        {
            "feature": f"{packed.attributes[packed.attribute_of[feature]]}: {packed.value_of[feature]}",
            "chosen": int(tallies[feature, 0]),
            "rejected": int(tallies[feature, 1]),
        }
        for feature in np.argsort(-worth, kind="stable")[:_SHOWN]
        if worth[feature]
    ]
    return {"cases": int(tallies[_CHOSEN : _REJECTED + 1].sum()), "telling": telling}


def checked_dump(dump: Any) -> dict[str, Any]:
    """Kernels check no bounds, so what comes from a file is checked here. Raises ValueError or the like."""
    packed, tallies, weights = checked(dump["hierarchy"]), dump["tallies"], dump["weights"]
    names = list(zip(packed.attribute_of.tolist(), packed.value_of, strict=True))
    if not (
        len(packed.trees) == len(_TREES)
        and packed.trees[0, NODES]
        and not packed.columns
        and (tallies.shape, tallies.dtype, weights.shape, weights.dtype) == ((len(names), 2), "i8", (len(names),), "f8")
        and ((weights >= 0) & (weights <= _MOST_WEIGHT)).all()
        and tallies.min() >= 0
        and 0 < tallies.sum(axis=1).max() <= tallies[_CHOSEN : _REJECTED + 1].sum()
        and packed.entries[:, 0].min() >= 0
        and type(dump["due"]) is int
        and Library.load(dump).forest.vocabulary.value_of == packed.value_of
    ):
        raise ValueError("its plan cases make no sense")
    return dict(dump)


@inlined
def _chance(pool: Pool, recall: Recall, node: int, feature: int, count: int) -> float:
    """Smoothed towards the root."""
    return float((count + recall.rates[feature]) / (pool.nodes[node]["count"] + 1))


@called
def _log_likelihood(pool: Pool, recall: Recall, node: int, features: Array) -> float:
    """Each feature is present or absent. For those that the concept never met, log(1 - p) is taken to be -p."""
    if np.isnan(recall.baselines[node]):
        total = rounded(-recall.usual / (pool.nodes[node]["count"] + 1))
        for slot in slots(pool, node):
            feature, count = pool.entries[slot]["feature"], pool.entries[slot]["count"]
            if count:
                met, unmet = _chance(pool, recall, node, feature, count), _chance(pool, recall, node, feature, 0)
                # Rounded, so that the sum does not depend on how the table is laid out.
                total += rounded(pool.feature_weights[feature] * (np.log1p(-met) + unmet))
        recall.baselines[node] = total
    total = recall.baselines[node]
    for feature in features:
        chance = _chance(pool, recall, node, feature, count_of(pool, node, feature))
        total += pool.feature_weights[feature] * np.log(chance / (1 - chance))
    return float(total)


@called
def chance_of_being_chosen(pool: Pool, recall: Recall, features: Array) -> float:
    """Expands the likeliest concepts best first. All that it meets vote, by their counts and likelihoods."""
    scores, nodes, unexpanded = recall.frontier[0], recall.frontier[1], recall.frontier[2]
    parent, size, best = wide(pool.trees[0]["root"]), 1, 0
    nodes[0], scores[0] = parent, -np.inf if pool.nodes[parent]["width"] else 0.0
    for _ in range(_EXPANSIONS):
        unexpanded[best], best = False, 0
        for place in range(pool.nodes[parent]["width"]):
            child = wide(pool.nodes[parent]["children"][place])
            scores[size] = np.log(pool.nodes[child]["count"]) + _log_likelihood(pool, recall, child, features)
            nodes[size], unexpanded[size], size = child, pool.nodes[child]["width"] > 0, size + 1
        for place in range(size):
            best = place if unexpanded[place] and scores[place] > scores[best] else best
        if not best:
            break
        parent = int(nodes[best])
    highest, chosen, total = -np.inf, 0.0, 0.0
    for place in range(size):
        highest = max(highest, scores[place])
    for place in range(size):
        node, weight = int(nodes[place]), np.exp(scores[place] - highest)
        chosen, total = chosen + weight * count_of(pool, node, _CHOSEN) / pool.nodes[node]["count"], total + weight
    return chosen / total
