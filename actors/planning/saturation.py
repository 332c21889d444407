"""One grounding for every state of a small problem, whatever states an agent has met before."""

from functools import cache, lru_cache, partial
from itertools import product
from math import prod

from icarus.knowledge.logic import TRUE, Atom, Domain, Formula, Junction, Literal, Problem, Type, Variables

_MOST_INSTANCES = 250


def saturated(problem: Problem) -> Problem | None:
    """The problem with every changing fact true, unless it is too large for that."""
    objects = tuple(problem.objects.items())
    everything = None if problem.network else _changing_facts(problem.domain, objects, problem.goal)
    return None if everything is None else problem._replace(facts=everything | problem.facts)


@lru_cache(1_024)
def _changing_facts(domain: Domain, objects: tuple[tuple[str, Type], ...], goal: Formula) -> frozenset[Atom] | None:
    members = cache(partial(domain.members, dict(objects)))

    def instances(variables: Variables, formula: Formula) -> int:
        """At most, since the quantifiers of a conjunction may be joined in one rule."""
        ways = prod(len(members(kind)) or 1 for _, kind in variables)
        if isinstance(formula, Junction):
            return ways * prod(instances((), part) for part in formula.parts)
        return ways if isinstance(formula, Literal) else ways * instances(formula.variables, formula.body)

    predicates = {name: domain.predicates[name] for name in domain.changing - domain.derived}
    rules = [((), goal), *((axiom.parameters, axiom.body) for stratum in domain.strata for axiom in stratum)]
    for each in domain.operators.values():
        rules += [(each.parameters, each.precondition)]
        rules += [
            (each.parameters + effect.variables, effect.condition)
            for effect in each.effects
            if effect.variables or effect.condition != TRUE
        ]
    facts = sum(prod(len(members(kind)) for kind in kinds) for kinds in predicates.values())
    if facts + sum(instances(*rule) for rule in rules) > _MOST_INSTANCES:
        return None
    return frozenset((name, *each) for name, kinds in predicates.items() for each in product(*map(members, kinds)))
