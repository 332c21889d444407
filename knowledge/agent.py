"""An agent file with every name resolved and every expression parsed."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from icarus.knowledge.agent_file import AgentFile, Key
from icarus.knowledge.expressions import Expressions
from icarus.knowledge.goals import Motives, read_motives
from icarus.knowledge.groups import written_out
from icarus.knowledge.limb import Limb, limb_names, read_limb
from icarus.knowledge.places import Geography, Tests, place_names, read_geography
from icarus.knowledge.planning import ObjectRule, Planning, read_base, read_fact_rules, step_names, with_defaults
from icarus.knowledge.schema import MAX_PREDICTED, AgentSections, BeliefSection, RecognitionSection
from icarus.knowledge.states import Action, Arguments, Parameters, State, StateReader
from icarus.runtime.errors import UsageError, did_you_mean
from icarus.runtime.user_code import import_object

FAMILIAR = "familiar"
STANDING_BELIEFS = ("objects", "focus", "category", FAMILIAR)
"""What recognition always says, ahead of the beliefs that the file declares."""


@dataclass(frozen=True)
class Agent:
    file: AgentFile
    sections: AgentSections
    expressions: Expressions
    states: tuple[State, ...]
    idle: Action | None
    arguments: Arguments
    planning: Planning | None
    motives: Motives | None
    limb: Limb | None
    geography: Geography | None

    @property
    def sensors(self) -> list[str]:
        return list(self.sections.sensors)

    @property
    def actions(self) -> list[Action | None]:
        """Of each state, and then the idle one."""
        return [*(state.action for state in self.states), self.idle]

    @property
    def acts_by_formula(self) -> bool:
        return any(self.expressions.columns_of(*action.parts) for action in self.actions if action)

    @property
    def beliefs(self) -> list[str]:
        """Recognition's."""
        return _belief_names(self.sections) + place_names(self.sections)

    @property
    def step_beliefs(self) -> list[str]:
        """Their columns follow recognition's."""
        return step_names(self.planning and self.planning.base)

    @cached_property
    def believed_of_objects(self) -> list[str]:
        """Those of recognition's beliefs that an expression takes for an attribute of one of its variables."""
        users: list[Parameters | ObjectRule | Tests] = [
            *self.arguments.parameters,
            *(self.planning.object_facts if self.planning else ()),
            *([self.geography.of_things] if self.geography else ()),
        ]
        groups = [
            *(each.columns for each in users),
            *(each.columns for each in (self.motives.sources.values() if self.motives else ())),
        ]
        asked = {column.attribute for group in groups for column in group}
        declared = self.sections.recognition.beliefs if self.sections.recognition else ()
        return [name for name in (FAMILIAR, *declared) if name in asked]

    def bound_columns(self, state: int) -> dict[str, int]:
        """Where the readings have the numeric attributes of this state's variables, by how expressions name them."""
        return {
            f"{each.variables[column.variable]}.{column.attribute}": column.place
            for each in self.arguments.parameters
            for column in each.columns
            if each.state == state and column.attribute and column.text is None
        }

    @cached_property
    def known_objects(self) -> dict[str, dict[str, float]]:
        return {name.lower(): attributes for name, attributes in self.sections.objects.items()}

    @property
    def replaces_modules(self) -> bool:
        return any(self.sections.modules.model_dump().values())


def resolve(file: AgentFile) -> Agent:
    file = written_out(file)
    sections = file.sections()
    functions = {name: import_callable(file, path, "functions", name) for name, path in sections.functions.items()}
    _check_recognition(file, sections)
    base = read_base(file, sections)
    sections, beliefs = with_defaults(sections, base), _belief_names(sections)
    beliefs += place_names(sections) + step_names(base)
    counts = Counter([*sections.sensors, *beliefs, *limb_names(sections)])
    for key, names in {
        "places": place_names(sections),
        "planning": step_names(base),
        "arm": limb_names(sections),
    }.items():
        for name in (name for name in names if counts[name] > 1):
            raise file.mistake((key,), f"gives every agent the belief {name!r}, so nothing else may have that name")
    names_are = f"a sensor{', a belief' * bool(beliefs or sections.arm)} or an earlier definition"
    expressions = Expressions(list(sections.sensors), functions, beliefs + limb_names(sections), names_are)
    for name, source in sections.definitions.items():
        with file.at("definitions", name):
            expressions.define(name, source)
    planning = base and Planning(base, *read_fact_rules(file, sections, expressions, base.domain))
    reader = StateReader(file, sections, expressions, base and base.domain)
    states = tuple(map(reader.state, range(len(sections.states))))
    motives = read_motives(file, sections, expressions, base and base.domain)
    limb = read_limb(file, sections, expressions, len(sections.sensors) + len(beliefs))
    geography = read_geography(file, sections, expressions, base and base.domain)
    agent = Agent(
        file, sections, expressions, states, reader.idle, reader.arguments, planning, motives, limb, geography
    )
    _check_operators(agent)
    _check_sensing(agent)
    if sections.time.lag and base and not agent.idle and all(state.step for state in sections.states):
        raise file.mistake(("time", "lag"), "the agent waits for its plans, so it needs `idle` under [motor]")
    return agent


