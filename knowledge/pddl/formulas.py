"""Reads typed lists, conditions and effects, and checks every name in them."""

import math
from collections.abc import Iterator, Mapping

from icarus.knowledge.logic import (
    OBJECT,
    TRUE,
    Atom,
    Domain,
    Effect,
    Formula,
    Junction,
    Literal,
    Quantified,
    Type,
    Variables,
    negated,
)
from icarus.knowledge.pddl.syntax import Group
from icarus.runtime.errors import UsageError, did_you_mean

Scope = Mapping[str, str]
"""From variables as they are written to names that are unique in their definition."""

TOTAL_COST = "total-cost"
_FEATURES = {
    "numeric conditions": ("<", "<=", ">", ">="),
    "numeric effects": ("increase", "decrease", "assign", "scale-up", "scale-down"),
    "arithmetic": ("+", "-", "*", "/"),
    "durative actions": (":durative-action",),
    "processes and events": (":process", ":event"),
    "preferences": ("preference",),
    "trajectory constraints": (":constraints",),
    "probabilistic effects": ("probabilistic",),
    "nondeterminism": ("oneof", "unknown"),
    "the axioms of PDDL 1.2": (":axiom",),
}
UNSUPPORTED = {word: feature for feature, words in _FEATURES.items() for word in words}


def unsupported(group: Group, feature: str) -> UsageError:
    return group.mistake(f"not supported: {feature}")


def typed_list(group: Group, start: int, domain: Domain | None) -> Iterator[tuple[int, str, Type]]:
    """Each name with its place and type. The types are checked against the domain, if there is one."""
    waiting: list[tuple[int, str]] = []
    places = iter(range(start, len(group)))
    for index in places:
        word = group.word(index, "a name")
        if word[0] != "-":
            waiting.append((index, word))
            continue
        if word != "-":
            kind: Type = (word[1:],)
        elif (index := next(places, len(group))) < len(group) and isinstance(either := group[index], Group):
            if either.head != "either" or len(either) < 2:
                raise either.mistake("expected a type, or (either TYPE ...)")
            kind = tuple(either.word(place, "a type") for place in range(1, len(either)))
        else:
            kind = (group.word(index, "a type after '-'"),)
        for name in kind:
            if domain and name not in domain.supertypes:
                raise group.mistake(f"unknown type {name!r}{did_you_mean(name, domain.supertypes)}", index)
        yield from ((place, name, kind) for place, name in waiting)
        waiting.clear()
    yield from ((place, name, OBJECT) for place, name in waiting)


def declare_objects(group: Group, domain: Domain, objects: dict[str, Type]) -> None:
    for index, name, kind in typed_list(group, 1, domain):
        if not (name[0].isalnum() or name[0] == "_"):
            raise group.mistake(f"an object cannot be called {name!r}", index)
        objects[name] = tuple(dict.fromkeys(objects.get(name, ()) + kind))


def amount(group: Group, index: int) -> float:
    try:
        number = float(group.word(index, "a number"))
    except ValueError:
        number = math.nan
    if not 0 <= number < 1e15:
        raise group.mistake("a cost must be a number from 0 to 1e15", index)
    return number


