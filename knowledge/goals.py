"""What an agent file says about goals: where they come from, and how they depend on one another."""

import re
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

from icarus.knowledge.agent_file import AgentFile, Key
from icarus.knowledge.columns import Column, ObjectVariables
from icarus.knowledge.expressions import Expressions
from icarus.knowledge.logic import (
    EQUALS,
    TRUE,
    Domain,
    Formula,
    Literal,
    Type,
    Variables,
    as_text,
    conjunction,
    conjuncts,
    free_variables,
    negated,
)
from icarus.knowledge.pddl.formulas import FormulaReader
from icarus.knowledge.pddl.syntax import Text, parse
from icarus.knowledge.schema import (
    AgentSections,
    DriveSection,
    ExplanationSection,
    GivenSection,
    GoalsSection,
    MetaSection,
    SourceSection,
)
from icarus.runtime.errors import UsageError, did_you_mean

STANDING, REPAIR, SENT = "standing", "repair", "sent"
"""The sources that every agent has: the goal of its environment or of [planning], failed plans, and the user."""
_SECTIONS = ("goals", "drives", "generators", "explanations", "anomalies", "meta")


class Source(NamedTuple):
    section: SourceSection
    place: tuple[Key, ...]
    variables: Variables = ()
    condition: Formula = TRUE
    """A drive's `match`, or an explanation's `cause`."""
    goal: Formula = TRUE
    surprise: Literal | None = None
    named: tuple[str, ...] = ()
    """The objects that it names."""
    strength: tuple[int, ...] = ()
    """A drive's expressions for `when` and `priority`."""
    columns: tuple[Column, ...] = ()


class Motives(NamedTuple):
    section: GoalsSection
    sources: dict[str, Source]
    """A parent comes before its children, and a goal before those that it waits for."""
    meta: MetaSection | None


def read_motives(
    file: AgentFile, sections: AgentSections, expressions: Expressions, domain: Domain | None
) -> Motives | None:
    """None if the agent does not choose its goals."""
    if not (used := [name for name in _SECTIONS if getattr(sections, name)]):
        for name in (name for name in ("goals", "meta") if getattr(sections.modules, name)):
            raise file.mistake(("modules", name), "needs a [goals] section")
        return None
    if domain is None:
        raise file.mistake(used[:1], "needs a [planning] section, whose domain gives the predicates")
    if sections.motor.idle is None and all(state.step for state in sections.states):
        raise file.mistake(used[:1], "the agent may be without a goal, so it needs `idle` under [motor]")
    goals, meta = sections.goals or GoalsSection.model_construct(), sections.meta or MetaSection.model_construct()
    sources = {STANDING: Source(SourceSection.model_construct(name=STANDING), ("goals",))}
    lists: dict[tuple[Key, ...], Any] = {(name,): getattr(sections, name) for name in _SECTIONS[1:4]}
    for key, entries in {("goals", "given"): goals.given, **lists}.items():
        for index, section in enumerate(entries):
            if section.name in (*sources, REPAIR, SENT):
                raise file.mistake((*key, index, "name"), "another source of goals has this name")
            sources[section.name] = _SourceReader(file, domain, (*key, index)).read(section, expressions, sections)
    others = {name: Source(SourceSection.model_construct(name=name), ("goals",)) for name in (REPAIR, SENT)}
    return Motives(goals, _in_order(file, sources) | others, meta if meta.advise else None)


def checked_goal(text: str, domain: Domain) -> str:
    """A goal from outside the file, as the queue holds it."""
    reader = _SourceReader(AgentFile("the goal to send", None, {}, ()), domain, ())
    return as_text(reader.pattern(Source(SourceSection.model_construct(name=SENT), ()), {"goal": text}).goal)


def _in_order(file: AgentFile, sources: dict[str, Source]) -> dict[str, Source]:
    sorter: TopologicalSorter[str] = TopologicalSorter(dict.fromkeys(sources, ()))
    for name, (section, place, *_) in sources.items():
        for key, others in (("after", section.after), ("parent", [section.parent] if section.parent else [])):
            for other in others:
                if other not in sources:
                    cause = f"no source of goals is called {other!r}{did_you_mean(other, sources)}"
                    raise file.mistake((*place, key), cause)
                sorter.add(*((other, name) if key == "after" else (name, other)))
    try:
        return {name: sources[name] for name in sorter.static_order()}
    except CycleError as error:
        circle = error.args[1]
        raise file.mistake(sources[circle[0]].place, f"would wait for ever: {' waits for '.join(circle)}") from None


