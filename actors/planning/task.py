"""A ground task as arrays: rules over literals. A literal is twice its atom, plus 1 if it is negated."""

from typing import NamedTuple

import numpy as np

from icarus.actors.planning.budget import NONE
from icarus.actors.planning.reachability import Instantiated
from icarus.runtime.kernels import inlined, kernel
from icarus.runtime.module import Array

UNREACHED = 1 << 30
WAITING_BITS = 24


class Lists(NamedTuple):
    first: Array
    items: Array


class Task(NamedTuple):
    needs: Lists
    effects: Lists
    users: Lists
    """The rules that need each literal."""
    watchers: Lists
    """For each atom, the actions that are tried when it is true. A last list has those that are always tried."""
    costs: Array
    """Of the actions, which are the first rules. Conditional effects follow, then axioms, then their negations."""
    strata: Array
    """Where each stratum's axioms begin, and where the last ends."""
    recursive: Array
    is_marker: Array
    derived: Array
    denied: Array
    """The atoms whose negations some rule needs."""
    needless: Array
    """The rules that need nothing."""
    waiting: Array
    """How many literals each rule needs."""
    unreached: Array
    """The cost at which the relaxation starts each literal. It is 0 for negations that nothing needs."""


@inlined
def span(lists: Lists, index: int) -> range:
    return range(np.uint64(lists.first[index]), np.uint64(lists.first[index + 1]))


def task_of(
    ground: Instantiated, actions: int, strata: Array, recursive: Array, is_marker: Array, *, derives: bool
) -> Task:
    """Unless the domain itself `derives` predicates, no goal can be that a derived atom is false."""
    needs = Lists(ground.first_need, ground.needs[: ground.first_need[-1]])
    effects = Lists(ground.first_effect, ground.effects[: ground.first_effect[-1]])
    derived = effects.items[effects.first[strata[0]] :] >> 1
    atoms = len(is_marker)
    if len(derived):
        is_derived = np.bincount(derived, minlength=atoms) > 0
        if derives or is_derived[needs.items[needs.items & 1 == 1] >> 1].any():
            needs, effects, atoms = _with_negations(needs, effects, strata, recursive, atoms)
        derived = np.flatnonzero(is_derived).astype(np.int32)
    users = _inverse(needs, 2 * atoms)
    uses, watched = np.diff(users.first), np.zeros(actions, np.int32)
    _choose_watches(needs, uses, watched, atoms)
    unreached = np.full(2 * atoms, UNREACHED, np.int32)
    unreached[1::2] *= uses[1::2] > 0
    waiting = np.diff(needs.first).astype(np.int64)
    return Task(
        needs,
        effects,
        users,
        _inverse(Lists(np.arange(actions + 1, dtype=np.int32), watched), atoms + 1),
        ground.costs[:actions],
        strata,
        recursive,
        np.concatenate([is_marker, np.zeros(atoms - len(is_marker), bool)]),
        derived,
        uses[1::2].nonzero()[0],
        (waiting == 0).nonzero()[0],
        waiting,
        unreached,
    )


def _with_negations(
    needs: Lists, effects: Lists, strata: Array, recursive: Array, atoms: int
) -> tuple[Lists, Lists, int]:
    """Rules that tell the relaxation how a derived atom becomes false: each of its axioms must fail in some literal.

    Each axiom gets an atom that says it fails. A recursive atom may be false for lack of a ground, so that comes free.
    """
    axioms = np.arange(strata[0], strata[-1])
    heads, is_flat = effects.items[effects.first[axioms]], ~recursive.repeat(np.diff(strata))
    sizes, failures = np.diff(needs.first)[axioms], 2 * (atoms + np.arange(len(axioms)))
    literals = needs.items[needs.first[strata[0]] :]
    negated, of_head = np.unique(heads, return_inverse=True)
    grouped = failures[is_flat][np.argsort(of_head[is_flat], kind="stable")]
    new_sizes = np.concatenate([np.ones(len(literals), int), np.bincount(of_head[is_flat], minlength=len(negated))])
    new_effects = np.concatenate([failures.repeat(sizes), negated ^ 1])
    return (
        _extended(needs, new_sizes, np.concatenate([literals ^ 1, grouped])),
        _extended(effects, np.ones(len(new_effects), int), new_effects),
        atoms + len(axioms),
    )


def _extended(lists: Lists, sizes: Array, items: Array) -> Lists:
    first = np.concatenate([lists.first, lists.first[-1] + np.cumsum(sizes)])
    return Lists(first.astype(np.int32), np.concatenate([lists.items, items]).astype(np.int32))


def _inverse(lists: Lists, count: int) -> Lists:
    inverse = Lists(np.zeros(count + 1, np.int32), np.zeros(len(lists.items), np.int32))
    _invert(lists, inverse)
    return inverse


@kernel
def _invert(lists: Lists, inverse: Lists) -> None:
    for item in lists.items:
        inverse.first[item] += 1
    for item in range(1, len(inverse.first)):
        inverse.first[item] += inverse.first[item - 1]
    for owner in range(len(lists.first) - 2, NONE, -1):
        for place in span(lists, owner):
            item = lists.items[place]
            inverse.first[item] -= 1
            inverse.items[inverse.first[item]] = owner


@kernel
def _choose_watches(needs: Lists, uses: Array, watched: Array, atoms: int) -> None:
    """An atom that few rules need is seldom true."""
    for action in range(len(watched)):
        watched[action], fewest = atoms, UNREACHED
        for place in span(needs, action):
            literal = needs.items[place]
            if not literal & 1 and uses[literal] < fewest:
                watched[action], fewest = literal >> 1, uses[literal]