def _check_operators(agent: Agent) -> None:
    """Unless some state or module deals with steps by their numbers, each operator needs a state of its own."""
    first = len(agent.sensors) + len(agent.beliefs)
    nodes = [node for state in agent.states for node in (state.match, *state.action.parts)]
    if agent.planning and not agent.replaces_modules and not agent.expressions.columns_of(*nodes) >> first & 1:
        bound = {each.operator for each in agent.arguments.parameters}
        for name in (name for name in agent.planning.base.domain.operators if name not in bound):
            raise agent.file.mistake(("states",), f"none carries out the action {name!r}; add one with step = {name!r}")


def _check_sensing(agent: Agent) -> None:
    sensing = agent.sections.sensing
    if sensing.policy == "predictive" and not 0 < len(agent.sensors) <= MAX_PREDICTED:
        cause = f"'predictive' needs from 1 to {MAX_PREDICTED} sensors, and there are {len(agent.sensors):,}"
        raise agent.file.mistake(("sensing", "policy"), cause)
    if sensing.learn_priorities and any(each.contest for each in agent.arguments.parameters):
        cause = "cannot go with a computed priority, or a state that ranges over the objects in sight"
        raise agent.file.mistake(("sensing", "learn_priorities"), cause)


def _belief_names(sections: AgentSections) -> list[str]:
    return [*STANDING_BELIEFS, *sections.recognition.beliefs] if sections.recognition else []


def _check_recognition(file: AgentFile, sections: AgentSections) -> None:
    recognition = sections.recognition
    if recognition is None:
        if sections.modules.recognition:
            raise file.mistake(("modules", "recognition"), "needs a [recognition] section, to name its beliefs")
        return
    for place, names in ((("sensors",), sections.sensors), (("recognition", "beliefs"), recognition.beliefs)):
        for name in names:
            if name in STANDING_BELIEFS:
                raise file.mistake((*place, name), "recognition gives every agent a belief of this name; take another")
    for name in recognition.beliefs:
        if name in sections.sensors:
            raise file.mistake(("recognition", "beliefs", name), "a sensor has the same name")
    for name, belief in recognition.beliefs.items():
        if cause := _misfit(belief, recognition):
            raise file.mistake(("recognition", "beliefs", name), cause)
    if recognition.track and sections.modules.recognition:
        raise file.mistake(("recognition", "track"), "is the work of the built-in module, which [modules] replaces")
    if recognition.attention and recognition.track:
        raise file.mistake(("recognition", "attention"), "cannot go with `track`, which reads each object once")
    if recognition.attention and not recognition.beliefs:
        raise file.mistake(("recognition", "attention"), "needs beliefs, since it reads until it is sure of them")


def _misfit(belief: BeliefSection, recognition: RecognitionSection) -> str | None:
    """Objects or a saved memory may teach what no outcome does, so only a near miss is taken for a slip."""
    values = [outcome.value for outcome in recognition.outcomes if outcome.attribute == belief.attribute]
    if values and all((value is None) != (belief.value is None) for value in values):
        return "needs a value, since its outcomes have one" if belief.value is None else "its outcomes are amounts"
    unasked = {each.attribute for each in recognition.outcomes} - {
        each.attribute for each in recognition.beliefs.values()
    }
    word, known = (str(belief.value), set(map(str, values))) if values else (belief.attribute, unasked)
    if word not in known and "did you mean" in (hint := did_you_mean(word, known)):
        return f"no outcome teaches {word!r}{hint}"
    return None


def import_callable(file: AgentFile, reference: str, *place: Key) -> Callable[..., Any]:
    with file.at(*place):
        found: object = import_object(reference, file.folder)
        if not callable(found):
            raise UsageError(f"{reference!r} is not a function or a class")
        return found
