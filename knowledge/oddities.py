"""What is mostly a slip. Benchmark files have such things, so they are only hints at why a problem fails."""

from collections.abc import Iterator

from icarus.knowledge.inference import Universe
from icarus.knowledge.logic import Problem, literals_in, written


def oddities(problem: Problem) -> Iterator[str]:
    domain, members = problem.domain, Universe(problem).members
    atoms = [*(each.atom for each in literals_in(problem.goal)), *sorted(problem.facts)]
    typed = [(atom, domain.predicates[atom[0]]) for atom in atoms]
    typed += [
        (task, domain.tasks[task[0]])
        for task in (problem.network.tasks if problem.network else ())
        if task[0] in domain.tasks
    ]
    for atom, kinds in typed:
        for name, kind in zip(atom[1:], kinds, strict=True):
            if name[0] != "?" and name not in members(kind):
                yield f"in {written(atom)}, {name!r} is not of the type {' or '.join(kind)}"
    valued = {term[0] for term in problem.values}
    for operator in domain.operators.values():
        for term in (term for term in operator.cost_terms if term[0] not in valued):
            yield f"{term[0]!r} has no values, so {operator.name!r} never applies"