class _SourceReader:
    def __init__(self, file: AgentFile, domain: Domain, place: tuple[Key, ...]) -> None:
        self._file, self._domain, self._place = file, replace(domain, borrowed={}), place

    def read(self, section: SourceSection, expressions: Expressions, sections: AgentSections) -> Source:
        source = Source(section, self._place)
        if isinstance(section, GivenSection):
            source = self.pattern(source, {"goal": section.goal})
        elif isinstance(section, DriveSection):
            source = self.pattern(source, {"match": section.match, "goal": section.goal})
            source = self._with_strength(source, section, expressions)
        elif isinstance(section, ExplanationSection):
            if section.surprise is None and sections.anomalies is None:
                raise self._file.mistake(self._place, "needs a `surprise`, or else the file needs [anomalies]")
            source = self.pattern(source, {"surprise": section.surprise, "cause": section.cause, "goal": section.goal})
        return source._replace(named=tuple(self._domain.borrowed))

    def pattern(self, source: Source, texts: dict[str, str | None]) -> Source:
        """Variables need no declaring. Those of the goal must occur in what comes before it."""
        before = " ".join(text for key, text in texts.items() if text and key != "goal")
        reader, formulas = FormulaReader(self._domain), dict[str, Formula]()
        names = " ".join(dict.fromkeys(re.findall(r"\?[^\s()?;]*", before.lower())))
        variables, scope = reader.variables(parse(Text("", names)), {})
        for key, text in texts.items():
            with self._file.at(*self._place, key):
                if text is not None:
                    groups = parse(Text(f"the {key}", text)).groups("a condition", 0)
                    formulas[key] = conjunction([reader.condition(part, scope) for part in groups])
                    if formulas[key] == TRUE:
                        raise UsageError("is empty")
        condition, surprise = formulas.get("match") or formulas.get("cause") or TRUE, formulas.get("surprise")
        goal = formulas.get("goal") or negated(next(conjuncts(condition)))
        if surprise and (not isinstance(surprise, Literal) or surprise.atom[0] in {EQUALS, *self._domain.derived}):
            cause = "should be one fact that comes, or (not ...) one that goes, and not a derived one"
            raise self._file.mistake((*self._place, "surprise"), cause)
        free = free_variables(condition) | free_variables(surprise or TRUE)
        for name in sorted(free_variables(goal) - free):
            raise self._file.mistake((*self._place, "goal"), f"nothing binds {name}")
        parts = [part for each in (*formulas.values(), goal) for part in conjuncts(each) if isinstance(part, Literal)]
        typed = tuple((name, self._narrowest(name, parts)) for name, _ in variables if name in free)
        assert surprise is None or isinstance(surprise, Literal)
        return source._replace(variables=typed, condition=condition, goal=goal, surprise=surprise)

    def _narrowest(self, variable: str, literals: list[Literal]) -> Type:
        declared = (zip(atom[1:], self._domain.predicates[atom[0]], strict=True) for atom, _ in literals)
        kinds = [kind for pairs in declared for term, kind in pairs if term == variable]
        above = self._domain.supertypes.values()
        return min(kinds, key=lambda kind: sum(not each.isdisjoint(kind) for each in above), default=("object",))

    def _with_strength(self, source: Source, section: DriveSection, expressions: Expressions) -> Source:
        variables = ObjectVariables(expressions, [name[1:] for name, _ in source.variables])
        strength = []
        with self._file.at(*self._place), variables.in_scope():
            for key in ("when", "priority"):
                with self._file.at(*self._place, key):
                    if re.match(r"\s*\([\w-]+ +\?", str(getattr(section, key))):
                        raise UsageError("is an expression over sensors and beliefs; facts go under `match`")
                    strength.append(expressions.parse(getattr(section, key)))
        return source._replace(strength=tuple(strength), columns=tuple(variables.columns))