class FormulaReader:
    """For one definition. Without `objects`, it is one of the domain's."""

    def __init__(self, domain: Domain, objects: Mapping[str, Type] | None = None) -> None:
        self._domain, self._objects, self._taken = domain, objects, set[str]()
        self.cost, self.cost_terms, self.has_cost = 0.0, list[Atom](), False

    def variables(self, group: Group | None, scope: Scope, start: int = 0) -> tuple[Variables, Scope]:
        variables, own = [], dict[str, str]()
        for index, name, kind in typed_list(group, start, self._domain) if group else ():
            assert group
            if name[0] != "?" or name in own:
                cause = f"{name} is declared twice" if name in own else f"a variable begins with '?', unlike {name!r}"
                raise group.mistake(cause, index)
            own[name] = f"{name} {len(self._taken)}" if name in self._taken else name
            self._taken.add(own[name])
            variables.append((own[name], kind))
        return tuple(variables), {**scope, **own}

    def atom(self, group: Group, scope: Scope, known: Mapping[str, tuple[Type, ...]], what: str = "predicate") -> Atom:
        name = group.word(0, f"a {what}")
        if name not in known:
            if name in UNSUPPORTED:
                raise unsupported(group, UNSUPPORTED[name])
            if name in ("and", "or", "not"):
                raise group.mistake(f"expected a {what}, and here {name!r} cannot stand around one", 0)
            raise group.mistake(f"unknown {what} {name!r}{did_you_mean(name, known)}", 0)
        if name == "=" and any(isinstance(item, Group) for item in group):
            raise unsupported(group, "numeric conditions")
        group.expect(len(known[name]))
        return (name, *[self._term(group, index, scope) for index in range(1, len(group))])

    def condition(self, group: Group | None, scope: Scope) -> Formula:
        if not group:
            return TRUE
        if group.head in ("and", "or"):
            parts = tuple(self.condition(part, scope) for part in group.groups("a condition"))
            return Junction(parts, group.head == "and")
        if group.head == "not":
            group.expect(1)
            return negated(self.condition(group.group(1, "a condition"), scope))
        if group.head == "imply":
            group.expect(2)
            premise, conclusion = (self.condition(part, scope) for part in group.groups("a condition"))
            return Junction((negated(premise), conclusion), conjunctive=False)
        if group.head in ("forall", "exists"):
            group.expect(2)
            variables, scope = self.variables(group.group(1, "variables"), scope)
            return Quantified(variables, self.condition(group.group(2, "a condition"), scope), group.head == "forall")
        return Literal(self.atom(group, scope, self._domain.predicates))

    def effects(self, group: Group | None, scope: Scope, over: Variables = (), when: Formula = TRUE) -> list[Effect]:
        """Costs go to the reader's own attributes."""
        literals, nested, pending = [], [], [group] if group else []
        while pending:
            part = pending.pop()
            if part.head == "and" or not part:
                pending += reversed(list(part.groups("an effect")))
            elif part.head == "forall":
                part.expect(2)
                variables, inner = self.variables(part.group(1, "variables"), scope)
                nested += self.effects(part.group(2, "an effect"), inner, over + variables, when)
            elif part.head == "when":
                part.expect(2)
                condition = Junction((when, self.condition(part.group(1, "a condition"), scope)))
                nested += self.effects(part.group(2, "an effect"), scope, over, condition)
            elif part.head == "increase" and part[1:2] in ([[TOTAL_COST]], [TOTAL_COST]):
                if over or when is not TRUE:
                    raise unsupported(part, "costs under 'when' or 'forall'")
                self._add_cost(part, scope)
            else:
                literals.append(self._change(part, scope))
        return [Effect(over, when, tuple(literals))] * bool(literals) + nested

    def _change(self, group: Group, scope: Scope) -> Literal:
        if not (positive := group.head != "not"):
            group.expect(1)
            group = group.group(1, "a fact")
        if group.head in ("=", "or", "exists", "imply", "and", "not") or group.head in self._domain.derived:
            kind = "the derived predicate " * (group.head in self._domain.derived)
            raise group.mistake(f"{kind}{group.head!r} cannot be an effect")
        return Literal(self.atom(group, scope, self._domain.predicates), positive)

    def _add_cost(self, group: Group, scope: Scope) -> None:
        group.expect(2)
        self.has_cost = True
        if isinstance(term := group[2], Group):
            self.cost_terms.append(self.atom(term, scope, self._domain.functions, "function"))
        else:
            self.cost += amount(group, 2)

    def _term(self, group: Group, index: int, scope: Scope) -> str:
        term = group.word(index, "an object or a variable")
        if term[0] == "?":
            if term not in scope:
                raise group.mistake(f"unknown variable {term}{did_you_mean(term, scope)}", index)
            return scope[term]
        if self._objects is not None:
            if term not in self._objects:
                raise group.mistake(f"unknown object {term!r}{did_you_mean(term, self._objects)}", index)
        elif term not in self._domain.constants and term not in self._domain.borrowed:
            self._domain.borrowed[term] = group.place(index)
        return term
