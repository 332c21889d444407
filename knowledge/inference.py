"""Evaluates formulas and applies operators on sets of facts, without grounding."""

from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from icarus.knowledge.logic import (
    EQUALS,
    Atom,
    Formula,
    Junction,
    Literal,
    Operator,
    Problem,
    Quantified,
    Type,
    Variables,
    as_text,
    bound,
    conjuncts,
    free_variables,
    negated,
    substituted,
)

Binding = dict[str, str]
Facts = frozenset[Atom]
TRIALS_AT_ONCE = 1_000


class _Step(NamedTuple):
    """Binds some variables, by a literal's facts or else by their types, and then makes some tests."""

    source: Atom | None
    variables: Variables
    tests: tuple[Formula, ...]


class Universe:
    """What stays the same in a problem: its objects and its static facts."""

    def __init__(self, problem: Problem, on_effort: Callable[[], object] = lambda: None) -> None:
        """`on_effort` is called every so many trials of a binding. It may raise, to end a long evaluation."""
        self.domain, self.problem, self._on_effort, self._trials = problem.domain, problem, on_effort, 0
        self.order = {name: number for number, name in enumerate(problem.objects)}
        self.operators = {name: number for number, name in enumerate(self.domain.operators)}
        self._members: dict[Type, dict[str, None]] = {}
        self.static = Index(self, frozenset(each for each in problem.facts if each[0] not in self.domain.changing))
        self.start: Facts = problem.facts - self.static.facts

    def count_trial(self) -> None:
        self._trials += 1
        if not self._trials % TRIALS_AT_ONCE:
            self._on_effort()

    def members(self, kind: Type) -> dict[str, None]:
        if kind not in self._members:
            self._members[kind] = dict.fromkeys(self.domain.members(self.problem.objects, kind))
        return self._members[kind]


class Index:
    """Gives facts in the order of their objects, so that nothing depends on how a set is laid out."""

    def __init__(self, universe: Universe, facts: Facts) -> None:
        self._order, self.facts = universe.order, facts
        self._tables: dict[tuple[str, int], dict[str, list[Atom]]] = {}

    def matching(self, atom: Atom) -> list[Atom]:
        """All that agree with it in its first argument that is no variable, or else in its predicate."""
        place = next((place for place in range(1, len(atom)) if atom[place][0] != "?"), 0)
        if (atom[0], place) not in self._tables:
            table = self._tables[atom[0], place] = {}
            for fact in sorted((each for each in self.facts if each[0] == atom[0]), key=self._rank):
                table.setdefault(fact[place], []).append(fact)
        return self._tables[atom[0], place].get(atom[place], [])

    def _rank(self, fact: Atom) -> list[int]:
        return [self._order[name] for name in fact[1:]]


