"""Puts an agent's problem together from what its file says and what it is told."""

import hashlib
import re
from collections.abc import Callable, Container, Iterable
from functools import lru_cache, partial
from typing import Any

from icarus.environments.messages import Setting
from icarus.knowledge.agent import Agent
from icarus.knowledge.logic import OBJECT, TRUE, Atom, Domain, Formula, Problem, Type, as_text, conjunction, conjuncts
from icarus.knowledge.pddl.domains import read_domain
from icarus.knowledge.pddl.problems import read_goal
from icarus.knowledge.pddl.syntax import Text
from icarus.knowledge.planning import misfit
from icarus.runtime.errors import RunFailed, UsageError, did_you_mean

NO_SETTING: Setting = ((), None, None, ())
Typing = frozenset[tuple[str, Type]]


class Problems:
    def __init__(self, agent: Agent) -> None:
        assert agent.planning and agent.sections.planning
        self._file, self.base, self._goal = agent.file, agent.planning.base, agent.sections.planning.goal
        self._chooses = agent.motives is not None
        self.domain, self._goal_in = lru_cache(16)(self._domain), lru_cache(1 << 12)(self._read_goal)
        self._typing, self._objects = lru_cache(64)(self._typing_of), lru_cache(1 << 10)(self._objects_of)

    def assemble(self, setting: Setting, facts: Iterable[Atom], strangers: Typing = frozenset()) -> Problem:
        """But for its goal. Objects are in the order of the file, then of the scene, and then by name."""
        told, _, text, values = setting
        facts = self.base.facts.union(facts)
        objects = self._objects(told, text, values, strangers | self.strangers(setting, facts))
        return Problem(
            self.domain(text), objects, facts, self.base.goal, self.base.values | dict(values), self.base.network
        )

    def check_borrowed(self, problem: Problem) -> None:
        for name in problem.domain.borrowed.keys() - problem.objects.keys():
            place = problem.domain.borrowed[name]
            raise UsageError(f"{place}: {name!r} is no constant, and no object that the agent knows")

    def strangers(self, setting: Setting, facts: Iterable[Atom]) -> Typing:
        """The objects that only these facts name, each with every type that they give it."""
        return Typing().union(*map(self._typing(setting[0], setting[2]), facts))

    def with_goal(self, problem: Problem, setting: Setting) -> Problem:
        """Of a request. If the agent chooses its goals, the setting has the chosen one."""
        if self._goal is not None and not self._chooses:
            return problem._replace(goal=self._goal_of_file(problem))
        if setting[1] is None:
            return problem
        return problem._replace(goal=self.goal(problem, setting[1], "the scene's goal"))

    def goal(self, problem: Problem, text: str, label: str) -> Formula:
        named = tuple([(word, problem.objects[word]) for word in _words(text) if word in problem.objects])
        try:
            return self._goal_in(problem.domain, named, Text(label, text))
        except UsageError:
            return read_goal(Text(label, text), problem)  # whose error suggests among all the objects

    def standing_goal(self, problem: Problem, setting: Setting) -> str | None:
        """The file's `goal` comes before the scene's, and that before the one in the file's `problem`."""
        goal = self.with_goal(problem, setting).goal if self._goal is None else self._goal_of_file(problem)
        return None if (goal := conjunction(list(conjuncts(goal)))) == TRUE else as_text(goal)

    def _goal_of_file(self, problem: Problem) -> Formula:
        with self._file.at("planning", "goal"):
            return self.goal(problem, str(self._goal), "the goal")

    def _read_goal(self, domain: Domain, objects: tuple[tuple[str, Type], ...], text: Text) -> Formula:
        return read_goal(text, self.base._replace(domain=domain, objects=dict(objects)))

    def _objects_of(self, told: Any, text: str | None, values: Any, strangers: Typing) -> dict[str, Type]:
        domain, met = self.domain(text), dict[str, set[str]]()
        for name, kind in told:
            for each in set(kind) - domain.supertypes.keys():
                hint = did_you_mean(each, domain.supertypes)
                raise RunFailed(f"scenes(): the domain has no type {each!r}, which {name!r} is given{hint}")
        objects = self._declared(told, domain)
        for term, value in values:
            is_known = len(domain.functions.get(term[0], ())) == len(term) - 1 and {*term[1:]} <= objects.keys()
            if not (is_known and value >= 0):
                raise RunFailed(
                    f"scenes(): {term} must be a function of the domain with objects, and its value no less than 0"
                )
        for name, kind in strangers:
            met.setdefault(name, set()).update(kind)
        objects |= {name: tuple(sorted(met[name])) for name in sorted(met)}
        return objects

    def _declared(self, told: Any, domain: Domain) -> dict[str, Type]:
        return self.base.objects | domain.constants | dict(told)

    def _typing_of(self, told: Any, text: str | None) -> Callable[[Atom], Typing]:
        domain = self.domain(text)
        return lru_cache(1 << 14)(partial(_types_in, domain, self._declared(told, domain)))

    def _domain(self, text: str | None) -> Domain:
        return self.base.domain if text is None else read_domain(Text("the scene's domain", text))


@lru_cache(1 << 12)
def _words(text: str) -> list[str]:
    return list(dict.fromkeys(re.split(r"[\s();]+", text.lower())))


def _types_in(domain: Domain, declared: Container[str], fact: Atom) -> Typing:
    if cause := misfit(domain, fact):
        raise RunFailed(f"the fact {fact}: {cause}")
    kinds = (kind if len(kind) == 1 else OBJECT for kind in domain.predicates[fact[0]])
    return frozenset(each for each in zip(fact[1:], kinds, strict=True) if each[0] not in declared)


@lru_cache(1 << 16)
def plain_fact(fact: Any) -> Atom:
    if not (type(fact) is tuple and fact and all(isinstance(word, str) and word[:1] not in "?" for word in fact)):
        raise RunFailed(f"scenes(): a fact must be a tuple of str, such as ('on', 'a', 'b'), not {fact!r:.80}")
    return tuple(word.lower() for word in fact)


def digest(value: object) -> bytes:
    return hashlib.blake2b(repr(value).encode(), digest_size=8).digest()
