"""How a run was asked for. Stored with a copy of the agent file, this is all that resuming needs."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, JsonValue, ValidationError

from icarus.runtime.errors import UsageError
from icarus.runtime.files import read_json, write_json
from icarus.runtime.layouts import Layout
from icarus.runtime.storage import Location

MAX_AGENTS = 100_000_000
MAX_COHORTS = 1_024
MAX_SHARDS = 32
DEFAULT_STEPS = 1_000
AGENT = "agent.toml"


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
    shards: Annotated[Whole, Field(ge=1, le=MAX_SHARDS)] | None = None
    """None leaves them to the layout, and to the machine or the cluster."""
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
    def read(cls, run: Location) -> Self:
        file = run / "settings.json"
        fields = read_json(file)
        try:
            settings = cls.checked(**fields)
        except UsageError as error:
            raise UsageError(f"{file}: {error}") from None
        if run.on_disk and settings.code_folder_from_run and not Path(settings.code_folder or "").is_dir():
            moved = (run.on_disk / settings.code_folder_from_run).resolve()
            return settings.changed(code_folder=str(moved)) if moved.is_dir() else settings
        return settings

    def write(self, run: Location) -> None:
        relative = self.code_folder and run.on_disk and os.path.relpath(self.code_folder, run.on_disk.resolve())
        write_json(run / "settings.json", dict(self.changed(code_folder_from_run=relative)))

    def read_agent(self, run: Location) -> str:
        with suppress(OSError, UnicodeDecodeError):
            if digest(text := (run / AGENT).read_bytes().decode()) == self.agent_sha256:
                return text
        raise UsageError(f"{run / AGENT}: has been changed or removed, and a run goes on only with its own agent")


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
