"""An agent's arm, with its expressions parsed."""

from typing import NamedTuple

from icarus.knowledge.agent_file import AgentFile
from icarus.knowledge.arm import LINE, ArmSection
from icarus.knowledge.expressions import Expressions
from icarus.knowledge.schema import AgentSections


class Limb(NamedTuple):
    section: ArmSection
    angles: list[int]
    hand: list[int]
    """Empty if it is worked out from the angles."""
    columns: slice
    """Of the readings, for `limb_names`."""


def limb_names(sections: AgentSections) -> list[str]:
    """The beliefs that the motor gives."""
    joints = [f"joint_{place}" for place in range(len(sections.arm.joints))] if sections.arm else []
    return [*joints, "arrived", "unreachable"] if joints else []


def read_limb(file: AgentFile, sections: AgentSections, expressions: Expressions, first_column: int) -> Limb | None:
    for index, state in enumerate(sections.states):
        if state.skill and not state.target:
            raise file.mistake(("states", index), "has a `skill`, and so needs a `target`")
        if state.target and not sections.arm:
            raise file.mistake(("states", index, "target"), "needs an [arm] section")
    if not (arm := sections.arm):
        if sections.skills:
            raise file.mistake(("skills",), "needs an [arm] section")
        return None
    for index in (index for index, skill in enumerate(sections.skills) if skill.name == LINE):
        raise file.mistake(("skills", index, "name"), "every arm has a skill of this name; take another")
    if len(arm.angles) != len(arm.joints):
        raise file.mistake(
            ("arm",), f"needs `angles`: a sensor or an expression for each of its {len(arm.joints)} joints"
        )
    parsed = []
    for key in ("angles", "hand"):
        with file.at("arm", key):
            parsed.append(list(map(expressions.parse, getattr(arm, key) or ())))
    return Limb(arm, parsed[0], parsed[1], slice(first_column, first_column + len(limb_names(sections))))
