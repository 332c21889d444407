"""A domain's rules as arrays, with the order in which grounding joins each rule's literals."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from icarus.actors.planning.rules import Rule, rules_of, type_predicate, value_atom
from icarus.knowledge.logic import OBJECT, TRUE, Domain, Formula, Literal, Type, free_variables
from icarus.knowledge.pddl.domains import MAX_ARITY
from icarus.runtime.errors import UsageError
from icarus.runtime.module import Array

START = "the start"
"""Sets off the rules that need no changing fact."""
SCAN, SCAN_EARLIER, ABSENT = range(3)
"""What a step of a join looks for: any fact taken up so far, any but the latest, or that there is none."""
MODE, BINDS, PREDICATE = range(3)
"""The columns of a step, and then come its terms. `BINDS` has a bit for each term that it is the first to meet."""
NEEDS, NEEDS_NOT, ADDS, DELETES, COSTS = range(5)
"""The modes of a rule's parts, which have the same columns."""


Row = tuple[int, ...]


class Joins(NamedTuple):
    """A term is a place in the binding, which has a rule's variables and then, from `variables` on, the constants."""

    steps: Array
    order: Array
    first_step: Array
    """Of each join, in `order`. It begins with the literal whose new fact sets it off."""
    rule: Array
    first_join: Array
    """Of each predicate."""
    parts: Array
    first_part: Array
    arity: Array
    first_slot: Array
    """Numbers each predicate's argument positions."""
    variables: int


