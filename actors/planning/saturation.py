"""One grounding for every state of a small problem, whatever states an agent has met before."""

from functools import lru_cache
from itertools import product
from math import prod

from icarus.knowledge.logic import Atom, Domain, Problem, Type

_MOST_INSTANCES = 1_000


def saturated(problem: Problem) -> Problem | None:
    """The problem with every changing fact true, unless it is too large for that."""
    domain = problem.domain
    if problem.network or (everything := _changing_facts(domain, tuple(problem.objects.items()))) is None:
        return None
    return problem._replace(facts=everything | problem.facts)


@lru_cache(256)
def _changing_facts(domain: Domain, objects: tuple[tuple[str, Type], ...]) -> frozenset[Atom] | None:
    def members(kind: Type) -> list[str]:
        return domain.members(dict(objects), kind)

    predicates = {name: domain.predicates[name] for name in domain.changing - domain.derived}
    rules = [axiom.parameters for stratum in domain.strata for axiom in stratum]
    rules += [each.parameters + effect.variables for each in domain.operators.values() for effect in each.effects]
    signatures = [*predicates.values(), *([kind for _, kind in variables] for variables in rules)]
    if sum(prod(len(members(kind)) for kind in kinds) for kinds in signatures) > _MOST_INSTANCES:
        return None
    return frozenset((name, *each) for name, kinds in predicates.items() for each in product(*map(members, kinds)))
