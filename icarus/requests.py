"""From what a user asks for to the settings of a run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from icarus import agents as agent_files
from icarus.knowledge.agent_file import read_text
from icarus.knowledge.planning_options import with_absolute_paths
from icarus.runtime.paths import user_path
from icarus.runtime.storage import Place
from icarus.settings import DEFAULT_STEPS, Settings, digest


def request(
    agent: Place,
    overrides: Mapping[str, Any] | None,
    steps: int | None = None,
    episodes: int | None = None,
    **options: Any,
) -> tuple[Settings, str]:
    """With the agent's text."""
    path = agent_files.find(user_path(agent))
    text = read_text(path)
    settings = Settings.checked(
        agent=str(Path(agent)),
        agent_sha256=digest(text),
        code_folder=None if path in agent_files.BUILT_IN.values() else str(path.resolve().parent),
        overrides=with_absolute_paths(overrides or {}),
        steps=DEFAULT_STEPS if steps is None and episodes is None else steps,
        episodes=episodes,
        **options,
    )
    return settings, text
