"""What an agent file says about planning: the domain, what is always so, and how readings become facts."""

import re
from pathlib import Path
from typing import NamedTuple

from icarus.knowledge.agent_file import AgentFile
from icarus.knowledge.columns import Column, ObjectVariables
from icarus.knowledge.expressions import Expressions
from icarus.knowledge.logic import TRUE, Domain, Problem, written
from icarus.knowledge.pddl.domains import read_domain
from icarus.knowledge.pddl.problems import read_problem
from icarus.knowledge.pddl.syntax import Text, parse, text_of
from icarus.knowledge.schema import AgentSections, MotorSection, PlanningSection, StateSection
from icarus.runtime.errors import UsageError, did_you_mean

_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")


class FactRule(NamedTuple):
    template: str
    """The words of the fact, with `{}` for each of the numbers."""
    numbers: tuple[int, ...]
    test: int


class ObjectRule(NamedTuple):
    place: int
    """Among the file's facts."""
    words: tuple[str | None, ...]
    """With None for the object's name."""
    test: int
    columns: list[Column]


class Planning(NamedTuple):
    base: Problem
    facts: list[FactRule]
    object_facts: list[ObjectRule]


def read_base(file: AgentFile, sections: AgentSections) -> Problem | None:
    """The part of every problem that the file gives. None if the agent does not plan."""
    planning, folder = sections.planning or PlanningSection.model_construct(), file.folder or Path()
    place = ("planning", "domain") if planning.domain else ("environment", "domain")
    if not (source := planning.domain or sections.environment.domain):
        if sections.planning:
            raise file.mistake(("planning",), "the key 'domain' is missing")
        if sections.facts or sections.modules.planning:
            raise file.mistake(("facts",) if sections.facts else ("modules", "planning"), "needs a [planning] section")
        return None
    with file.at(*place):
        domain = read_domain(text_of(source, "the domain", folder))
    if planning.goal is not None:
        with file.at("planning", "goal"):
            parse(Text("the goal", planning.goal))
    if planning.problem is None:
        return Problem(domain, dict(domain.constants), frozenset(), TRUE, {})
    with file.at("planning", "problem"):
        problem = read_problem(text_of(planning.problem, "the problem", folder), domain, needs_goal=False)
        effects = (effect for operator in domain.operators.values() for effect in operator.effects)
        deleted = {atom[0] for effect in effects for atom, positive in effect.literals if not positive}
        if passing := sorted(fact for fact in problem.facts if fact[0] in deleted):
            raise UsageError(
                f"its facts always hold, but actions delete {written(passing[0])}; have the agent sense it"
            )
        return problem


def step_names(base: Problem | None) -> list[str]:
    """The beliefs that give the plan step's operator and arguments by number."""
    if base is None:
        return []
    arity = max((len(operator.parameters) for operator in base.domain.operators.values()), default=0)
    return ["operator", *(f"argument_{place}" for place in range(arity))]


def with_defaults(sections: AgentSections, base: Problem | None) -> AgentSections:
    """In a world that PDDL defines, a step is an action as it stands, and is over at once."""
    if sections.environment.domain is None:
        return sections
    names, planning = step_names(base), sections.planning or PlanningSection.model_construct()
    acting = StateSection.model_validate({"name": "acting", "when": "operator >= 0", "action": names})
    return sections.model_copy(
        update={
            "planning": planning.model_copy(update={"patience": planning.patience or 1}),
            "states": sections.states or [acting],
            "motor": MotorSection.model_construct(idle=sections.motor.idle or [-1] * len(names)),
        }
    )


def read_fact_rules(
    file: AgentFile, sections: AgentSections, expressions: Expressions, domain: Domain
) -> tuple[list[FactRule], list[ObjectRule]]:
    rules, object_rules = [], []
    for index, section in enumerate(sections.facts):
        placeholders = _PLACEHOLDER.findall(section.fact)
        with file.at("facts", index, "fact"):
            words = _PLACEHOLDER.sub("\0", section.fact).lower().strip().removeprefix("(").removesuffix(")").split()
            if not words or re.search(r"[(){}?]", "".join(words)):
                raise UsageError("should be one fact, such as '(at cell{x + 5 * y})'")
            if cause := misfit(domain, words):
                raise UsageError(cause)
            if section.over and [each.strip() for each in placeholders] != [section.over] * words.count("\0"):
                raise UsageError(f"with `over`, only {{{section.over}}} may stand in braces, as a whole argument")
            numbers = () if section.over else tuple(map(expressions.parse, placeholders))
        variables = ObjectVariables(expressions, [section.over] if section.over else [])
        with file.at("facts", index, "when"), variables.in_scope():
            test = expressions.parse(section.when)
        if section.over:
            object_rules.append(
                ObjectRule(index, tuple(None if each == "\0" else each for each in words), test, variables.columns)
            )
        else:
            rules.append(FactRule(" ".join(words).replace("\0", "{}"), numbers, test))
    return rules, object_rules


def misfit(domain: Domain, fact: list[str] | tuple[str, ...], *, may_be_derived: bool = False) -> str | None:
    """Why this cannot be a fact of the domain."""
    if fact[0] not in domain.predicates or fact[0] == "=":
        return f"the domain has no predicate {fact[0]!r}{did_you_mean(fact[0], domain.predicates)}"
    if len(fact) - 1 != (arity := len(domain.predicates[fact[0]])):
        return f"{fact[0]!r} takes {arity} arguments, not {len(fact) - 1}"
    return (
        f"{fact[0]!r} is derived, so it cannot be given" if fact[0] in domain.derived and not may_be_derived else None
    )


def check_without_scenes(file: AgentFile, sections: AgentSections, planning: Planning, chooses: bool) -> None:
    """With an environment that tells a planner nothing, the file must say it all."""
    assert sections.planning
    if not (planning.facts or planning.object_facts or sections.places):
        raise file.mistake(("planning",), "needs [[facts]], since the environment has no scenes()")
    if sections.planning.goal is None and planning.base.goal == TRUE and not (planning.base.network or chooses):
        raise file.mistake(("planning",), "needs a goal, since the environment has no scenes()")
