"""Turns a plan into cases: at each step the operator that was chosen, and any rejected one that looks different."""

from typing import NamedTuple

import numpy as np

from icarus.actors.memory.cases import Cases
from icarus.actors.planning.budget import DONE, FULL, PAUSED, SLICE, Room, Working
from icarus.actors.planning.features import MOST_FEATURES, Survey, Words, add_colours, outline_action, survey_state
from icarus.actors.planning.relaxation import Relaxation, new_relaxation, relax
from icarus.actors.planning.states import State, find_applicable, load, new_state, step, take_work
from icarus.actors.planning.task import Task
from icarus.runtime.kernels import inlined, kernel, wide
from icarus.runtime.module import Array

_MOST_A_STEP = 64
_STEP, _CASES, _CODES = range(3)


class Notes(NamedTuple):
    progress: Array
    signatures: Array
    cases: Array
    """Where its codes end, and whether it was chosen."""
    codes: Array


def cases_of(
    task: Task, start: Array, goal: Array, plan: Array, words: Words, survey: Survey, room: Room
) -> Working[Cases]:
    state, relaxation, progress = new_state(task), new_relaxation(task, goal), np.zeros(3, np.int64)
    room.take(16 * _MOST_A_STEP * len(plan))
    cases, signatures = np.zeros((_MOST_A_STEP * len(plan), 2), np.int64), np.zeros(_MOST_A_STEP, np.uint64)
    notes, outcome = Notes(progress, signatures, cases, np.zeros(2 * _MOST_A_STEP * MOST_FEATURES, np.int64)), PAUSED
    while outcome != DONE:
        outcome = _follow(task, state, relaxation, survey, start, plan, notes)
        yield take_work(state)
        if outcome == FULL:
            notes = notes._replace(codes=room.grown(notes.codes, len(notes.codes) + 1))
    codes, features = np.unique(notes.codes[: progress[_CODES]], return_inverse=True)
    stops, chosen = cases[: progress[_CASES]].T
    return Cases(list(map(words.name, codes.tolist())), features.astype(np.int32), stops, chosen.astype(bool))


@kernel
def _follow(
    task: Task, state: State, relaxation: Relaxation, survey: Survey, start: Array, plan: Array, notes: Notes
) -> int:
    progress = notes.progress
    if not progress[_STEP]:
        load(task, state, start)
    while progress[_STEP] < len(plan):
        if progress[_CODES] + _MOST_A_STEP * MOST_FEATURES > len(notes.codes):
            return FULL
        if state.tally[0]["work"] >= SLICE:
            return PAUSED
        relax(task, state, relaxation)
        survey_state(state, relaxation, survey)
        noted = 0
        for index in range(-1, find_applicable(task, state)):
            action = wide(plan[progress[_STEP]] if index < 0 else state.applicable[index])
            if noted < _MOST_A_STEP and _is_new(
                notes.signatures, noted, outline_action(task, state, relaxation, survey, action)
            ):
                for code in survey.codes[: add_colours(survey, action)]:
                    notes.codes[progress[_CODES]] = code
                    progress[_CODES] += 1
                notes.cases[progress[_CASES], 0], notes.cases[progress[_CASES], 1] = progress[_CODES], index < 0
                progress[_CASES], noted = progress[_CASES] + 1, noted + 1
        state.tally[0]["work"] += 3_000 * noted  # what learning them will take
        step(task, state, plan[progress[_STEP]])
        progress[_STEP] += 1
    return DONE


@inlined
def _is_new(signatures: Array, count: int, signature: np.uint64) -> bool:
    for earlier in signatures[:count]:
        if earlier == signature:
            return False
    signatures[count] = signature
    return True
