"""Takes each agent through its plan, checks each step's preconditions and effects, and asks for new plans."""

import hashlib
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from icarus.actors.messages import News, Plans, Request, Requests, Steps
from icarus.actors.problems import NO_SETTING, Problems
from icarus.environments.messages import Setting
from icarus.knowledge.agent import Agent
from icarus.knowledge.inference import Facts, Situation, Universe
from icarus.knowledge.logic import Atom
from icarus.knowledge.planning import misfit
from icarus.runtime.errors import RunFailed
from icarus.runtime.module import Rows

PATIENCE = 100
_REMEMBERED = 1 << 13
_SAVED = ("plan", "age", "waiting", "aim", "asked")


class Expectation(NamedTuple):
    """What a step will change."""

    gained: Facts
    lost: Facts
    bystanders: Facts
    """Facts that would be wrong outcomes, had they not held already."""


@dataclass(slots=True)
class Progress:
    """Of one agent."""

    setting: Setting = NO_SETTING
    told: Facts = frozenset()
    sensed: Facts = frozenset()
    universe: Universe | None = None
    """None when its objects or static facts may have changed."""
    is_declared: bool = False
    """No object of the universe is known only from a fact."""
    facts: Facts = frozenset()
    """The changing ones."""
    has_news: bool = True
    """Something may have changed since it last thought of asking."""
    plan: tuple[Atom, ...] = ()
    """What is left of it. If anything is `expected`, its first step is under way."""
    expected: Expectation | None = None
    age: int = 0
    waiting: bool = False
    aim: bytes = b""
    """A digest of the goal and the domain that the plan is for."""
    asked: bytes = b""
    """A digest of the problem last sent, for as long as asking again would be of no use."""

    def give_up(self) -> None:
        self.plan, self.expected, self.waiting, self.asked, self.has_news = (), None, False, b"", True


