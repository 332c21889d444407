"""What each agent believes of its world. Those that believe alike share one view, and all that follows from it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, cast
from weakref import WeakValueDictionary

from icarus.actors.messages import Briefing, News
from icarus.environments.messages import Setting
from icarus.environments.problems import NO_SETTING, Problems, Typing, digest, plain_fact
from icarus.knowledge.agent import Agent
from icarus.knowledge.inference import Facts, Situation, Universe
from icarus.knowledge.logic import Atom
from icarus.runtime.errors import RunFailed
from icarus.runtime.wire import sealed, unsealed

_NO_CHANGE = sealed(((), ()))
_REMEMBERED, _BYTES, _BYTES_AN_AGENT = 1 << 17, 80_000_000, 20_000
_VIEW_BYTES, _UNIVERSE_BYTES, _FACT_BYTES = 3_000, 2_000, 50
"""Rough sizes, with what is worked out from each."""


@dataclass(eq=False)
class View:
    setting: Setting
    told: Facts
    sensed: Facts
    universe: Universe
    facts: Facts
    """The changing ones."""

    @cached_property
    def perceived(self) -> Facts:
        return self.told | self.sensed if self.sensed else self.told

    @cached_property
    def situation(self) -> Situation:
        return Situation(self.universe, self.facts)

    @cached_property
    def in_order(self) -> tuple[Atom, ...]:
        return tuple(sorted(self.perceived))

    @cached_property
    def digest(self) -> bytes:
        return digest((self.setting, self.in_order))


class Views:
    """It saves nothing: after a restart, sensing sends all facts again."""

    def __init__(self, agent: Agent, agents: range) -> None:
        self._agents, key = agents, (id(agent), agents)
        self._known = _SHARED.get(key) or _SHARED.setdefault(key, _KnownViews(agent, len(agents)))
        self.problems, self.memoized = self._known.problems, self._known.memoized
        self.of, self._is_fresh = [self._known.blank] * len(agents), True

    def take(self, news: News | Briefing) -> dict[int, View]:
        """The rows whose view has changed, with what it was. At the first call, those are all."""
        views, after, sensed = self.of, self._known.after, dict(news.sensed)
        before = dict(enumerate(views)) if self._is_fresh else {}
        untold = (sensed.keys() | before.keys()) - {change[0] for change in news.scenes} if sensed or before else ()
        for row, change, setting in (*news.scenes, *((row, _NO_CHANGE, None) for row in sorted(untold))):
            old = views[row]
            try:
                new = views[row] = after(old, change, setting, sensed.get(row))
            except RunFailed as error:
                raise RunFailed(f"agent {self._agents[row]}: {error}") from None
            if new.perceived != old.perceived or new.setting != old.setting:
                before.setdefault(row, old)
        self._is_fresh = False
        return before


class _KnownViews:
    """The views met lately, and what has been worked out from them. A cohort's modules in one process share it."""

    def __init__(self, agent: Agent, agents: int) -> None:
        self._agent, self.problems = agent, Problems(agent)
        self._memos: list[Any] = []
        self._known: dict[tuple[Setting, Facts, Facts], View] = {}
        self._size, self._limit = 0, max(_BYTES, _BYTES_AN_AGENT * agents)
        self._shared = self.memoized(self._counted)
        self.after, self._universe = self.memoized(self._view_after), self.memoized(self._universe_of)
        self.blank = View(NO_SETTING, Facts(), Facts(), Universe(self.problems.base), Facts())

    def memoized[Function: Callable[..., Any]](self, function: Function, *, few: bool = False) -> Function:
        """For a function of views. What it remembers is let go when they take up too much room.

        If it has `few` different results, equal ones are held once.
        """
        first_equal = self.memoized(lambda result: result) if few else None
        memo = lru_cache(_REMEMBERED)((lambda *given: first_equal(function(*given))) if first_equal else function)
        self._memos.append(memo)
        return cast(Function, memo)

    def _view_after(self, old: View, change: bytes, setting: Setting | None, sensed: tuple[Atom, ...] | None) -> View:
        gained, lost = unsealed(change)
        told = old.told.difference(map(plain_fact, lost)).union(map(plain_fact, gained))
        if self._size > self._limit:
            self._forget()
        key = setting or old.setting, self._shared(told), old.sensed if sensed is None else self._shared(Facts(sensed))
        if key not in self._known:
            self._size += _VIEW_BYTES + _FACT_BYTES * (len(told) + len(key[2]))
            self._known[key] = View(*key, *self._sorted_out(*key))
        return self._known[key]

    def _counted(self, facts: Facts) -> Facts:
        self._size += _FACT_BYTES * len(facts)
        return facts

    def _sorted_out(self, setting: Setting, told: Facts, sensed: Facts) -> tuple[Universe, Facts]:
        facts, changes = told | sensed | self.problems.base.facts, self.problems.domain(setting[2]).changing
        changing = self._shared(Facts([fact for fact in facts if fact[0] in changes]))
        aimless, static = (setting[0], None, *setting[2:]), facts - changing
        universe, typed = self._universe(aimless, static, frozenset())
        if strangers := self.problems.strangers(setting, changing) - typed:
            universe = self._universe(aimless, static, strangers)[0]
        self.problems.check_borrowed(universe.problem)
        return universe, changing

    def _universe_of(self, setting: Any, static: Facts, strangers: Typing) -> tuple[Universe, Typing]:
        """With the types that the static facts give."""
        self._size += _UNIVERSE_BYTES + 3 * _FACT_BYTES * len(static)
        return Universe(self.problems.assemble(setting, static, strangers)), self.problems.strangers(setting, static)

    def _forget(self) -> None:
        self._size = 0
        self._known.clear()
        for memo in self._memos:
            memo.cache_clear()


_SHARED = WeakValueDictionary[tuple[int, range], _KnownViews]()
"""By the identity of the agent, which each keeps alive."""
