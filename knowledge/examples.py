"""States with their right goals, from which a goal generator is learned."""

import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from icarus.knowledge.logic import EQUALS, Atom, Literal
from icarus.knowledge.pddl.syntax import Group, Text, parse
from icarus.runtime.errors import UsageError, did_you_mean, printable
from icarus.runtime.files import json_lines

MAX_ARITY, MAX_PREDICATES = 6, 200
ONE_SCENARIO = "any"
_KEYS = ("state", "goal", "scenario")
_CONNECTIVES = ("and", "or", "not", "imply", "exists", "forall", EQUALS)


class Example(NamedTuple):
    state: frozenset[Atom]
    goals: tuple[Literal, ...] | None
    """Each of them is right, and any other is wrong. None if the example does not say."""
    scenario: str | None


def read_examples(
    source: Path | Iterable[Any], *, needs_goals: bool = True, known: Mapping[str, int] = {}
) -> list[Example]:
    """From a file of JSON Lines, or from what its lines would hold. `known` has predicates' arities."""
    label = f"{source}: " if isinstance(source, Path) else ""
    examples, arities = [], dict(known)
    try:
        for number, record in json_lines(source) if isinstance(source, Path) else enumerate(source, 1):
            try:
                examples.append(example := _example(record, needs_goals))
                check_arities([*example.state, *(goal.atom for goal in example.goals or ())], arities)
            except UsageError as error:
                raise UsageError(f"{'line' if label else 'example'} {number}: {error}") from None
        if needs_goals and not any(example.goals for example in examples):
            raise UsageError("there is no example with a goal")
    except UsageError as error:
        raise UsageError(label + printable(error)) from None
    return examples


def read_state(state: object) -> frozenset[Atom]:
    literals = _literals(state, "state")
    if not all(literal.positive for literal in literals):
        raise UsageError("state: lists only what holds, and so has no (not ...)")
    return frozenset(literal.atom for literal in literals)


def _example(record: object, needs_goal: bool) -> Example:
    if not isinstance(record, Mapping):
        raise UsageError('should be like {"state": "(on a b) (clear a)", "goal": "(on b a)"}')
    fields = {str(key).lower(): value for key, value in record.items()}
    for key in sorted(fields.keys() - _KEYS):
        raise UsageError(f"unknown key {key!r:.80}{did_you_mean(key, _KEYS)}")
    for key in (key for key in _KEYS[: 1 + needs_goal] if key not in fields):
        raise UsageError(f"the key {key!r} is missing" + "; give [] where no goal is right" * (key == "goal"))
    if type(scenario := fields.get("scenario")) not in (str, int, type(None)):
        raise UsageError("scenario: should be text or a whole number")
    goal = [] if fields.get("goal") is None else fields["goal"]
    goals = _literals(goal, "goal")
    if isinstance(goal, str) and len(goals) > 1:
        raise UsageError("goal: should be one fact; if any of several is right, give a list of them")
    name = None if scenario is None else unicodedata.normalize("NFKC", str(scenario)).strip(" \t.").casefold()
    state = read_state(fields["state"])
    for stranger in sorted(
        {each for goal in goals for each in goal.atom[1:]}.difference(*(fact[1:] for fact in state))
    ):
        raise UsageError(
            f"goal: names {stranger!r:.80}, but no rule could pick that out, since no fact of the state does"
        )
    return Example(state, tuple(dict.fromkeys(goals)) if "goal" in fields else None, name)


def _literals(texts: object, key: str) -> list[Literal]:
    texts = [texts] if isinstance(texts, str) else texts
    if not isinstance(texts, list | tuple | set | frozenset) or not all(isinstance(text, str) for text in texts):
        raise UsageError(f"{key}: should be text such as '(on a b)', or a list of such")
    return [literal for text in texts for literal in _parsed(text, key)]


@lru_cache(1 << 12)
def _parsed(text: str, key: str) -> list[Literal]:
    return list(map(_literal, parse(Text(key, text)).groups("a fact", 0)))


def _literal(group: Group) -> Literal:
    if not (positive := group.head != "not"):
        group.expect(1)
        group = group.group(1, "a fact")
    if not group.head or group.head in _CONNECTIVES:
        raise group.mistake("expected a single fact, such as (on a b)")
    atom = tuple([group.word(index, "a name") for index in range(len(group))])
    if any(word[0] == "?" or "," in word for word in atom):
        raise group.mistake("a fact names objects, and has no variables or commas")
    return Literal(atom, positive)


def check_arities(atoms: Iterable[Atom], arities: dict[str, int]) -> None:
    for name, arity in sorted({(atom[0], len(atom) - 1) for atom in atoms}):
        if arities.setdefault(name, arity) != arity:
            raise UsageError(f"{name!r:.80} has {arity} arguments here, and {arities[name]} elsewhere")
        if arity > MAX_ARITY:
            raise UsageError(f"{name!r:.80} has {arity} arguments, and a predicate may have at most {MAX_ARITY}")
        if len(arities) > MAX_PREDICATES:
            raise UsageError(f"{name!r:.80} is one too many: there may be at most {MAX_PREDICATES} predicates")
