"""First-order formulas in negation normal form, and the planning domains and problems that are made of them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

Atom = tuple[str, ...]
"""A predicate, an operator or a task, and then its arguments. A variable begins with a question mark."""
Type = tuple[str, ...]
"""Any one of these."""
Variables = tuple[tuple[str, Type], ...]

OBJECT: Type = ("object",)
EQUALS = "="


class Literal(NamedTuple):
    atom: Atom
    positive: bool = True


class Junction(NamedTuple):
    parts: tuple[Formula, ...]
    conjunctive: bool = True


class Quantified(NamedTuple):
    variables: Variables
    """No other quantifier of the same definition uses their names."""
    body: Formula
    universal: bool


Formula = Literal | Junction | Quantified
TRUE = Junction(())


class Effect(NamedTuple):
    variables: Variables
    condition: Formula
    literals: tuple[Literal, ...]


class Operator(NamedTuple):
    name: str
    parameters: Variables
    precondition: Formula
    effects: tuple[Effect, ...]
    cost: float
    cost_terms: tuple[Atom, ...]
    """Functions whose values add to the cost. Where one has no value, the operator does not apply."""

    def binding(self, step: Atom) -> dict[str, str]:
        """Its parameters, to the step's arguments."""
        return {name: value for (name, _), value in zip(self.parameters, step[1:], strict=True)}


class Axiom(NamedTuple):
    predicate: str
    parameters: Variables
    body: Formula


class Network(NamedTuple):
    """Tasks in order. It is a method's body, or what a problem asks for."""

    parameters: Variables
    precondition: Formula
    tasks: tuple[Atom, ...]


class Method(NamedTuple):
    name: str
    task: Atom
    network: Network


@dataclass(eq=False)
class Domain:
    name: str = ""
    label: str = ""
    """What errors call its text."""
    supertypes: dict[str, set[str]] = field(default_factory=lambda: {"object": {"object"}})
    """However distant, and each type itself."""
    constants: dict[str, Type] = field(default_factory=dict)
    borrowed: dict[str, str] = field(default_factory=dict)
    """Objects that it uses and leaves to problems to declare, and where it first does."""
    predicates: dict[str, tuple[Type, ...]] = field(default_factory=lambda: {EQUALS: (OBJECT, OBJECT)})
    functions: dict[str, tuple[Type, ...]] = field(default_factory=dict)
    operators: dict[str, Operator] = field(default_factory=dict)
    strata: list[list[Axiom]] = field(default_factory=list)
    """Each depends only on those before it, and positively on itself."""
    tasks: dict[str, tuple[Type, ...]] = field(default_factory=dict)
    methods: list[Method] = field(default_factory=list)

    @cached_property
    def derived(self) -> set[str]:
        return {axiom.predicate for stratum in self.strata for axiom in stratum}

    @cached_property
    def changing(self) -> set[str]:
        """The predicates that are not static."""
        effects = (effect for operator in self.operators.values() for effect in operator.effects)
        return {literal.atom[0] for effect in effects for literal in effect.literals} | self.derived

    @cached_property
    def mentioned(self) -> set[str]:
        """The predicates that it tests or changes."""
        formulas = [axiom.body for stratum in self.strata for axiom in stratum]
        formulas += [method.network.precondition for method in self.methods]
        for operator in self.operators.values():
            formulas += [operator.precondition, *(effect.condition for effect in operator.effects)]
        return self.changing.union(each.atom[0] for formula in formulas for each in literals_in(formula))

    def members(self, objects: Mapping[str, Type], kind: Type) -> list[str]:
        fitting = {name for name, above in self.supertypes.items() if not above.isdisjoint(kind)}
        return [name for name, own in objects.items() if not fitting.isdisjoint(own)]


class Problem(NamedTuple):
    domain: Domain
    objects: dict[str, Type]
    """The domain's constants are among them."""
    facts: frozenset[Atom]
    goal: Formula
    values: dict[Atom, float]
    """Of the functions that give costs."""
    network: Network | None = None
    name: str = ""


