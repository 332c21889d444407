"""Reads a problem. The name that it gives its domain is not heeded, since copies of a domain go by many."""

import re
from collections.abc import Iterable
from pathlib import Path

from icarus.knowledge.logic import EQUALS, TRUE, Atom, Domain, Formula, Junction, Problem, Type, written
from icarus.knowledge.pddl import networks
from icarus.knowledge.pddl.domains import sections
from icarus.knowledge.pddl.formulas import TOTAL_COST, FormulaReader, amount, declare_objects, unsupported
from icarus.knowledge.pddl.syntax import Group, Text, definition, parse
from icarus.runtime.errors import UsageError

_SECTIONS = (":domain", ":requirements", ":objects", ":init", ":goal", ":metric", ":htn", ":length")


def read_problem(text: Text, domain: Domain, *, needs_goal: bool = True) -> Problem:
    name, whole = definition(text, "problem")
    found, objects = sections(whole, _SECTIONS), dict(domain.constants)
    for key in (":goal", ":metric", ":htn"):
        if len(found[key]) > 1:
            raise found[key][1].mistake(f"{key} is given twice")
    for section in found[":objects"]:
        declare_objects(section, domain, objects)
    for borrowed, place in domain.borrowed.items():
        if borrowed not in objects:
            raise UsageError(
                f"{place}: {borrowed!r:.80} is no constant, and no object of {text.label}; is a '?' missing?"
            )
    facts, values = _read_facts(
        (item for section in found[":init"] for item in section.groups("a fact")), domain, objects
    )
    goal: Formula = TRUE
    network = None
    for section in found[":metric"]:
        if section[1:] not in (["minimize", [TOTAL_COST]], ["minimize", ["total-time"]], ["minimize", "total-time"]):
            raise unsupported(section, "any metric but (minimize (total-cost))")
    for section in found[":htn"]:
        network = networks.read_network(section.keyed(1, networks.KEYS), domain, FormulaReader(domain, objects))[0]
    for section in found[":goal"]:
        if len(section) != 2:
            raise section.mistake("expected one condition; several need an (and ...) around them")
        goal = FormulaReader(domain, objects).condition(section.group(1, "the goal"), {})
    if needs_goal and not (found[":goal"] or network):
        raise whole.mistake("the problem has no :goal")
    return Problem(domain, objects, facts, goal, values, network, name)


def read_facts(text: Text, problem: Problem) -> frozenset[Atom]:
    """Any number, one after another."""
    reader = FormulaReader(problem.domain, problem.objects)
    facts = [(item, reader.atom(item, {}, problem.domain.predicates)) for item in parse(text).groups("a fact", 0)]
    for item in (item for item, fact in facts if fact[0] == EQUALS or fact[0] in problem.domain.derived):
        raise item.mistake(f"{item.head!r} is derived, so it cannot be given as a fact")
    return frozenset(fact for _, fact in facts)


def read_goal(text: Text, problem: Problem) -> Formula:
    """Several conditions in a row must all hold."""
    reader = FormulaReader(problem.domain, problem.objects)
    return Junction(tuple(reader.condition(part, {}) for part in parse(text).groups("a condition", 0)))


def problem_files(name: str, domain: Path | None) -> list[str]:
    """The file; or those in the folder, in natural order, but for the domain."""
    if not Path(name).is_dir():
        return [name]
    files = [path for path in Path(name).iterdir() if path.suffix.lower() in (".pddl", ".hddl")]
    files = [path for path in files if "domain" not in path.stem.lower() and not (domain and path.samefile(domain))]
    if not files:
        raise UsageError(f"{name}: has no problem whose name ends in .pddl or .hddl")
    return sorted(map(str, files), key=lambda file: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), file), file))


def _read_facts(
    items: Iterable[Group], domain: Domain, objects: dict[str, Type]
) -> tuple[frozenset[Atom], dict[Atom, float]]:
    reader, facts, values, denials = FormulaReader(domain, objects), set[Atom](), {}, []
    for item in items:
        if item.head == EQUALS:
            item.expect(2)
            if item[1] not in ([TOTAL_COST], TOTAL_COST):
                values[reader.atom(item.group(1, "a function"), {}, domain.functions, "function")] = amount(item, 2)
        elif item.head == "not":
            item.expect(1)
            denials.append((item, reader.atom(item.group(1, "a fact"), {}, domain.predicates)))
        elif item.head == "at" and isinstance(item[-1], Group):
            raise unsupported(item, "timed initial literals")
        elif item.head in domain.derived:
            raise item.mistake(f"{item.head!r} is derived, so it cannot be given as a fact")
        else:
            facts.add(reader.atom(item, {}, domain.predicates))
    for item, atom in denials:
        if atom in facts:
            raise item.mistake(f"{written(atom)} is also said to hold")
    return frozenset(facts), values