class Program:
    """It depends on no problem, unless that has a goal which is not a list of literals."""

    def __init__(self, domain: Domain, goal: Formula = TRUE) -> None:
        self.domain, parts = domain, rules_of(domain, goal)
        self.rules = [*parts.operators, *parts.effects, *(rule for stratum in parts.strata for rule in stratum)]
        self.rules += parts.certain
        self._certain = {rule.effects[0].atom[0] for rule in parts.certain}
        first_axiom = len(parts.operators) + len(parts.effects)
        self.sections = [len(parts.operators), *accumulate(map(len, parts.strata), initial=first_axiom)]
        """Where the operators' rules end, then the effects', and then each stratum's."""
        self.recursive = np.array([_is_recursive(stratum) for stratum in parts.strata], bool)
        self.markers, self.changing = parts.markers, {each.atom[0] for rule in self.rules for each in rule.effects}
        self.types: list[Type] = [
            *dict.fromkeys([OBJECT, *(kind for rule in self.rules for _, kind in rule.variables)])
        ]
        atoms = [each.atom for rule in self.rules for each in rule.body + rule.effects]
        arities = {name: len(kinds) for name, kinds in domain.predicates.items()} | {START: 0}
        arities |= {value_atom((name,))[0]: len(kinds) for name, kinds in domain.functions.items()}
        arities |= {atom[0]: len(atom) - 1 for atom in atoms} | {type_predicate(kind): 1 for kind in self.types}
        self.predicates = {name: number for number, name in enumerate(arities)}
        self.constants = [*dict.fromkeys(term for atom in atoms for term in atom[1:] if term[0] != "?")]
        self.width = 1 + max(arities.values())
        if self.width > 1 + MAX_ARITY:
            cause = f"a condition, or an action with conditional effects, may have at most {MAX_ARITY} variables"
            widest = max(arities, key=arities.__getitem__)
            users = [
                f"action {name!r}"
                for name, rule in zip(domain.operators, parts.operators, strict=True)
                if widest in (each.atom[0] for each in rule.body + rule.effects)
            ]
            raise UsageError(": ".join([domain.label or domain.name, *users[:1], cause]))
        self._variables = max((len(rule.variables) for rule in self.rules), default=0)
        self._places = {name: self._variables + place for place, name in enumerate(self.constants)}
        self.joins = self._tabulate(np.array(list(arities.values()), np.int32))
        self.costs = np.array([operator.cost for operator in domain.operators.values()])

    def _tabulate(self, arity: Array) -> Joins:
        steps: dict[Row, int] = {}
        joins = [(*join, number) for number, rule in enumerate(self.rules) for join in self._joins_of(rule, steps)]
        joins.sort(key=lambda join: join[0])
        parts = [self._parts_of(rule) for rule in self.rules]
        return Joins(
            self._table(steps),
            np.array([step for _, order, _ in joins for step in order], np.int32),
            _starts([len(order) for _, order, _ in joins]),
            np.array([number for *_, number in joins], np.int32),
            _starts(np.bincount(np.array([join[0] for join in joins], int), minlength=len(arity))),
            self._table(part for each in parts for part in each),
            _starts(list(map(len, parts))),
            arity,
            _starts(arity),
            self._variables,
        )

    def _table(self, rows: Iterable[Row]) -> Array:
        width = PREDICATE + self.width
        return np.array([row + (0,) * (width - len(row)) for row in rows], np.int32).reshape(-1, width)

    def _row(self, rule: Rule, literal: Literal, mode: int, known: set[str]) -> Row:
        """It adds the literal's variables to those known."""
        names, binds = [name for name, _ in rule.variables], 0
        for position, term in enumerate(literal.atom[1:]):
            if term[0] == "?" and term not in known:
                binds |= 1 << position
                known.add(term)
        terms = [names.index(term) if term[0] == "?" else self._places[term] for term in literal.atom[1:]]
        return mode, binds, self.predicates[literal.atom[0]], *terms

    def _parts_of(self, rule: Rule) -> list[Row]:
        parts = [(each, NEEDS if each.positive else NEEDS_NOT) for each in rule.body if each.atom[0] in self.changing]
        parts = [(each, mode) for each, mode in parts if each.atom[0] not in self._certain]
        parts += [(each, COSTS) for each in rule.body if each.atom[0].startswith("value ")]
        parts += [(each, ADDS if each.positive else DELETES) for each in rule.effects]
        return [self._row(rule, literal, mode, set()) for literal, mode in parts]

    def _joins_of(self, rule: Rule, steps: dict[Row, int]) -> Iterator[tuple[int, list[int]]]:
        """One for each changing fact that it needs, with its predicate. Only that for the newest finds an instance."""
        needed = list(dict.fromkeys(each for each in rule.body if each.positive and each.atom[0] in self.changing))
        literals = needed or [Literal((START,))]
        triggers = len(literals)
        literals += [each for each in rule.body if each.atom[0] not in self.changing]
        met = {term for each in rule.body if each.positive for term in each.atom}
        types = [(kind, name) for name, kind in rule.variables if kind != OBJECT or name not in met]
        literals += [Literal((type_predicate(kind), name)) for kind, name in types]
        variables = [free_variables(each) for each in literals]

        def step(index: int, earlier: bool, known: set[str]) -> int:
            mode = SCAN_EARLIER if earlier else SCAN if literals[index].positive else ABSENT
            return steps.setdefault(self._row(rule, literals[index], mode, known), len(steps))

        @cache
        def test(index: int, earlier: bool) -> int:
            return step(index, earlier, set(variables[index]))

        for trigger in range(triggers):
            known, order, pending, chosen = set[str](), [], list(range(len(literals))), trigger
            while pending:
                pending.remove(chosen)
                order.append(step(chosen, chosen < trigger, known))
                order += [test(index, index < trigger) for index in pending if variables[index] <= known]
                pending = [index for index in pending if not variables[index] <= known]
                chosen = min(pending, key=lambda index: _expense(literals[index], known), default=0)
            yield self.predicates[literals[trigger].atom[0]], order


def _expense(literal: Literal, known: set[str]) -> tuple[bool, bool, bool, int]:
    """Literals that are tied to what is known come first, and whole types last."""
    tied = any(term in known or term[0] != "?" for term in literal.atom[1:])
    return not literal.positive, not tied, literal.atom[0].startswith("type "), len(free_variables(literal) - known)


def _is_recursive(stratum: list[Rule]) -> bool:
    heads = {rule.effects[0].atom[0] for rule in stratum}
    return any(each.atom[0] in heads for rule in stratum for each in rule.body)


def _starts(sizes: Array | list[int]) -> Array:
    return np.concatenate([[0], np.cumsum(sizes)]).astype(np.int32)
