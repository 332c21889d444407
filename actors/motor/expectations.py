"""What a plan step should change, and how that compares with what happened."""

from typing import NamedTuple

from icarus.actors.messages import Surprises
from icarus.actors.views import View
from icarus.knowledge.inference import Facts, Situation
from icarus.knowledge.logic import Atom, as_text, substituted

DONE, UNDER_WAY, FAILED = range(3)


class Expectation(NamedTuple):
    gained: Facts
    lost: Facts
    bystanders: Facts
    """Facts that would be wrong outcomes, had they not held already."""


def expectation(view: View, step: Atom) -> Expectation | None:
    """None if the step does not apply."""
    if not _applies(view.situation, step):
        return None
    added, deleted = view.situation.changes(step)
    expected = Expectation(frozenset(added - view.facts), frozenset(deleted & view.facts), frozenset())
    return expected._replace(bystanders=_wrong_outcomes(expected, view.facts - expected.lost))


def standing(view: View, step: Atom, expected: Expectation) -> int:
    if expected.gained <= view.facts and expected.lost.isdisjoint(view.facts):
        return DONE
    # A step that takes time may make some of its changes early, which must not count against its preconditions.
    undone = Situation(view.universe, view.facts - expected.gained | expected.lost)
    has_slipped = not _wrong_outcomes(expected, view.facts) <= expected.bystanders
    return FAILED if has_slipped or not _applies(undone, step) else UNDER_WAY


def surprises(before: Facts, now: Facts, expected: Expectation | None, has_failed: bool) -> Surprises:
    """Changes that the step does not account for; and once it has failed, those that it did not make."""
    gained, lost = expected[:2] if expected else (Facts(), Facts())
    there, missing = now - before - gained, before - now - lost
    if has_failed:
        there, missing = there | (lost & now), missing | (gained - now)
    return tuple((fact, holds) for holds, facts in ((True, there), (False, missing)) for fact in sorted(facts))


def lost_preconditions(view: View, step: Atom) -> str | None:
    """In PDDL, unless they hold."""
    if step[0] not in view.universe.operators:
        return None
    operator, binding = view.situation.operator_of(step)
    holds = view.situation.holds(operator.precondition, binding)
    return None if holds else as_text(substituted(operator.precondition, binding))


def _applies(situation: Situation, step: Atom) -> bool:
    return step[0] in situation.universe.operators and situation.allows(step)


def _wrong_outcomes(expected: Expectation, facts: Facts) -> Facts:
    """Where (at van a) was to become (at van b) and is gone, any other (at van ...)."""
    return frozenset(
        fact
        for old in expected.lost - facts
        for new in expected.gained - facts
        if old[0] == new[0]
        for fact in facts - expected.gained - expected.lost
        if all(word == before or before != after for word, before, after in zip(fact, old, new, strict=False))
    )