def conjuncts(formula: Formula) -> Iterator[Formula]:
    if isinstance(formula, Junction) and (formula.conjunctive or len(formula.parts) == 1):
        for part in formula.parts:
            yield from conjuncts(part)
    else:
        yield formula


def conjunction(parts: Sequence[Formula]) -> Formula:
    return parts[0] if len(parts) == 1 else Junction(tuple(parts))


def negated(formula: Formula) -> Formula:
    if isinstance(formula, Literal):
        return Literal(formula.atom, not formula.positive)
    if isinstance(formula, Junction):
        return Junction(tuple(map(negated, formula.parts)), not formula.conjunctive)
    return Quantified(formula.variables, negated(formula.body), not formula.universal)


def literals_in(formula: Formula) -> Iterator[Literal]:
    if isinstance(formula, Literal):
        yield formula
    else:
        for part in formula.parts if isinstance(formula, Junction) else [formula.body]:
            yield from literals_in(part)


def free_variables(formula: Formula) -> set[str]:
    if isinstance(formula, Literal):
        return {term for term in formula.atom[1:] if term[0] == "?"}
    if isinstance(formula, Junction):
        return set().union(*map(free_variables, formula.parts))
    return free_variables(formula.body) - {name for name, _ in formula.variables}


def bound(atom: Atom, binding: Mapping[str, str]) -> Atom:
    return tuple([binding.get(term, term) for term in atom])


def unifier(pattern: Atom, atom: Atom) -> dict[str, str] | None:
    """The binding that makes the pattern this atom, if there is one."""
    binding = {term: name for term, name in zip(pattern, atom, strict=False) if term[0] == "?"}
    return binding if bound(pattern, binding) == atom else None


def substituted(formula: Formula, binding: Mapping[str, str]) -> Formula:
    if isinstance(formula, Literal):
        return Literal(bound(formula.atom, binding), formula.positive)
    if isinstance(formula, Junction):
        return Junction(tuple(substituted(part, binding) for part in formula.parts), formula.conjunctive)
    return formula._replace(body=substituted(formula.body, binding))


def written(atom: Atom, positive: bool = True) -> str:
    return f"({' '.join(atom)})" if positive else f"(not ({' '.join(atom)}))"


def as_text(formula: Formula) -> str:
    if isinstance(formula, Literal):
        return written(tuple(map(_spelled, formula.atom)), formula.positive)
    if isinstance(formula, Junction):
        return f"({'and' if formula.conjunctive else 'or'} {' '.join(map(as_text, formula.parts))})"
    kinds = (kind[0] if len(kind) == 1 else written(("either", *kind)) for _, kind in formula.variables)
    variables = " ".join(f"{_spelled(name)} - {kind}" for (name, _), kind in zip(formula.variables, kinds, strict=True))
    return f"({'forall' if formula.universal else 'exists'} ({variables}) {as_text(formula.body)})"


def _spelled(term: str) -> str:
    """A variable that was renamed apart has a space in it. This leaves none, and keeps different ones different."""
    return term.replace("_", "__").replace(" ", "_-") if term[0] == "?" else term


def stratified(axioms: list[Axiom]) -> list[list[Axiom]]:
    """Groups those that depend on one another. Raises ValueError with a predicate that depends on its own negation."""
    by_name: dict[str, list[Axiom]] = {}
    for axiom in axioms:
        by_name.setdefault(axiom.predicate, []).append(axiom)
    uses = {
        name: {each for axiom in group for each in literals_in(axiom.body) if each.atom[0] in by_name}
        for name, group in by_name.items()
    }
    below = {}
    for name in by_name:
        reached, pending = {name}, [name]
        while pending:
            new = {each.atom[0] for each in uses[pending.pop()]} - reached
            reached |= new
            pending += new
        below[name] = frozenset(reached)
    strata: dict[frozenset[str], list[Axiom]] = {}
    for name in sorted(by_name, key=lambda name: len(below[name])):
        if any(not each.positive and name in below[each.atom[0]] for each in uses[name]):
            raise ValueError(name)
        strata.setdefault(below[name], []).extend(by_name[name])
    return list(strata.values())