class Execution:
    def __init__(self, agent: Agent, agents: range) -> None:
        assert agent.sections.planning
        self._problems, self._patience = Problems(agent), agent.sections.planning.patience or PATIENCE
        self._agents, self._all = agents, [Progress() for _ in agents]
        self._expect, self._universe = lru_cache(_REMEMBERED)(_expect), lru_cache(_REMEMBERED // 8)(self._universe_of)
        self._begun, self._is_fresh = np.zeros(len(agents), bool), True
        self.failures = np.zeros(len(agents), np.int64)

    def monitor(self, news: News) -> Requests:
        changed, requests = self._take(news), list[tuple[int, Request | None]]()
        self._begun[:] = False
        for row, first in zip(np.flatnonzero(news.active).tolist(), news.first[news.active].tolist(), strict=True):
            own = self._all[row]
            if first:
                requests.append((row, None))
            if first or (changed.get(row) and _digest(own.setting[1:3]) != own.aim):
                self._begun[row] = first or own.expected is not None
                own.give_up()
            if own.expected:
                self._watch(row, own, own.expected)
            if own.has_news and not (own.plan or own.waiting):
                request, own.has_news = (own.setting, tuple(sorted(own.told | own.sensed))), False
                if (asked := _digest(request)) != own.asked:
                    requests.append((row, request))
                    own.aim, own.asked, own.waiting = _digest(own.setting[1:3]), asked, True
        return Requests(requests)

    def pick(self, plans: Plans) -> Steps:
        for row, plan in plans.plans:
            own = self._all[row]
            own.plan, own.waiting = tuple(plan), False
            if plan:
                own.asked, own.has_news = b"", True
                self._begin(row, own)
        rows, self._is_fresh = range(len(self._all)) if self._is_fresh else np.flatnonzero(self._begun).tolist(), False
        return Steps(self._begun, [(row, *_numbered(self._all[row])) for row in rows])

    def save(self) -> Rows:
        expected = [own.expected and [sorted(facts) for facts in own.expected] for own in self._all]
        rest = {name: [getattr(own, name) for own in self._all] for name in _SAVED}
        return {"failures": self.failures, "expected": expected, **rest}

    def restore(self, saved: Rows) -> None:
        """Sensing sends all facts again."""
        self.failures[:] = saved["failures"]
        for row, own in enumerate(self._all):
            for name in _SAVED:
                setattr(own, name, saved[name][row])
            own.expected = saved["expected"][row] and Expectation(*map(frozenset, saved["expected"][row]))

    def _take(self, news: News) -> dict[int, bool]:
        """The rows that may have changed, and whether their setting has."""
        changed: dict[int, bool] = dict.fromkeys(range(len(self._all)) if self._is_fresh else (), False)
        for row, gained, lost, setting in news.scenes:
            own, changed[row] = self._all[row], setting is not None
            own.told = own.told.difference(map(_plain, lost)).union(map(_plain, gained))
            if setting:
                own.setting, own.universe = setting, None
        for row, facts in news.sensed:
            self._all[row].sensed, changed[row] = frozenset(facts), changed.get(row, False)
        for row in changed:
            self._all[row].has_news = True
            try:
                self._sort_facts(self._all[row])
            except RunFailed as error:
                raise RunFailed(f"agent {self._agents[row]}: {error}") from None
        return changed

    def _sort_facts(self, own: Progress) -> None:
        facts, universe = own.told | own.sensed | self._problems.always, own.universe
        if universe:
            changing = facts - universe.static.facts
            if len(changing) + len(universe.static.facts) == len(facts) and self._fits(own, universe, changing):
                own.facts = changing
                return
        problem = self._problems.assemble(own.setting, facts)
        static = frozenset(fact for fact in facts if fact[0] not in problem.domain.changing)
        own.universe, own.facts = self._universe(own.setting, static, tuple(problem.objects.items())), facts - static
        own.is_declared = self._problems.declares(own.setting, len(problem.objects))

    def _fits(self, own: Progress, universe: Universe, changing: Facts) -> bool:
        """Whether the universe is still the one. That of objects which only facts have named is always made anew."""
        domain, order = universe.domain, universe.order
        return own.is_declared and all(
            fact[0] in domain.changing and not misfit(domain, fact) and all(name in order for name in fact[1:])
            for fact in changing - own.facts
        )

    def _universe_of(self, setting: Setting, static: Facts, objects: tuple[Any, ...]) -> Universe:
        return Universe(self._problems.assemble(setting, static)._replace(objects=dict(objects)))

    def _begin(self, row: int, own: Progress) -> None:
        own.expected, own.age, self._begun[row] = self._expect(own.universe, own.facts, own.plan[0]), 0, True
        if own.expected is None:
            self._fail(row, own)

    def _watch(self, row: int, own: Progress, expected: Expectation) -> None:
        own.age += 1
        if expected.gained <= own.facts and expected.lost.isdisjoint(own.facts):
            own.plan, own.expected, self._begun[row] = own.plan[1:], None, True
            if own.plan:
                self._begin(row, own)
            return
        # A step that takes time may make some of its changes early, which must not count against its preconditions.
        undone = own.facts - expected.gained | expected.lost
        has_slipped = not _wrong_outcomes(expected, own.facts) <= expected.bystanders
        if own.age >= self._patience or has_slipped or not self._expect(own.universe, undone, own.plan[0]):
            self._fail(row, own)

    def _fail(self, row: int, own: Progress) -> None:
        own.give_up()
        self._begun[row] = True
        self.failures[row] += 1


def _expect(universe: Universe, facts: Facts, step: Atom) -> Expectation | None:
    """None if the step does not apply."""
    situation = Situation(universe, facts)
    if step[0] not in universe.domain.operators or not situation.allows(step):
        return None
    added, deleted = situation.changes(step)
    expected = Expectation(frozenset(added - facts), frozenset(deleted & facts), frozenset())
    return expected._replace(bystanders=_wrong_outcomes(expected, facts - expected.lost))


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


def _numbered(own: Progress) -> tuple[Atom, list[int]]:
    if not (own.expected and own.universe):
        return (), []
    step, order = own.plan[0], own.universe.order
    return step, [own.universe.operators[step[0]], *[order.get(name, -1) for name in step[1:]]]


@lru_cache(1 << 16)
def _plain(fact: Any) -> Atom:
    if not (type(fact) is tuple and fact and all(isinstance(word, str) and word[:1] not in "?" for word in fact)):
        raise RunFailed(f"scenes(): a fact must be a tuple of str, such as ('on', 'a', 'b'), not {fact!r:.80}")
    return tuple(word.lower() for word in fact)


def _digest(value: object) -> bytes:
    return hashlib.blake2b(repr(value).encode(), digest_size=8).digest()
