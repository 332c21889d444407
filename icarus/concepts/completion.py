"""Fills in what an object lacks: its own attributes, those of its parts, and whole parts."""

from typing import Any

import numpy as np

from icarus.actors.memory.pool import NONE
from icarus.actors.memory.reading import Concept
from icarus.actors.memory.recall import mix
from icarus.actors.memory.records import PARTS as PARTS_KEY
from icarus.actors.memory.records import Record, is_missing, parts_of
from icarus.actors.memory.vocabulary import stem
from icarus.concepts.learner import Learner

_ABSENCE = 0.01
"""Parts may be missing, so their lack only breaks ties: an object that is known as it stands needs nothing more."""


def complete(learner: Learner, record: Record) -> dict[Any, Any]:
    """The likeliest leaf says what is missing. The object's own attributes are then recalled as usual."""
    forest, (instances, _) = learner.forest, learner.encode([record], (), learning=False)
    found, rows = forest.retrieve(instances, 1, absence=_ABSENCE), instances.rows
    hierarchy, mixture = learner.hierarchy(), mix(forest.pool, found.nodes, found.scores)

    def filled(given: Record, row: int, role: int) -> dict[Any, Any]:
        whole = {name: value for name, value in given.items() if not is_missing(value)}
        if rows["leaf"][row] == NONE:
            return whole
        leaf, known = Concept(hierarchy, int(rows["leaf"][row])), {PARTS_KEY, *map(str, whole)}
        for name, value in (leaf if role == NONE else Concept(hierarchy, role)).prototype().items():
            if name not in known and stem(name) not in known:
                whole[name] = value if rows["object"][row] < 0 or isinstance(value, set) else recalled(name)
        parts, taken, part = [], set(), rows["first_part"][row]
        for each in parts_of(given):
            parts.append(filled(each, part, int(found.roles[part])))
            taken.add(found.roles[part])
            part = rows["next_part"][part]
        usual = [each for each in leaf.roles if each.node not in taken and 2 * each.count >= leaf.count]
        return whole | {PARTS_KEY: parts + [each.prototype() for each in usual]} if parts or usual else whole

    def recalled(name: str) -> Any:
        if learner.is_numeric(name):
            return learner.number(mixture, name).values[0]
        return learner.value(mixture, *forest.vocabulary.values(name)).values[0]

    return filled(record, int(np.flatnonzero(rows["object"] == 0)[0]), NONE)
