"""The state in hand: its true atoms as flags and as a list, and what actions do to it."""

from typing import NamedTuple

import numpy as np

from icarus.actors.planning.task import Task, span
from icarus.runtime.kernels import called, inlined, unsigned
from icarus.runtime.module import Array
from icarus.runtime.randomness import mix

_TALLY = np.dtype([("size", "i8"), ("hash", "u8"), ("changes", "i8"), ("work", "i8"), ("expanded", "i8")])


class State(NamedTuple):
    tally: Array
    truth: Array
    members: Array
    """The true atoms that are not derived."""
    places: Array
    changes: Array
    """The literals that the last action made true."""
    applicable: Array


def new_state(task: Task) -> State:
    atoms = len(task.is_marker)
    members, places = np.zeros((2, atoms), np.int32)
    changes = np.zeros(len(task.effects.items), np.int32)
    return State(
        np.zeros(1, _TALLY), np.zeros(atoms, np.uint8), members, places, changes, np.zeros(len(task.costs), np.int32)
    )


def take_work(state: State) -> int:
    """What kernels have charged to it since the last call."""
    work, state.tally["work"] = int(state.tally["work"][0]), 0
    return work


@inlined
def holds(state: State, literal: int) -> bool:
    return bool(state.truth[unsigned(literal >> 1)] != literal & 1)


@inlined
def all_hold(state: State, literals: Array) -> bool:
    for literal in literals:  # noqa: SIM110
        if not holds(state, literal):
            return False
    return True


@inlined
def can_fire(task: Task, state: State, rule: int) -> bool:
    for place in span(task.needs, rule):
        literal = task.needs.items[place]
        if not holds(state, literal) and not task.is_marker[unsigned(literal >> 1)]:
            return False
    return True


@inlined
def _flip(state: State, atom: int) -> None:
    tally = state.tally[0]
    tally["hash"] ^= mix(np.uint64(0), np.uint64(atom))
    state.truth[atom] ^= 1
    if state.truth[atom]:
        state.members[tally["size"]], state.places[atom] = atom, tally["size"]
        tally["size"] += 1
    else:
        tally["size"] -= 1
        last = state.members[state.places[atom]] = state.members[tally["size"]]
        state.places[last] = state.places[atom]


@called
def load(task: Task, state: State, atoms: Array) -> None:
    tally = state.tally[0]
    for place in range(tally["size"]):
        state.truth[state.members[place]] = 0
    tally["size"] = tally["hash"] = 0
    for atom in atoms:
        _flip(state, atom)
    tally["work"] += 2 * len(atoms)
    derive(task, state)


@called
def derive(task: Task, state: State) -> None:
    for atom in task.derived:
        state.truth[atom] = 0
    for stratum in range(len(task.recursive)):
        again = True
        while again:
            again = False
            for axiom in range(task.strata[stratum], task.strata[stratum + 1]):
                head = task.effects.items[task.effects.first[axiom]] >> 1
                if not state.truth[head] and can_fire(task, state, axiom):
                    state.truth[head], again = 1, task.recursive[stratum]
            state.tally[0]["work"] += 2 * (task.strata[stratum + 1] - task.strata[stratum])


@called
def apply(task: Task, state: State, action: int) -> None:
    """Derived atoms stay as they were until `derive` is called. What is both deleted and added is true."""
    changes, count, tally = state.changes, 0, state.tally[0]
    for place in span(task.effects, action):
        literal = task.effects.items[place]
        if not task.is_marker[literal >> 1]:
            changes[count], count = literal, count + 1
            continue
        for user in span(task.users, literal):
            tally["work"] += 2
            if can_fire(task, state, task.users.items[user]):
                for inner in span(task.effects, task.users.items[user]):
                    changes[count], count = task.effects.items[inner], count + 1
    tally["work"] += 4 + 2 * count
    for negative in (1, 0):
        for index in range(count):
            literal = changes[index]
            if literal >= 0 and literal & 1 == negative:
                if holds(state, literal):
                    changes[index] = -1
                else:
                    _flip(state, literal >> 1)
    tally["changes"] = count


@called
def undo(state: State) -> None:
    for index in range(state.tally[0]["changes"]):
        if state.changes[index] >= 0:
            _flip(state, state.changes[index] >> 1)


@called
def step(task: Task, state: State, action: int) -> None:
    apply(task, state, action)
    derive(task, state)


@called
def find_applicable(task: Task, state: State) -> int:
    """Returns how many there are."""
    size, count, tried = state.tally[0]["size"], 0, 0
    for index in range(size + len(task.derived) + 1):
        atom = len(state.truth)
        if index < size:
            atom = state.members[index]
        elif index < size + len(task.derived):
            atom = task.derived[index - size]
            if not state.truth[atom]:
                continue
        for place in span(task.watchers, atom):
            action, tried = task.watchers.items[place], tried + 1
            if can_fire(task, state, action):
                state.applicable[count], count = action, count + 1
    state.tally[0]["work"] += size + 2 * tried
    return count
