"""FOIL (Quinlan, 1990): rules that cover the right tuples of objects, one after another, and no wrong ones."""

from functools import partial
from typing import NamedTuple

import numpy as np

from icarus.actors.goals.bindings import Conjunction, Corpus, Table
from icarus.actors.goals.lookahead import candidates, simplified
from icarus.runtime.module import Array

MAX_RULES, MAX_LITERALS = 20, 24
_MOST_EXCEPTIONS = 3
"""Rules that cover a single tuple. More of them would only be learning mistakes in the examples."""


class Clause(NamedTuple):
    body: Conjunction
    """Its first variables are the head's."""
    right: int
    wrong: int


def foil(corpus: Corpus, tuples: Array, is_right: Array) -> list[Clause]:
    """`tuples` has an example and some of its objects in each row."""
    clauses, uncovered = list[Clause](), is_right.copy()
    while uncovered.any() and len(clauses) < MAX_RULES:
        rows = np.flatnonzero(uncovered | ~is_right)
        start = Table(tuples[rows], rows)
        body = _specialised(corpus, start, is_right)
        wrong = (~is_right[np.unique(corpus.matched(start, body).origins)]).sum()
        body = simplified(corpus, start, body, partial(_has_at_most, wrong, ~is_right))
        rows = np.unique(corpus.matched(start, body).origins)
        clauses.append(Clause(body, len(rows) - wrong, wrong))
        uncovered[rows] = False
        if sum(clause.right == 1 for clause in clauses) >= _MOST_EXCEPTIONS:
            break
    return clauses


def foil_gain(before: Array, after: Array) -> Array:
    """In bits. The last axis has the numbers of right and of wrong tuples."""
    right = after[..., 0]
    return np.asarray(right * np.log2(np.maximum(right, 1) / after.sum(axis=-1).clip(1) * before.sum() / before[0]))


def _specialised(corpus: Corpus, table: Table, is_right: Array) -> Conjunction:
    body = Conjunction()
    while len(body) < MAX_LITERALS and not is_right[table.origins].all():
        origins, numbers = np.unique(table.origins, return_inverse=True)
        classes = np.column_stack([is_right[origins], ~is_right[origins]]).astype(float)
        found = candidates(corpus, table._replace(origins=numbers), classes, partial(_judge, classes.sum(axis=0)))
        if not found:
            break
        body, table = body + found[0].tests, corpus.matched(table, found[0].tests)
    return body


def _judge(before: Array, after: Array) -> tuple[Array, Array]:
    return foil_gain(before, after), foil_gain(before, after * [1, 0])


def _has_at_most(most: int, flags: Array, origins: Array) -> bool:
    return bool(flags[origins].sum() <= most)
