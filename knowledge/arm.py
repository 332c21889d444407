"""What a user says about an arm and its skills."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from icarus.knowledge.sections import Expression, Section, Steps, one_or_more

LINE = "line"
"""The skill that every arm has."""
MAX_JOINTS, VIEWER_STATES, FARTHEST = 30, 8, 1e9

Coordinate = Annotated[float, Field(ge=-FARTHEST, le=FARTHEST)]
Point = Annotated[list[Coordinate], BeforeValidator(one_or_more), Field(min_length=3, max_length=3)]


class JointSection(Section):
    axis: Point
    link: Point = [0.0, 0.0, 0.0]
    limits: Annotated[list[Coordinate], BeforeValidator(one_or_more), Field(min_length=2, max_length=2)] | None = None

    @model_validator(mode="after")
    def _can_turn(self) -> Self:
        if max(map(abs, self.axis)) < 1e-9:
            raise ValueError("its axis needs a direction")
        if self.limits and self.limits[0] > self.limits[1]:
            raise ValueError("its lower limit comes first")
        return self


class ArmSection(Section):
    joints: list[JointSection] = Field(min_length=1, max_length=MAX_JOINTS)
    base: Point = [0.0, 0.0, 0.0]
    angles: Annotated[list[Expression], BeforeValidator(one_or_more)] = []
    hand: Annotated[list[Expression], Field(min_length=3, max_length=3)] | None = None
    speed: float | None = Field(default=None, gt=0)
    monitor: Steps = 5
    tolerance: float | None = Field(default=None, gt=0)
    learn: bool = True
    bias: float = Field(default=0.25, ge=0, le=1)
    states: int = Field(default=16, ge=VIEWER_STATES, le=100)
    pairs: int = Field(default=48, ge=1, le=10_000)

    @model_validator(mode="after")
    def _has_a_length(self) -> Self:
        if max(abs(each) for joint in self.joints for each in joint.link) < 1e-9:
            raise ValueError("at least one joint needs a `link`")
        return self


class SkillSection(Section):
    name: str = Field(min_length=1)
    path: Annotated[list[Point], Field(min_length=2, max_length=VIEWER_STATES)] | None = None
    file: str | None = None

    @model_validator(mode="after")
    def _is_shown_one_way(self) -> Self:
        if (self.path is None) == (self.file is None):
            raise ValueError("needs exactly one of the keys 'path' and 'file'")
        return self
