"""A TF-tree (Maynard and others, 2013): a tree finds a state's scenario, and that one's rules its goal."""

from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from icarus.knowledge.inference import Situation, Universe
from icarus.knowledge.logic import (
    EQUALS,
    OBJECT,
    TRUE,
    Atom,
    Domain,
    Formula,
    Junction,
    Literal,
    Problem,
    Quantified,
    Variables,
    bound,
    written,
)
from icarus.runtime.errors import printable

ANYTHING = "?_"
_DOMAIN = Domain()
Literals = tuple[Literal, ...]


class Node(NamedTuple):
    scenario: str
    right: int
    examples: int
    test: Literals
    inherited: int
    """How many of the test's first literals have passed on the way here."""
    branches: tuple[int, ...]
    """The later nodes for yes and for no, unless it is a leaf."""


class Rule(NamedTuple):
    scenario: str
    goal: Literal
    body: Literals


class TFTree(NamedTuple):
    nodes: tuple[Node, ...]
    rules: tuple[Rule, ...]
    """The surest first."""
    arities: dict[str, int]
    """Of the predicates in its examples' states."""

    def scenario(self, situation: Situation) -> str:
        node = self.nodes[0]
        while node.branches:
            node = self.nodes[node.branches[next(situation.solutions(*_query(node.test), {}), None) is None]]
        return node.scenario

    def goals(self, situation: Situation, scenario: str) -> Iterator[Literal]:
        """One may come several times."""
        for rule in (rule for rule in self.rules if rule.scenario == scenario):
            for binding in situation.solutions(*_query(rule.body, rule.goal.atom[1:]), {}):
                yield Literal(bound(rule.goal.atom, binding), rule.goal.positive)

    def literals(self) -> Iterator[Literal]:
        """All that it tests."""
        bodies = [*(node.test for node in self.nodes), *(rule.body for rule in self.rules)]
        return (literal for body in bodies for literal in body if literal.atom[0] != EQUALS)

    def text(self) -> str:
        lines = list(self._outline(0, "", ""))
        for scenario in sorted({node.scenario for node in self.nodes if not node.branches}):
            rules = [rule for rule in self.rules if rule.scenario == scenario]
            texts = [written(*rule.goal) + f" if {_text(rule.body)}" * bool(rule.body) for rule in rules]
            lines += ["", f"scenario {scenario}:", *(f"  {text}" for text in texts or ["no goal"])]
        return "\n".join(map(printable, lines))

    def dump(self) -> Any:
        return _FORM.dump_python(self, mode="json")

    @staticmethod
    def load(dump: object) -> TFTree:
        """Raises ValueError if it makes no sense."""
        tree = _FORM.validate_python(dump)
        branches = [(place, each) for place, node in enumerate(tree.nodes) for each in node.branches]
        parts = [*(node.test for node in tree.nodes), *((rule.goal, *rule.body) for rule in tree.rules)]
        atoms = [each.atom for part in parts for each in part]
        if not (
            sorted(each for _, each in branches) == list(range(1, len(tree.nodes)))
            and tree.nodes
            and all(len(node.branches) in (0, 2) for node in tree.nodes)
            and all(place < each for place, each in branches)
            and all(atom and (atom[0] != EQUALS or len(atom) == 3) for atom in atoms)
            and all(tree.arities.get(each.atom[0]) == len(each.atom) - 1 for each in tree.literals())
            and all(term[:1] == "?" for atom in atoms for term in atom[1:])
        ):
            raise ValueError("a goal tree makes no sense")
        return tree

    def _outline(self, place: int, first: str, rest: str) -> Iterator[str]:
        node = self.nodes[place]
        if not node.branches:
            yield f"{first}scenario {node.scenario} ({node.right:,} of {node.examples:,} examples)"
            return
        yield f"{first}{_text(node.test[node.inherited :])} ?"
        yield from self._outline(node.branches[0], f"{rest}├─ yes: ", f"{rest}│  ")
        yield from self._outline(node.branches[1], f"{rest}└─ no: ", f"{rest}   ")


_FORM = TypeAdapter(TFTree)


def situation_of(state: Collection[Atom], objects: Collection[str] = ()) -> Situation:
    """Objects are in the order of their names, which decides among goals that are equally good."""
    names = sorted({*objects, *(name for fact in state for name in fact[1:])})
    return Situation(Universe(Problem(_DOMAIN, dict.fromkeys(names, OBJECT), frozenset(state), TRUE, {})), frozenset())


@lru_cache(1 << 12)
def _query(literals: Literals, more: tuple[str, ...] = ()) -> tuple[Variables, Formula]:
    names = dict.fromkeys([*more, *(term for each in literals for term in each.atom[1:] if term != ANYTHING)])
    return tuple((name, OBJECT) for name in names), Junction(tuple(map(_formula, literals)))


def _formula(literal: Literal) -> Formula:
    atom = tuple(f"{term}{place}" if term == ANYTHING else term for place, term in enumerate(literal.atom))
    free = tuple((term, OBJECT) for term in atom if term.startswith(ANYTHING))
    return Quantified(free, Literal(atom, False), universal=True) if free else literal


def _text(literals: Literals) -> str:
    return " ".join(written(*literal) for literal in literals)
