"""Reads a domain. Its `:requirements` are not heeded: what counts is what it uses."""

from collections.abc import Collection

from icarus.knowledge.logic import Axiom, Domain, Method, Operator, Type, stratified
from icarus.knowledge.pddl import networks
from icarus.knowledge.pddl.formulas import UNSUPPORTED, FormulaReader, declare_objects, typed_list, unsupported
from icarus.knowledge.pddl.syntax import Group, Text, definition
from icarus.runtime.errors import did_you_mean

MAX_TYPES = MAX_AXIOMS = 2_000
MAX_ARITY = 30
_SECTIONS = (":requirements", ":types", ":constants", ":predicates", ":functions", ":derived", ":action")
_HIERARCHY = (":task", ":method")


def read_domain(text: Text) -> Domain:
    name, whole = definition(text, "domain")
    domain, found = Domain(name, text.label), sections(whole, (*_SECTIONS, *_HIERARCHY))
    _read_types(found[":types"], domain)
    for section in found[":constants"]:
        declare_objects(section, domain, domain.constants)
    for section in found[":predicates"]:
        for declaration in section.groups("a predicate"):
            _declare(declaration, declaration, 1, domain, domain.predicates)
    for section in found[":functions"]:
        _read_functions(section, domain)
    _read_axioms(found[":derived"], domain)
    _read_operators(found[":action"], domain)
    for section in found[":task"]:
        if (task := section.word(1, "the task's name")) in domain.operators:
            raise section.mistake(f"an action has the name {task!r} too", 1)
        _declare(section, section.keyed(2, [":parameters"]).get(":parameters"), 0, domain, domain.tasks)
    domain.methods = [_method(section, domain) for section in found[":method"]]
    return domain


def sections(whole: Group, keys: Collection[str]) -> dict[str, list[Group]]:
    found: dict[str, list[Group]] = {key: [] for key in keys}
    for section in whole.groups("a section", 2):
        if section.head in UNSUPPORTED:
            raise unsupported(section, UNSUPPORTED[section.head])
        if section.head not in keys:
            raise section.mistake(f"unknown section {section.head!r}{did_you_mean(section.head, keys)}")
        found[section.head].append(section)
    return found


def _read_types(found: list[Group], domain: Domain) -> None:
    parents: dict[str, set[str]] = {}
    for section in found:
        for _, name, kind in typed_list(section, 1, None):
            parents.setdefault(name, set()).update(kind)
            parents.update({parent: set() for parent in kind if parent not in parents})
        if len(parents) > MAX_TYPES:
            raise section.mistake(f"a domain may have at most {MAX_TYPES:,} types")
    for name in parents:
        above, pending = {name, "object"}, [name]
        while pending:
            new = parents[pending.pop()] - above
            above |= new
            pending += new
        domain.supertypes[name] = above


def _declare(
    named: Group, parameters: Group | None, start: int, domain: Domain, known: dict[str, tuple[Type, ...]]
) -> None:
    """Only the types count, so parameters may have one name."""
    name, kinds = named.word(1 - start, "a name"), []
    for index, variable, kind in typed_list(parameters, start, domain) if parameters else ():
        if variable[0] != "?":
            raise (parameters or named).mistake(f"a variable begins with '?', unlike {variable!r}", index)
        kinds.append(kind)
    if len(kinds) > MAX_ARITY:
        raise named.mistake(f"{name!r} may have at most {MAX_ARITY} parameters")
    if len(known.setdefault(name, tuple(kinds))) != len(kinds):
        raise named.mistake(f"{name!r} is declared already, with other parameters")


def _read_functions(section: Group, domain: Domain) -> None:
    for item in section[1:]:
        if isinstance(item, Group):
            _declare(item, item, 1, domain, domain.functions)
        elif item not in ("-", "number", "-number"):
            raise unsupported(section, "functions whose values are objects")


def _read_axioms(found: list[Group], domain: Domain) -> None:
    if len(found) > MAX_AXIOMS:
        raise found[MAX_AXIOMS].mistake(f"a domain may have at most {MAX_AXIOMS:,} rules for derived predicates")
    heads = [section.group(1, "the derived predicate") for section in found]
    for head in heads:
        _declare(head, head, 1, domain, domain.predicates)
    axioms = []
    for section, head in zip(found, heads, strict=True):
        section.expect(2)
        reader = FormulaReader(domain)
        parameters, scope = reader.variables(head, {}, 1)
        axioms.append(Axiom(head.head, parameters, reader.condition(section.group(2, "a condition"), scope)))
    try:
        domain.strata = stratified(axioms)
    except ValueError as error:
        head = next(head for head in heads if head.head == error.args[0])
        raise head.mistake(f"{head.head!r} depends on its own negation") from None


def _read_operators(found: list[Group], domain: Domain) -> None:
    has_costs = False
    for section in found:
        name, reader = section.word(1, "the action's name"), FormulaReader(domain)
        if name in domain.operators:
            raise section.mistake(f"an earlier action has the name {name!r}", 1)
        fields = section.keyed(2, (":parameters", ":precondition", ":effect"))
        parameters, scope = reader.variables(fields.get(":parameters"), {})
        precondition = reader.condition(fields.get(":precondition"), scope)
        effects = tuple(reader.effects(fields.get(":effect"), scope))
        domain.operators[name] = Operator(name, parameters, precondition, effects, reader.cost, (*reader.cost_terms,))
        has_costs |= reader.has_cost
    if not has_costs:
        domain.operators = {name: operator._replace(cost=1.0) for name, operator in domain.operators.items()}


def _method(section: Group, domain: Domain) -> Method:
    name, reader = section.word(1, "the method's name"), FormulaReader(domain)
    fields = section.keyed(2, (":task", ":precondition", *networks.KEYS))
    if ":task" not in fields:
        raise section.mistake("a method needs a :task")
    network, scope = networks.read_network(fields, domain, reader)
    return Method(name, reader.atom(fields[":task"], scope, domain.tasks, "compound task"), network)
