"""How a run was asked for. Stored with a copy of the agent file, this is all that resuming needs."""

import hashlib
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, JsonValue, ValidationError

from icarus.knowledge.agent_file import read_text
from icarus.runtime.errors import UsageError
from icarus.runtime.files import read_json, sync, write_json
from icarus.runtime.job import Layout

MAX_AGENTS = 100_000_000
MAX_COHORTS = 128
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
    overrides: Annotated[dict[str, JsonValue], BeforeValidator(_plain)]
    agents: Annotated[Whole, Field(ge=1, le=MAX_AGENTS)] | None
    steps: Annotated[Whole, Field(ge=1, lt=10**12)] | None
    episodes: Annotated[Whole, Field(ge=1, lt=10**12)] | None
    seed: Annotated[Whole, Field(ge=0, lt=2**63)]
    layout: Layout
    cohorts: Annotated[Whole, Field(ge=1, le=MAX_COHORTS)] | None
    """None leaves it to the layout and the machine."""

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
            return cls.checked(**fields)
        except UsageError as error:
            raise UsageError(f"{path}: {error}") from None

    def write(self, run: Path) -> None:
        write_json(run / "settings.json", dict(self))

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
