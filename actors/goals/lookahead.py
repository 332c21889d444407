"""The search for the next few literals, which Tilde and FOIL share. One literal alone often gains nothing."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from icarus.actors.goals.bindings import Conjunction, Corpus, Refinement, Table, TooManyBindings, renumbered
from icarus.runtime.module import Array

LOOKAHEAD, BEAM = 6, 8
BITS_A_LITERAL = 1.0
_SPARE_ROWS = 10_000

Judge = Callable[[Array], tuple[Array, Array]]
"""From what is covered, in rows of counts by class: the gain in bits, and the most that it could become."""


class Candidate(NamedTuple):
    worth: float
    tests: Conjunction


class _Step(NamedTuple):
    before: Conjunction
    table: Table
    refinement: Refinement


def candidates(corpus: Corpus, start: Table, classes: Array, judge: Judge, beam: int = BEAM) -> list[Candidate]:
    """Those that gain anything, best first. `classes` has a row for each origin, with its weight in each class."""
    facts = sum(len(corpus.examples[each].state) for each in np.unique(start.cells[:, 0]).tolist())
    most_rows = _SPARE_ROWS + 2 * (len(start.origins) + facts)
    tables, seen, found = [(Conjunction(), start)], set[int](), list[Candidate]()
    best = -np.inf
    for _ in range(LOOKAHEAD if corpus.effort_left > 0 else 2):
        steps = [step for before, table in tables for step in _new_steps(corpus, before, table, most_rows, seen)]
        if not steps:
            break
        ways = np.array([np.bincount(table.origins[each.rows], minlength=len(classes)) for _, table, each in steps])
        costs = BITS_A_LITERAL * np.array([len(before + each.tests) for before, _, each in steps])
        gains, hopes = judge((ways > 0) @ classes)
        for index in np.argsort(costs - gains, kind="stable")[:beam].tolist():
            if gains[index] > 1e-6:
                before, _, refinement = steps[index]
                found.append(Candidate(gains[index] - costs[index], before + refinement.tests))
                best = max(best, found[-1].worth)
        hopeful = np.flatnonzero((hopes - costs - BITS_A_LITERAL > best) & (hopes > gains + 1e-6))
        sizes, unevenness = ways.sum(axis=1), ways.std(axis=1) / ways.mean(axis=1)
        # Beside those that gain most go those that have lost least: with few bindings, as FOIL's determinate literals
        # have, or with more for some origins than for others, which further literals may turn into none.
        keys = (sizes, -hopes, costs - gains), (sizes, costs, -gains, -hopes), (sizes, costs, -unevenness, -hopes)
        orders = [np.lexsort(np.round(each, 6)) for each in keys]
        chosen = dict.fromkeys(each for order in orders for each in order[np.isin(order, hopeful)][:beam].tolist())
        tables = [(before + each.tests, each.of(table)) for before, table, each in map(steps.__getitem__, chosen)]
    return sorted(found, key=lambda each: -each.worth)


def simplified(corpus: Corpus, start: Table, tests: Conjunction, will_do: Callable[[Array], bool]) -> Conjunction:
    """Leaves out each literal without which the origins that are covered will do."""
    for index in reversed(range(len(tests))):
        fewer = renumbered(tests[:index] + tests[index + 1 :], start.cells.shape[1] - 1)
        try:
            if fewer is not None and will_do(np.unique(corpus.matched(start, fewer).origins)):
                return simplified(corpus, start, fewer, will_do)
        except TooManyBindings:
            continue
    return tests


def _new_steps(corpus: Corpus, before: Conjunction, table: Table, most_rows: int, seen: set[int]) -> Iterator[_Step]:
    """Conjunctions that bind the same objects are one, whatever the order of their literals."""
    marks = _scrambled(table.cells[:, 1:]).sum(axis=1) + _scrambled(~table.origins)
    squares = marks * marks
    seen.add(int(squares.sum()))
    for refinement in corpus.refinements(table, most_rows):
        if not len(refinement.rows):
            continue
        if refinement.added is None:
            signature = int(squares.take(refinement.rows).sum())
        else:
            extended = marks.take(refinement.rows) + _scrambled(refinement.added).sum(axis=1)
            signature = int(extended @ extended)
        if signature not in seen:
            seen.add(signature)
            yield _Step(before, table, refinement)


def _scrambled(numbers: Array) -> Array:
    spread = (numbers + 1) * 0x5851F42D4C957F2D
    return np.asarray(spread ^ (spread >> 29))