class Situation:
    """A universe with its changing facts, the derived ones aside."""

    def __init__(self, universe: Universe, facts: Facts) -> None:
        self.universe, self.facts, self._changing = universe, facts, universe.domain.changing
        self._index = Index(universe, facts)
        for stratum in universe.domain.strata:
            while (
                new := {
                    (axiom.predicate, *[binding[name] for name, _ in axiom.parameters])
                    for axiom in stratum
                    for binding in self.solutions(axiom.parameters, axiom.body, {})
                }
                - self._index.facts
            ):
                self._index = Index(universe, self._index.facts | new)

    @property
    def true(self) -> Facts:
        """The changing facts, and the derived ones."""
        return self._index.facts

    def holds(self, formula: Formula, binding: Mapping[str, str]) -> bool:
        if isinstance(formula, Literal):
            atom = bound(formula.atom, binding) if binding else formula.atom
            if atom[0] == EQUALS:
                return (atom[1] == atom[2]) == formula.positive
            return (atom in self._index.facts or atom in self.universe.static.facts) == formula.positive
        if isinstance(formula, Junction):
            return (all if formula.conjunctive else any)(self.holds(part, binding) for part in formula.parts)
        return (self._witness(formula, binding) is None) == formula.universal

    def unmet(self, formula: Formula, binding: Mapping[str, str]) -> list[str]:
        """The parts of a conjunction that do not hold, in PDDL."""
        return [as_text(substituted(part, binding)) for part in conjuncts(formula) if not self.holds(part, binding)]

    def solutions(self, variables: Variables, formula: Formula, binding: Mapping[str, str]) -> Iterator[Binding]:
        """Each way to give those variables that have no object yet one of their type, so that the formula holds."""
        return (each for each in self.trials(variables, formula, binding) if each is not None)

    def trials(self, variables: Variables, formula: Formula, binding: Mapping[str, str]) -> Iterator[Binding | None]:
        """The same with None for each failure, at which the caller may pause."""
        members = self.universe.members
        if any(name in binding and binding[name] not in members(kind) for name, kind in variables):
            return iter(())
        return self._join(_steps(tuple(each for each in variables if each[0] not in binding), formula), dict(binding))

    def support(self, formula: Formula, binding: Mapping[str, str]) -> Iterator[Literal]:
        """Ground literals that make a true formula so. Of a universal one, only what it directly asks for."""
        if isinstance(formula, Literal):
            yield Literal(bound(formula.atom, binding), formula.positive)
        elif isinstance(formula, Junction):
            parts = (
                formula.parts
                if formula.conjunctive
                else [each for each in formula.parts if self.holds(each, binding)][:1]
            )
            for part in parts:
                yield from self.support(part, binding)
        elif formula.universal:
            for each in self.solutions(formula.variables, formula.body, binding):
                yield from self.support(formula.body, each)
        elif (witness := self._witness(formula, binding)) is not None:
            yield from self.support(formula.body, witness)

    def allows(self, step: Atom) -> bool:
        operator, binding = self.operator_of(step)
        return (
            all(binding[name] in self.universe.members(kind) for name, kind in operator.parameters)
            and all(bound(term, binding) in self.universe.problem.values for term in operator.cost_terms)
            and self.holds(operator.precondition, binding)
        )

    def changes(self, step: Atom) -> tuple[set[Atom], set[Atom]]:
        """What the step adds, and what else it deletes."""
        operator, binding = self.operator_of(step)
        added, deleted = set[Atom](), set[Atom]()
        for effect in operator.effects:
            for each in self.solutions(effect.variables, effect.condition, binding):
                for literal in effect.literals:
                    (added if literal.positive else deleted).add(bound(literal.atom, each))
        return added, deleted - added

    def after(self, step: Atom) -> Facts:
        added, deleted = self.changes(step)
        return self.facts - deleted | added

    def operator_of(self, step: Atom) -> tuple[Operator, Binding]:
        operator = self.universe.domain.operators[step[0]]
        return operator, operator.binding(step)

    def _witness(self, formula: Quantified, binding: Mapping[str, str]) -> Binding | None:
        """An example of an existential, or a counterexample to a universal."""
        body = _negated(formula.body) if formula.universal else formula.body
        return next(self.solutions(formula.variables, body, binding), None)

    def _join(self, steps: tuple[_Step, ...], binding: Binding) -> Iterator[Binding | None]:
        pending: list[Iterator[Binding]] = [iter([binding])]
        while pending:
            found = next(pending[-1], None)
            self.universe.count_trial()
            if found is None:
                pending.pop()
            elif not all(self.holds(test, found) for test in steps[len(pending) - 1].tests):
                yield None
            elif len(pending) == len(steps):
                yield found
            else:
                pending.append(self._extended(steps[len(pending)], found))

    def _extended(self, step: _Step, binding: Binding) -> Iterator[Binding]:
        members = self.universe.members
        if step.source is None:
            ((name, kind),) = step.variables
            yield from (binding | {name: each} for each in members(kind))
            return
        pattern = bound(step.source, binding)
        for fact in (self._index if pattern[0] in self._changing else self.universe.static).matching(pattern):
            found = binding | {term: value for term, value in zip(pattern, fact, strict=True) if term[0] == "?"}
            if bound(pattern, found) == fact and all(found[name] in members(kind) for name, kind in step.variables):
                yield found


_negated = lru_cache(4_096)(negated)


@lru_cache(4_096)
def _steps(unbound: Variables, formula: Formula) -> tuple[_Step, ...]:
    """The first binds nothing."""
    open_variables, parts = dict(unbound), [(part, free_variables(part)) for part in conjuncts(formula)]
    steps: list[_Step] = []
    source, names = None, list[str]()
    while True:
        variables = tuple((name, open_variables.pop(name)) for name in names)
        steps.append(_Step(source, variables, tuple(part for part, free in parts if free.isdisjoint(open_variables))))
        parts = [(part, free) for part, free in parts if not free.isdisjoint(open_variables)]
        if not open_variables:
            return tuple(steps)
        atoms = [
            part.atom for part, _ in parts if isinstance(part, Literal) and part.positive and part.atom[0] != EQUALS
        ]
        source = min(atoms, key=lambda atom: sum(term in open_variables for term in atom), default=None)
        names = [name for name in open_variables if name in source] if source else [next(iter(open_variables))]
