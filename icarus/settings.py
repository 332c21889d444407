"""How a run was asked for. Stored with a copy of the agent file, this is all that resuming needs."""

import hashlib
import os
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, JsonValue, ValidationError

from icarus.knowledge.agent_file import read_text
from icarus.runtime.errors import UsageError
from icarus.runtime.files import read_json, sync, write_json
from icarus.runtime.layouts import Layout

MAX_AGENTS = 100_000_000
MAX_COHORTS = 128
MAX_SHARDS = 32
DEFAULT_STEPS = 1_000


def _plain(value: Any) -> Any:
    """Loops over numpy ranges give numpy's numbers."""
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return value.tolist() if hasattr(value, "tolist") else value


Whole = Annotated[int, BeforeValidator(_plain)]


class Settings(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True)

    agent: str
    """The agent as the user named it."""
    agent_sha256: str
    code_folder: str | None
    """Where the agent file lay, unless it is built in."""
    code_folder_from_run: str | None = None
    """The same from the run folder, for when both have been moved."""
    overrides: Annotated[dict[str, JsonValue], BeforeValidator(_plain)]
    agents: Annotated[Whole, Field(ge=1, le=MAX_AGENTS)] | None
    steps: Annotated[Whole, Field(ge=1, lt=10**12)] | None
    episodes: Annotated[Whole, Field(ge=1, lt=10**12)] | None
    seed: Annotated[Whole, Field(ge=0, lt=10**15)]
    layout: Layout
    cohorts: Annotated[Whole, Field(ge=1, le=MAX_COHORTS)] | None
    """None leaves it to the layout and the machine."""
    shards: Annotated[Whole, Field(ge=1, le=MAX_SHARDS)] = 1
    agents_by_role: dict[str, int] = {}
    """As the environment has turned out to have them."""

    @classmethod
    def checked(cls, **fields: Any) -> Self:
        try:
            return cls(**fields)
        except ValidationError as errors:
            error = errors.errors()[0]
            name = " ".join(map(str, error["loc"][:2]))
            raise UsageError(f"{name}: {error['msg'].removeprefix('Input ')}, not {error['input']!r:.80}") from None

    def changed(self, **fields: Any) -> Self:
        """Fields given as None stay as they are."""
        return self.checked(**dict(self) | {name: value for name, value in fields.items() if value is not None})

    @classmethod
    def read(cls, run: Path) -> Self:
        path = run / "settings.json"
        fields = read_json(path)
        try:
            settings = cls.checked(**fields)
        except UsageError as error:
            raise UsageError(f"{path}: {error}") from None
        if settings.code_folder and settings.code_folder_from_run and not Path(settings.code_folder).is_dir():
            moved = (run / settings.code_folder_from_run).resolve()
            return settings.changed(code_folder=str(moved)) if moved.is_dir() else settings
        return settings

    def write(self, run: Path) -> None:
        relative = self.code_folder and os.path.relpath(self.code_folder, run.resolve())
        write_json(run / "settings.json", dict(self.changed(code_folder_from_run=relative)))

    def read_agent(self, run: Path) -> str:
        text = read_text(run / "agent.toml")
        if digest(text) != self.agent_sha256:
            raise UsageError(f"{run / 'agent.toml'}: has been changed, and a run goes on only with its own agent")
        return text


def write_agent(run: Path, text: str) -> None:
    (run / "agent.toml").write_bytes(text.encode())
    sync(run / "agent.toml")


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
