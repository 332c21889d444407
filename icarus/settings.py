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
MAX_TRACED = 1_000
DEFAULT_STEPS = 1_000
AGENT = "agent.toml"


def plain(value: Any) -> Any:
    """Loops over numpy ranges give numpy's numbers."""
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    return value.tolist() if hasattr(value, "tolist") else value


Whole = Annotated[int, BeforeValidator(plain)]


def validated[Model: BaseModel](model: type[Model], /, **fields: Any) -> Model:
    try:
        return model(**fields)
    except ValidationError as errors:
        error = errors.errors()[0]
        name = " ".join(map(str, error["loc"][:2]))
        raise UsageError(f"{name}: {error['msg'].removeprefix('Input ')}, not {error['input']!r:.80}") from None


def check_agent(agent: int, count: int, option: str = "agent") -> None:
    if not 0 <= agent < count:
        raise UsageError(f"{option}: there is no agent {agent:,}; they count from 0 to {count - 1:,}")


class Settings(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True)

    agent: str
    """The agent as the user named it."""
    agent_sha256: str
    role_files: dict[str, str] = {}
    """The texts of a team's, once its run has begun."""
    code_folder: str | None
    """Where the agent file lay, unless it is built in."""
    code_folder_from_run: str | None = None
    """The same from the run folder, for when both have been moved."""
    overrides: Annotated[dict[str, JsonValue], BeforeValidator(plain)]
    agents: Annotated[Whole, Field(ge=1, le=MAX_AGENTS)] | None = None
    steps: Annotated[Whole, Field(ge=1, lt=10**12)] | None = None
    episodes: Annotated[Whole, Field(ge=1, lt=10**12)] | None = None
    seed: Annotated[Whole, Field(ge=0, lt=10**15)] = 0
    layout: Layout = "inline"
    cohorts: Annotated[Whole, Field(ge=1, le=MAX_COHORTS)] | None = None
    shards: Annotated[Whole, Field(ge=1, le=MAX_SHARDS)] | None = None
    """None leaves them to the layout, and to the machine or the cluster."""
    trace: Annotated[list[Annotated[int, Field(ge=0)]], BeforeValidator(plain), Field(max_length=MAX_TRACED)] = []

    # As the run has turned out to be, for readers that run none of its code.
    agents_by_role: dict[str, int] = {}
    links: list[list[str]] = []
    can_be_replayed: bool = False

    @classmethod
    def checked(cls, **fields: Any) -> Self:
        return validated(cls, **fields)

    @property
    def folder_of_code(self) -> Path | None:
        return Path(self.code_folder) if self.code_folder else None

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
