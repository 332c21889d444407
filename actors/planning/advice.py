"""Retrieval for the planner: how promising each applicable action is, by the cases in memory."""

from typing import NamedTuple

import numpy as np

from icarus.actors.memory.cases import Library, Recall, chance_of_being_chosen
from icarus.actors.memory.pool import Pool
from icarus.actors.planning.features import MOST_FEATURES, Survey, Words, add_colours, outline_action, survey_state
from icarus.actors.planning.lookahead import urgency
from icarus.actors.planning.relaxation import Relaxation
from icarus.actors.planning.states import State
from icarus.actors.planning.task import Task
from icarus.runtime.kernels import inlined, kernel, wide
from icarus.runtime.module import Array

_REMEMBERED = 1 << 14
_RETRIEVAL_WORK = 150
"""For each feature."""


class Advice(NamedTuple):
    recall: Recall
    codes: Array
    """Of the features that memory knows, in rising order."""
    features: Array
    found: Array
    signatures: Array
    chances: Array
    """Of descriptions that this attempt has met, placed by their signatures."""


def known_features(words: Words, library: Library) -> tuple[Array, Array]:
    vocabulary = library.forest.vocabulary
    names = zip(map(vocabulary.attributes.__getitem__, vocabulary.attribute_of), vocabulary.value_of, strict=True)
    codes = np.array([words.code(attribute, value) for attribute, value in names], np.int64)
    features = np.flatnonzero((codes >= 0) & (library.recall().rates > 0))
    features = features[np.argsort(codes[features])]
    return codes[features], features


def new_advice(library: Library, codes: Array, features: Array, actions: int) -> Advice:
    found, size = np.empty(MOST_FEATURES, np.int64), min(_REMEMBERED, 16 * actions + 1)
    return Advice(library.recall(), codes, features, found, np.zeros(size, np.uint64), np.zeros(size))


@kernel
def weigh_actions(
    task: Task,
    state: State,
    relaxation: Relaxation,
    survey: Survey,
    pool: Pool,
    advice: Advice,
    actions: Array,
    chances: Array,
) -> None:
    """The relaxation must be the state's."""
    survey_state(state, relaxation, survey)
    for index in range(len(actions)):
        signature = outline_action(task, state, relaxation, survey, actions[index])
        slot = wide(signature >> np.uint64(1)) % len(advice.chances)  # type: ignore[arg-type]
        if advice.signatures[slot] != signature:
            count = 0
            for code in survey.codes[: add_colours(survey, actions[index])]:
                place = _place_of(advice.codes, code)
                if place < len(advice.codes) and advice.codes[place] == code:
                    advice.found[count], count = advice.features[place], count + 1
            advice.signatures[slot] = signature
            advice.chances[slot] = chance_of_being_chosen(pool, advice.recall, advice.found[:count])
            state.tally[0]["work"] += _RETRIEVAL_WORK * count
        # Of equally promising actions, the one for the nearest subgoal is first.
        chances[index] = advice.chances[slot] * (1 + 1e-9 / (1 + urgency(task, relaxation, actions[index])))


@inlined
def _place_of(codes: Array, code: int) -> int:
    low, high = 0, len(codes)
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if codes[middle] < code else (low, middle)
    return low
