"""Where objects fall in a hierarchy, whether they were seen before, and what it costs to find out."""

import numpy as np

from icarus.actors.memory.instances import Instances, is_object, object_of
from icarus.actors.memory.pool import NONE
from icarus.concepts.learner import Batch, Learner
from icarus.runtime.module import Array

_COLUMNS = {"seen": bool, "category": int, "concept": int, "inspected": int, "levels": int, "read": int}


def recognise(learner: Learner, batch: Batch, attribute: str | None, attention: bool) -> dict[str, Array]:
    asked = [learner.forest.attribute_number(attribute, numeric=learner.is_numeric(attribute))] if attribute else []
    pieces = [
        _recognise(learner, instances, count, asked if attention else None)
        for instances, count in learner.pieces(batch, [attribute] if attribute else [])
    ]
    return {
        name: np.concatenate([np.zeros(0, kind), *(piece[name].astype(kind) for piece in pieces)])
        for name, kind in _COLUMNS.items()
    }


def _recognise(learner: Learner, instances: Instances, count: int, asked: list[int] | None) -> dict[str, Array]:
    forest, rows, objects = learner.forest, instances.rows, is_object(instances)
    found = forest.retrieve(instances, count)
    sizes = rows["stop"] - rows["start"] + (~np.isnan(instances.numbers)).sum(axis=1)
    nodes, read = rows["leaf"][objects], np.bincount(object_of(instances), sizes, count)
    levels, above = np.zeros(count, int), nodes
    while (above := np.where(above == NONE, NONE, forest.pool.nodes["parent"][above])).max() != NONE:
        levels += above != NONE
    inspected = levels * read
    if asked is not None:
        gaze = forest.attend(instances, asked, settle=True)
        simple, settled = gaze.at[objects] != NONE, gaze.settled[objects]
        nodes, levels = np.where(simple, gaze.at[objects], nodes), np.where(simple, gaze.levels[objects], levels)
        inspected = np.where(simple, gaze.inspected[objects], inspected)
        # To predict what it could not settle, it reads everything.
        read = np.where(settled | (simple & (not asked)), gaze.read[objects].sum(axis=1), read)
    concepts = np.where(nodes == NONE, NONE, forest.pool.nodes["serial"][nodes])
    columns = found.seen[objects], forest.categories(nodes), concepts, inspected, levels, read
    return dict(zip(_COLUMNS, columns, strict=True))
