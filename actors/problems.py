"""Puts an agent's problem together from what its file says and what it is told."""

import hashlib
from collections.abc import Iterable
from functools import lru_cache, partial

from icarus.environments.messages import Setting
from icarus.knowledge.agent import Agent
from icarus.knowledge.logic import OBJECT, TRUE, Atom, Domain, Formula, Problem, Type, as_text, conjunction, conjuncts
from icarus.knowledge.pddl.domains import read_domain
from icarus.knowledge.pddl.problems import read_goal
from icarus.knowledge.pddl.syntax import Text
from icarus.knowledge.planning import misfit
from icarus.runtime.errors import RunFailed, UsageError, did_you_mean

NO_SETTING: Setting = ((), None, None, ())


class Problems:
    def __init__(self, agent: Agent) -> None:
        assert agent.planning and agent.sections.planning
        self._file, self.base, self._goal = agent.file, agent.planning.base, agent.sections.planning.goal
        self._chooses = agent.motives is not None
        self.domain, self._goal_in = lru_cache(16)(self._domain), lru_cache(1 << 14)(self._read_goal)
        self._typing = lru_cache(16)(lambda text: lru_cache(1 << 16)(partial(_types_in, self.domain(text))))

    def assemble(self, setting: Setting, facts: Iterable[Atom]) -> Problem:
        """But for its goal. Objects are in the order of the file, then of the scene, and then by name."""
        told, _, text, values = setting
        domain, facts = self.domain(text), self.base.facts.union(facts)
        objects, met = self.base.objects | domain.constants | dict(told), dict[str, set[str]]()
        for name, kind in told:
            for each in set(kind) - domain.supertypes.keys():
                hint = did_you_mean(each, domain.supertypes)
                raise RunFailed(f"scenes(): the domain has no type {each!r}, which {name!r} is given{hint}")
        for name, kind in set[tuple[str, Type]]().union(*map(self._typing(text), facts)):
            if name not in objects:
                met.setdefault(name, set()).update(kind)
        for term, value in values:
            if (
                len(domain.functions.get(term[0], ())) != len(term) - 1
                or {*term[1:]} - objects.keys()
                or not value >= 0
            ):
                raise RunFailed(
                    f"scenes(): {term} must be a function of the domain with objects, and its value no less than 0"
                )
        objects |= {name: tuple(sorted(met[name])) for name in sorted(met)}
        for name in domain.borrowed.keys() - objects.keys():
            raise UsageError(f"{domain.borrowed[name]}: {name!r} is no constant, and no object that the agent knows")
        return self.base._replace(domain=domain, objects=objects, facts=facts, values=self.base.values | dict(values))

    def declares(self, setting: Setting, objects: int) -> bool:
        """Whether there are so many without those that only facts name."""
        return objects == len(self.base.objects | self.domain(setting[2]).constants | dict(setting[0]))

    def with_goal(self, problem: Problem, setting: Setting) -> Problem:
        """Of a request. If the agent chooses its goals, the setting has the chosen one."""
        if self._goal is not None and not self._chooses:
            return problem._replace(goal=self._goal_of_file(problem))
        if setting[1] is None:
            return problem
        return problem._replace(goal=self.goal(problem, setting[1], "the scene's goal"))

    def goal(self, problem: Problem, text: str, label: str) -> Formula:
        return self._goal_in(problem.domain, tuple(problem.objects.items()), Text(label, text))

    def standing_goal(self, problem: Problem, setting: Setting) -> str | None:
        """The file's `goal` comes before the scene's, and that before the one in the file's `problem`."""
        goal = self.with_goal(problem, setting).goal if self._goal is None else self._goal_of_file(problem)
        return None if (goal := conjunction(list(conjuncts(goal)))) == TRUE else as_text(goal)

    def _goal_of_file(self, problem: Problem) -> Formula:
        with self._file.at("planning", "goal"):
            return self.goal(problem, str(self._goal), "the goal")

    def _read_goal(self, domain: Domain, objects: tuple[tuple[str, Type], ...], text: Text) -> Formula:
        return read_goal(text, self.base._replace(domain=domain, objects=dict(objects)))

    def _domain(self, text: str | None) -> Domain:
        return self.base.domain if text is None else read_domain(Text("the scene's domain", text))


def _types_in(domain: Domain, fact: Atom) -> frozenset[tuple[str, Type]]:
    """Those that it gives its objects."""
    if cause := misfit(domain, fact):
        raise RunFailed(f"the fact {fact}: {cause}")
    kinds = (kind if len(kind) == 1 else OBJECT for kind in domain.predicates[fact[0]])
    return frozenset(zip(fact[1:], kinds, strict=True))


def digest(value: object) -> bytes:
    return hashlib.blake2b(repr(value).encode(), digest_size=8).digest()
