"""What an agent is shown before it starts, by its file and by a memory: examples of goals, and movements."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from icarus.actors.memory.saved import Memory
from icarus.actors.memory.skills import Shown, distinct
from icarus.environments.binding import Binding
from icarus.knowledge.agent import Agent
from icarus.knowledge.arm import LINE
from icarus.runtime.errors import did_you_mean
from icarus.runtime.paths import user_path


def taught(binding: Binding, memory: Memory | None) -> Binding:
    """With None for the memory, what a memory might yet bring is not missed."""
    agent = binding.agent
    if agent.sections.generators:
        from icarus.actors.goals.generators import trees_of

        binding = replace(binding, trees=trees_of(agent, None if memory is None else memory.goals))
    return replace(binding, schemas=_schemas_of(agent, memory)) if agent.limb else binding


def _schemas_of(agent: Agent, memory: Memory | None) -> list[Shown]:
    from icarus.actors.motor.viewer_schemas import through
    from icarus.skills.trajectories import read_trajectories

    schemas: list[Shown] = []
    for index, skill in enumerate(agent.sections.skills):
        with agent.file.at("skills", index, "file"):
            path = (agent.file.folder or Path()) / user_path(skill.file or "")
            schemas += (
                [through(skill.name, np.array(skill.path, float))]
                if skill.path
                else read_trajectories(path, skill.name)
            )
    own = {name for name, _ in schemas}
    schemas += [each for each in (memory.movements if memory else ()) if each[0] not in own]
    names = [LINE, *(name for name, _ in schemas)]
    for index, state in enumerate(agent.states):
        if memory is not None and state.skill and state.skill not in names:
            hint = did_you_mean(state.skill, names)
            cause = f"neither [[skills]] nor a --memory has the skill {state.skill!r}{hint}"
            raise agent.file.mistake(("states", index, "skill"), cause)
    return distinct(schemas)
