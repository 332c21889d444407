"""What an agent file says about places: which objects are exits, what to note of a place, and the facts that follow."""

from typing import NamedTuple

from icarus.knowledge.agent_file import AgentFile, Key
from icarus.knowledge.columns import Column, ObjectVariables
from icarus.knowledge.expressions import Expressions
from icarus.knowledge.logic import Domain
from icarus.knowledge.planning import misfit
from icarus.knowledge.schema import AgentSections, PlacesSection
from icarus.runtime.errors import UsageError, did_you_mean

AT, LINK, UNTRIED = "at", "link", "untried"
OWN_ATTRIBUTES = ("here", "since", UNTRIED)
"""Every place has these, and then its notes."""


class Tests(NamedTuple):
    """Of one variable."""

    nodes: list[int]
    columns: list[Column]


class Geography(NamedTuple):
    section: PlacesSection
    of_things: Tests
    """Being an exit, and then each note's."""
    of_places: Tests
    """Each fact's."""


def place_names(sections: AgentSections) -> list[str]:
    """The beliefs about where the agent is."""
    return [UNTRIED, *sections.places.notes] if sections.places else []


def read_geography(
    file: AgentFile, sections: AgentSections, expressions: Expressions, domain: Domain | None
) -> Geography | None:
    if not (section := sections.places):
        return None
    if not (sections.recognition and sections.recognition.track):
        raise file.mistake(("places",), "needs `track` under [recognition], to tell when the exits in sight are new")
    for name in section.notes.keys() & {*OWN_ATTRIBUTES}:
        raise file.mistake(("places", "notes", name), "every place has an attribute of this name; take another")
    _check_predicates(file, section, domain)
    notes: dict[tuple[Key, ...], str | float] = {("notes", name): test for name, test in section.notes.items()}
    of_things = _tests(file, expressions, "thing", {("exit",): section.exit, **notes}, None)
    facts: dict[tuple[Key, ...], str | float] = {("facts", name): test for name, test in section.facts.items()}
    return Geography(section, of_things, _tests(file, expressions, "place", facts, [*OWN_ATTRIBUTES, *section.notes]))


def _check_predicates(file: AgentFile, section: PlacesSection, domain: Domain | None) -> None:
    if domain is None:
        if section.facts:
            raise file.mistake(("places", "facts"), "needs a [planning] section")
        return
    for fact in ((AT, "?p"), (LINK, "?p", "?q")):
        if cause := misfit(domain, fact):
            raise file.mistake(("places",), f"gives the facts ({' '.join(fact)}), but {cause}")
    for name in section.facts:
        if cause := "is given already" if name.lower() == AT else misfit(domain, (name.lower(), "?p")):
            raise file.mistake(("places", "facts", name), cause)


def _tests(
    file: AgentFile,
    expressions: Expressions,
    variable: str,
    sources: dict[tuple[Key, ...], str | float],
    attributes: list[str] | None,
) -> Tests:
    """With `attributes`, the variable has only those, and they are numbers."""
    nodes, variables = [], ObjectVariables(expressions, [variable])
    for key, source in sources.items():
        with file.at("places", *key), variables.in_scope():
            nodes.append(expressions.parse(source))
            if expressions.columns_of(nodes[-1]) & ~expressions.columns_of(*variables.nodes.values()):
                raise UsageError(f"may depend on the attributes of `{variable}`, and on no sensor or other belief")
            for _, attribute, text in variables.nodes if attributes else ():
                if attribute not in (attributes or ()) or text is not None:
                    hint = did_you_mean(str(attribute), attributes or ())
                    raise UsageError(f"a place has no number {attribute or variable!r}{hint}")
    return Tests(nodes, variables.columns)
