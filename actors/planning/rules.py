"""Rewrites a domain as rules whose bodies are lists of literals, much as Helmert (2009) does.

Any other part of a condition becomes a derived predicate. An operator with conditional effects adds a marker, which
is never true, and each such effect is a rule that needs the marker. Predicates that are made up here hold a space.
"""

from typing import NamedTuple

from icarus.knowledge.logic import (
    OBJECT,
    TRUE,
    Atom,
    Axiom,
    Domain,
    Formula,
    Junction,
    Literal,
    Operator,
    Quantified,
    Type,
    Variables,
    conjuncts,
    free_variables,
    negated,
    stratified,
)
from icarus.runtime.errors import UsageError

GOAL = "the goal"
_LONGEST_BODY = 100
"""A rule has a join for each of its literals, so a longer one is cut up."""


class Rule(NamedTuple):
    variables: Variables
    body: tuple[Literal, ...]
    effects: tuple[Literal, ...]


class Rules(NamedTuple):
    operators: list[Rule]
    """In the domain's order, with the parameters as their variables."""
    effects: list[Rule]
    strata: list[list[Rule]]
    markers: list[str]
    certain: list[Rule]
    """For made-up predicates that rest only on static facts and are never denied. Grounding settles them."""


def type_predicate(kind: Type) -> str:
    return "type " + " ".join(kind)


def value_atom(term: Atom) -> Atom:
    """It holds if the function has a value."""
    return ("value " + term[0], *term[1:])


def rules_of(domain: Domain, goal: Formula = TRUE) -> Rules:
    """A goal that is given here is derived as the fact `GOAL`."""
    rewriter, rules = _Rewriter(), Rules([], [], [], [], [])
    for operator in domain.operators.values():
        _add_operator(operator, rewriter, rules)
    for axiom in [*(each for stratum in domain.strata for each in stratum), *[Axiom(GOAL, (), goal)] * (goal != TRUE)]:
        rewriter.define(axiom)
    try:
        strata = stratified(rewriter.axioms)
    except ValueError:
        raise UsageError(
            f"{domain.label or domain.name}: not supported: a derived predicate that recurs through 'forall'"
        ) from None
    uncertain = domain.changing | rewriter.denied | {GOAL}
    for stratum in ([*map(_rule_of, axioms)] for axioms in strata):
        heads = {rule.effects[0].atom[0] for rule in stratum}
        if uncertain.isdisjoint(heads | {each.atom[0] for rule in stratum for each in rule.body}):
            rules.certain.extend(stratum)
        else:
            rules.strata.append(stratum)
            uncertain |= heads
    return rules


def _add_operator(operator: Operator, rewriter: _Rewriter, rules: Rules) -> None:
    marker = Literal((f"doing {operator.name}", *(name for name, _ in operator.parameters)))
    body = rewriter.literals(operator.precondition, operator.parameters)
    plain: list[Literal] = []
    for effect in operator.effects:
        if not effect.variables and effect.condition == TRUE:
            plain += effect.literals
            continue
        variables = operator.parameters + effect.variables
        rules.effects.append(
            Rule(variables, (marker, *rewriter.literals(effect.condition, variables)), effect.literals)
        )
        if marker not in plain:
            plain.append(marker)
            rules.markers.append(marker.atom[0])
    values = tuple(Literal(value_atom(term)) for term in operator.cost_terms)
    rules.operators.append(Rule(operator.parameters, body + values, tuple(plain)))


def _rule_of(axiom: Axiom) -> Rule:
    assert isinstance(axiom.body, Quantified)
    head = Literal((axiom.predicate, *(name for name, _ in axiom.parameters)))
    body = tuple(part for part in conjuncts(axiom.body.body) if isinstance(part, Literal))
    return Rule(axiom.parameters + axiom.body.variables, body, (head,))


class _Rewriter:
    def __init__(self) -> None:
        self.axioms: list[Axiom] = []
        """Each body is an existential over a conjunction of literals."""
        self.denied: set[str] = set()
        self._made = 0

    def literals(self, formula: Formula, scope: Variables) -> tuple[Literal, ...]:
        parts = tuple(conjuncts(formula))
        while len(parts) > _LONGEST_BODY:
            groups = (parts[start : start + _LONGEST_BODY] for start in range(0, len(parts), _LONGEST_BODY))
            parts = tuple(self._named(Junction(group), scope) for group in groups)
        return tuple(part if isinstance(part, Literal) else self._named(part, scope) for part in parts)

    def define(self, axiom: Axiom, hidden: Variables = ()) -> None:
        body = axiom.body
        if isinstance(body, Junction) and not body.conjunctive:
            # Without a case it is false, as is a thing that is not itself.
            never = Quantified((("? ", OBJECT),), Literal(("=", "? ", "? "), positive=False), universal=False)
            for case in body.parts or [never]:
                self.define(axiom._replace(body=case), hidden)
        elif isinstance(body, Quantified) and not body.universal:
            self.define(axiom._replace(body=body.body), hidden + body.variables)
        else:
            literals = self.literals(body, axiom.parameters + hidden)
            self.axioms.append(axiom._replace(body=Quantified(hidden, Junction(literals), universal=False)))

    def _named(self, formula: Formula, scope: Variables) -> Literal:
        universal, free = isinstance(formula, Quantified) and formula.universal, free_variables(formula)
        self._made += 1
        name, parameters = f"condition {self._made}", tuple(each for each in scope if each[0] in free)
        self.denied.update([name] * universal)
        self.define(Axiom(name, parameters, negated(formula) if universal else formula))
        return Literal((name, *(variable for variable, _ in parameters)), positive=not universal)
