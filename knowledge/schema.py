"""The keys of the agent file, with their types and defaults."""

import keyword
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainValidator,
    model_validator,
)

from icarus.knowledge.arm import ArmSection, SkillSection
from icarus.knowledge.attachment import EnvironmentSection, SensorSection
from icarus.knowledge.concept_options import ACUITY, CUTOFF, MAX_WEIGHT, RANGES
from icarus.knowledge.sections import Expression, Section, Steps, one_or_more, short_for

MAX_STATES = 1_000
MAX_SENSORS = 1_000
MAX_DEFINITIONS = 50_000
MAX_PREDICTED = 100
MAX_GOALS = 1_000
MAX_NOTES = 100
MAX_PRIORITY = 1e15
MAX_RATE = 10_000


def _nominal_value(value: object) -> str | bool:
    if not isinstance(value, str | bool) or value in ("", "?"):
        raise ValueError("should be text, true or false; a numeric attribute takes no value")
    return value


def _examples(value: object) -> str | list[Any]:
    if not isinstance(value, str | list):
        raise ValueError("should be the path of a file, or a list of examples")
    return value


def _name(name: str) -> str:
    if not name.isidentifier() or keyword.iskeyword(name):
        raise ValueError("an expression could not use this name: take letters, digits and _, and no Python keyword")
    return name


Name = Annotated[str, AfterValidator(_name)]
Action = Annotated[list[Expression], BeforeValidator(one_or_more)]
Probability = Annotated[float, Field(gt=0, lt=1)]
Priority = Annotated[float, Field(ge=0, le=MAX_PRIORITY)]
HalfLife = Annotated[float, Field(gt=0, le=1e15)]


class SensingSection(Section):
    policy: Literal["full", "every", "learned", "predictive"] = "full"
    every: Steps | None = None
    gap: Steps = 150
    budget: Steps | None = None
    tolerance: float = Field(default=0.125, ge=0, le=10)
    learn: bool = True
    learn_priorities: bool = False
    trial: Steps = 1_000
    learn_conditions: bool = True
    learn_durations: bool = True
    learn_successors: bool = True
    condition_threshold: Probability = 0.5
    duration_threshold: Probability = 0.84
    successor_threshold: float = Field(default=0.05, ge=0, le=1)

    @model_validator(mode="after")
    def _has_a_period(self) -> Self:
        if self.policy == "every" and self.every is None:
            raise ValueError("the policy 'every' needs the key 'every': the number of steps from one read to the next")
        if self.budget and self.policy != "predictive":
            raise ValueError("a budget needs the policy 'predictive', which knows what a read is worth")
        return self


class LiteralSection(Section):
    test: Expression
    holds: float = Field(default=0.4, ge=0, le=1)


class DurationSection(Section):
    mean: float = Field(default=1.0, gt=0, le=1e12)
    sd: float = Field(default=0.1, ge=0, le=1e12)


Literals = Annotated[list[Annotated[LiteralSection, short_for("test")]], BeforeValidator(one_or_more)]


class StateSection(Section):
    name: str = Field(min_length=1)
    when: Literals = []
    effects: Literals = []
    action: Action | None = None
    priority: Expression = 0
    step: str | None = None
    over: Annotated[list[Name], BeforeValidator(one_or_more), Field(max_length=3)] = []
    duration: Annotated[DurationSection, short_for("mean")] = DurationSection.model_construct()
    target: Annotated[list[Expression], Field(min_length=3, max_length=3)] | None = None
    skill: str | None = None
    successors: Annotated[list[str], BeforeValidator(one_or_more)] | None = None


class MotorSection(Section):
    idle: Action | None = None


class BeliefSection(Section):
    attribute: str = Field(min_length=1)
    value: Annotated[str | bool | None, PlainValidator(_nominal_value)] = None
    default: float = 0.0


class OutcomeSection(Section):
    attribute: str = Field(min_length=1)
    value: Annotated[str | bool | None, PlainValidator(_nominal_value)] = None
    amount: Expression | None = None
    when: Expression = 1

    @model_validator(mode="after")
    def _says_what_is_learned(self) -> Self:
        if (self.value is None) == (self.amount is None):
            raise ValueError("needs exactly one of the keys 'value', for text, and 'amount', for a number")
        return self


class RecognitionSection(Section):
    beliefs: dict[Name, Annotated[BeliefSection, short_for("attribute")]] = Field(default={}, max_length=MAX_SENSORS)
    outcomes: list[OutcomeSection] = Field(default=[], max_length=MAX_SENSORS)
    focus: str | None = None
    track: str | None = None
    ignore: Annotated[list[str], BeforeValidator(one_or_more)] = []
    learn: bool = True
    attention: bool = False
    curiosity: float = Field(default=0.05, ge=0, le=1)
    acuity: float = Field(default=ACUITY, ge=RANGES["acuity"][0], le=RANGES["acuity"][1])
    cutoff: float = Field(default=CUTOFF, ge=RANGES["cutoff"][0], le=RANGES["cutoff"][1])
    weights: dict[str, Annotated[float, Field(ge=0, le=MAX_WEIGHT)]] = {}


class PlacesSection(Section):
    exit: Expression
    distance: str = "distance"
    taken: Expression | None = None
    two_way: bool = False
    absence: int = Field(default=0, ge=0, lt=2**31)
    notes: dict[Name, Expression] = Field(default={}, max_length=MAX_NOTES)
    facts: dict[str, Expression] = Field(default={}, max_length=MAX_NOTES)
    learn: bool = True


