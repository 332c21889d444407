"""A team file gives the agents of one world different agent files, by role."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, StringConstraints

from icarus.knowledge import agent_file
from icarus.knowledge.agent_file import AgentFile
from icarus.knowledge.attachment import EnvironmentSection
from icarus.knowledge.schema import CheckpointSection, TimeSection
from icarus.knowledge.sections import Section
from icarus.runtime.paths import user_path

Role = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_]{1,24}$")]
"""It becomes part of the names of files and sockets."""
_OWN_KEYS = ("scene", "objects")


class TeamSections(Section):
    environment: EnvironmentSection
    roles: dict[Role, str] = Field(min_length=1, max_length=32)
    time: TimeSection = TimeSection.model_construct()
    checkpoint: CheckpointSection = CheckpointSection.model_construct()


def files_by_role(
    text: str, label: str, folder: Path | None, overrides: Mapping[str, Any], copies: Mapping[str, str]
) -> dict[str, AgentFile]:
    """A file without roles is that of the role ''. The override `roles.NAME.KEY` is for that role's file.

    `copies` has the texts, by role, that stand in for those files.
    """
    of_roles = {key: value for key, value in overrides.items() if key.startswith("roles.") and key.count(".") > 1}
    team = agent_file.parse(text, label, folder, {key: overrides[key] for key in overrides if key not in of_roles})
    if "roles" not in team.table:
        return {"": agent_file.parse(text, label, folder, overrides) if of_roles else team}
    sections = team.checked(TeamSections)
    if sections.environment.pettingzoo is None:
        raise team.mistake(("roles",), "needs a PettingZoo environment, whose agents have names")
    for key in (key for key in of_roles if key.split(".")[1] not in sections.roles):
        raise team.mistake(("roles",), f"cannot set {key}: there is no such role")
    return {role: _file_of(role, name, copies.get(role), team, of_roles) for role, name in sections.roles.items()}


def _file_of(role: str, name: str, text: str | None, team: AgentFile, overrides: Mapping[str, Any]) -> AgentFile:
    """It is in the team's environment, and keeps its time."""
    if text is None:
        with team.at("roles", role):
            text = agent_file.read_text((team.folder or Path()) / user_path(name))
    prefix = f"roles.{role}."
    own = {key.removeprefix(prefix): value for key, value in overrides.items() if key.startswith(prefix)}
    file = agent_file.parse(text, f"{team.label}: roles.{role}: {name}", team.folder, own)
    environment = file.table.get("environment", {})
    senses = {key: environment[key] for key in _OWN_KEYS if isinstance(environment, dict) and key in environment}
    file.table.update({key: team.table.get(key, {}) for key in ("time", "checkpoint")})
    file.table["environment"] = team.table["environment"] | senses
    shared = {
        ("time",),
        ("checkpoint",),
        ("environment",),
        *(("environment", key) for key in team.table["environment"]),
    }
    return replace(file, team=team, of_team=frozenset(shared - {("environment", key) for key in senses}))
