"""Matches conjunctions against many states at once. A table has a row for each way to bind the variables."""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import combinations, islice, product
from typing import NamedTuple

import numpy as np

from icarus.knowledge.examples import Example
from icarus.knowledge.logic import EQUALS
from icarus.runtime.module import Array

ANY = 0
"""In a denial, an argument that may be anything. Variables count from 1, since column 0 is the example."""
_MOST_ROWS, _ROWS_A_JOIN_COSTS = 5_000_000, 1_000
_MOST_PATTERNS = 64


class Test(NamedTuple):
    predicate: str
    variables: tuple[int, ...]
    positive: bool = True


Conjunction = tuple[Test, ...]


class Table(NamedTuple):
    cells: Array
    """The example, and then the object of each variable. It is laid out column by column."""
    origins: Array
    """Which of the things to be told apart each row bears on."""


class Refinement(NamedTuple):
    tests: Conjunction
    rows: Array
    """Of the table that it refines. One may occur several times."""
    added: Array | None = None
    """The objects of its new variables."""

    def of(self, table: Table) -> Table:
        columns = table.cells.T.take(self.rows, axis=1)
        columns = columns if self.added is None else np.vstack([columns, self.added.T])
        return Table(columns.T, table.origins[self.rows])


class TooManyBindings(Exception):
    pass


class Corpus:
    """Objects are numbered through all examples, so that joining on one also keeps to its example."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self.examples, self.objects = examples, list[dict[str, int]]()
        self.effort_left = 0
        """In rows that joins give. Once it is spent searches are shallow, so that the unlearnable ends too."""
        self.size, facts = 0, dict[str, list[list[int]]]()
        for number, example in enumerate(examples):
            atoms = [*example.state, *(goal.atom for goal in example.goals or ())]
            names = sorted({name for atom in atoms for name in atom[1:]})
            self.objects.append(objects := {name: place for place, name in enumerate(names, self.size)})
            self.size += len(names)
            for fact in sorted(example.state):
                facts.setdefault(fact[0], []).append([number, *map(objects.__getitem__, fact[1:])])
        self._indices = {
            name: [self._index(np.array(facts[name]), place) for place in range(len(facts[name][0]))]
            for name in sorted(facts)
        }
        self.arities = {name: len(indices) - 1 for name, indices in self._indices.items()}

    def refinements(self, table: Table, most_rows: int) -> Iterator[Refinement]:
        """Each literal that could come next, and holds or fails for some rows."""
        width = table.cells.shape[1]
        for predicate, indices in self._indices.items():
            for place, variable in [*product(range(1, len(indices)), range(1, width)), (0, 0)]:
                try:
                    rows, facts = self._join(table, predicate, place, variable, most_rows)
                except TooManyBindings:
                    continue
                if len(rows):
                    yield from _patterns(table, predicate, place, variable, rows, facts)
        for one, other in combinations(range(1, width), 2):
            if (equal := table.cells[:, one] == table.cells[:, other]).any():
                yield Refinement((Test(EQUALS, (one, other), False),), np.flatnonzero(~equal))
                yield Refinement((Test(EQUALS, (one, other)),), np.flatnonzero(equal))

    def matched(self, table: Table, tests: Iterable[Test]) -> Table:
        """New variables must be numbered in the order in which they come. It may raise TooManyBindings."""
        for test in tests:
            table = self._refinement(table, test).of(table)
        return table

    def _refinement(self, table: Table, test: Test) -> Refinement:
        if test.predicate == EQUALS:
            one, other = table.cells[:, test.variables].T
            return Refinement((test,), np.flatnonzero((one == other) == test.positive))
        places, width = list(enumerate(test.variables, 1)), table.cells.shape[1]
        known = [(place, variable) for place, variable in places if ANY < variable < width]
        rows, facts = self._join(table, test.predicate, *(known or [(0, 0)])[0], _MOST_ROWS)
        for place, variable in known[1:]:
            agree = facts[:, place] == table.cells[rows, variable]
            rows, facts = rows[agree], facts[agree]
        if not test.positive:
            return Refinement((test,), _others(rows, table))
        return Refinement((test,), rows, facts[:, [place for place, variable in places if variable >= width]])

    def _index(self, facts: Array, place: int) -> tuple[Array, Array, Array]:
        counts = np.bincount(facts[:, place], minlength=self.size if place else len(self.examples))
        return counts, np.cumsum(counts), facts[np.argsort(facts[:, place], kind="stable")]

    def _join(self, table: Table, predicate: str, place: int, variable: int, most_rows: int) -> tuple[Array, Array]:
        """Pairs of a row and a fact that has the row's object of that variable in that place."""
        (counts, ends, facts), keys = self._indices[predicate][place], table.cells[:, variable]
        counts = counts.take(keys)
        totals = counts.cumsum()
        if not (total := totals[-1] if len(totals) else 0):
            return keys[:0], facts[:0]
        if total > most_rows:
            raise TooManyBindings
        self.effort_left -= total + _ROWS_A_JOIN_COSTS
        rows = np.arange(len(keys)).repeat(counts)
        return rows, facts.take((ends.take(keys) - totals).take(rows) + np.arange(total), axis=0)


def _patterns(
    table: Table, predicate: str, place: int, variable: int, rows: Array, facts: Array
) -> Iterator[Refinement]:
    """Each other argument is a new variable, or an old one with which it ever agrees. That makes types needless."""
    width, others = table.cells.shape[1], [each for each in range(1, facts.shape[1]) if each != place]
    columns = table.cells.T.take(rows, axis=1) if others else table.cells
    agrees = {each: columns == facts[:, each] for each in others}
    met = {each: (agrees[each][1:].any(axis=1).nonzero()[0] + 1).tolist() for each in others}
    # Only later places may be old, since a join on an earlier one has been made too.
    choices = [[ANY, *(met[each] if 0 < place < each else ())] for each in others]
    for choice in islice(product(*choices), _MOST_PATTERNS):
        pattern = {place: variable, **dict(zip(others, choice, strict=True))}
        kept = reduce(np.logical_and, [agrees[each][pattern[each]] for each in others if pattern[each]], np.True_)
        own, arguments = rows[kept] if kept.ndim else rows, range(1, facts.shape[1])
        if len(rest := _others(own, table)):
            yield Refinement((Test(predicate, tuple(map(pattern.__getitem__, arguments)), False),), rest)
        new = {each: number for number, each in enumerate((each for each in others if not pattern[each]), width)}
        test, added = Test(predicate, tuple(map((pattern | new).__getitem__, arguments))), facts[:, list(new)]
        if new or len(rest):
            yield Refinement((test,), own, (added[kept] if kept.ndim else added) if new else None)
        if clashes := [(each, old) for each in new for old in met[each]]:
            kept = kept & ~reduce(np.logical_or, [agrees[each][old] for each, old in clashes])
            apart = [Test(EQUALS, (old, new[each]), False) for each, old in clashes]
            yield Refinement((test, *apart), rows[kept], added[kept])


def _others(rows: Array, table: Table) -> Array:
    flags = np.ones(len(table.origins), bool)
    flags[rows] = False
    return flags.nonzero()[0]


def renumbered(tests: Iterable[Test], given: int) -> Conjunction | None:
    """Beyond the `given` ones, variables are numbered as they come. None if a denial needs one that nothing binds."""
    numbers, result = {variable: variable for variable in range(given + 1)}, []
    for test in tests:
        if (test.predicate == EQUALS or not test.positive) and not numbers.keys() >= set(test.variables):
            return None
        result.append(test._replace(variables=tuple(numbers.setdefault(each, len(numbers)) for each in test.variables)))
    return tuple(result)