class FactSection(Section):
    fact: str
    over: Name | None = None
    when: Expression = 1


class PlanningSection(Section):
    domain: str | None = None
    problem: str | None = None
    goal: str | None = None
    learn: bool = True
    patience: Steps | None = None
    slice: int = Field(default=3, ge=1, lt=2**31)
    budget: int = Field(default=1_000, ge=1, lt=2**31)
    memory_limit: float = Field(default=1_000.0, gt=0, le=1e9)


class SourceSection(Section):
    name: str = Field(min_length=1)
    half_life: HalfLife | None = None
    deadline: Steps | None = None
    after: Annotated[list[str], BeforeValidator(one_or_more)] = []
    parent: str | None = None


class GivenSection(SourceSection):
    goal: str
    priority: Priority = 1.0
    at: int = Field(default=0, ge=0, lt=2**31)


class DriveSection(SourceSection):
    match: str | None = None
    when: Expression = 1
    goal: str
    priority: Expression = 1


class GeneratorSection(SourceSection):
    examples: Annotated[str | list[Any], PlainValidator(_examples)] = []
    priority: Priority = 1.0


class ExplanationSection(SourceSection):
    surprise: str | None = None
    cause: str
    goal: str | None = None
    priority: Priority = 1.0
    watch: Steps | None = None


class GoalsSection(Section):
    given: list[GivenSection] = Field(default=[], max_length=MAX_GOALS)
    priority: Priority = 1.0
    interrupt: bool = True
    margin: float = Field(default=0.2, ge=0)
    half_life: HalfLife = 100.0
    forget: float = Field(default=0.01, gt=0)
    retry: Steps = 50
    repair: bool = False


class AnomaliesSection(Section):
    window: int = Field(default=20, ge=2, le=1_000)
    calibration: Steps = 500
    tolerance: float = Field(default=1.25, ge=0)
    threshold: float = Field(default=0.0, ge=0)
    types: int = Field(default=12, ge=2, le=100)

    @model_validator(mode="after")
    def _calibrates_on_whole_windows(self) -> Self:
        if self.calibration < 2 * self.window:
            raise ValueError(f"calibration must last at least two windows, which is {2 * self.window} steps")
        return self


class MetaSection(Section):
    advise: bool = True
    patience: Steps = 10
    failures: Steps = 3


class MemorySection(Section):
    scope: Literal["private", "shared"] = "private"
    epoch: int = Field(default=10, ge=1, le=100_000)
    cut: int = Field(default=100_000, ge=1)


class TimeSection(Section):
    lag: int = Field(default=0, ge=0, le=1_000)
    rate: float | None = Field(default=None, ge=0.01, le=MAX_RATE)


class CheckpointSection(Section):
    seconds: float | None = Field(default=None, gt=0)
    steps: int | None = Field(default=None, ge=1)
    keep: int | None = Field(default=None, ge=2)
    retries: int = Field(default=5, ge=0)


class ModulesSection(Section):
    sensing: str | None = None
    recognition: str | None = None
    goals: str | None = None
    meta: str | None = None
    planning: str | None = None
    motor: str | None = None


class GroupsSection(Section):
    groups: dict[Name, Annotated[list[Name], Field(min_length=1)]] = {}


class AgentSections(GroupsSection):
    environment: EnvironmentSection
    sensors: dict[Name, Annotated[SensorSection, short_for("at")]] = Field(default={}, max_length=MAX_SENSORS)
    functions: dict[Name, str] = {}
    definitions: dict[Name, Expression] = {}
    sensing: SensingSection = SensingSection.model_construct()
    recognition: RecognitionSection | None = None
    places: PlacesSection | None = None
    objects: dict[str, dict[Name, float]] = {}
    facts: list[Annotated[FactSection, short_for("fact")]] = Field(default=[], max_length=MAX_SENSORS)
    planning: PlanningSection | None = None
    goals: GoalsSection | None = None
    drives: list[DriveSection] = Field(default=[], max_length=MAX_GOALS)
    generators: list[GeneratorSection] = Field(default=[], max_length=MAX_GOALS)
    explanations: list[ExplanationSection] = Field(default=[], max_length=MAX_GOALS)
    anomalies: AnomaliesSection | None = None
    meta: MetaSection | None = None
    memory: MemorySection = MemorySection.model_construct()
    states: list[StateSection] = Field(default=[], max_length=MAX_STATES)
    motor: MotorSection = MotorSection.model_construct()
    arm: ArmSection | None = None
    skills: list[SkillSection] = Field(default=[], max_length=MAX_STATES)
    time: TimeSection = TimeSection.model_construct()
    checkpoint: CheckpointSection = CheckpointSection.model_construct()
    modules: ModulesSection = ModulesSection.model_construct()

    @model_validator(mode="after")
    def _perceives(self) -> Self:
        if self.environment.domain is not None:
            return self
        if not self.states:
            raise ValueError("the key 'states' is missing: it needs at least one of [[states]]")
        if not (self.sensors or self.recognition or self.planning or any(state.over for state in self.states)):
            raise ValueError("needs at least one of [sensors], or else [recognition] or [planning]")
        return self
