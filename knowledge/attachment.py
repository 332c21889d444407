"""The keys of the agent file that attach an environment, and say where its sensors are."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, PlainValidator, model_validator

from icarus.knowledge.sections import Section, one_or_more, short_for

Texts = Annotated[list[str], BeforeValidator(one_or_more)]
Seconds = Annotated[float, Field(gt=0, le=1e6)]

_KINDS = {
    "gymnasium": ("wrappers", "vector", "scene", "objects"),
    "pettingzoo": ("wrappers", "scene", "objects"),
    "world": ("wrappers", "scene", "objects"),
    "domain": ("problems",),
    "actor": ("timeout", "scene", "objects"),
    "command": ("timeout", "startup"),
    "listen": ("timeout", "startup"),
}
"""Each key that names an environment, with those that only some take."""


def _position(value: object) -> int | str:
    if not ((type(value) is int and value >= 0) or (isinstance(value, str) and value)):
        raise ValueError(f"should be a position from 0, or a name in quotes, not {value!r:.80}")
    return value


def _port(value: object) -> str:
    host, _, port = str(value).rpartition(":")
    if not (port.isdecimal() and 0 < int(port) < 1 << 16):
        raise ValueError(f"should be a port, or 'HOST:PORT', not {value!r:.80}")
    return f"{host or '127.0.0.1'}:{port}"


class OriginSection(Section):
    """Where a percept comes from, if not from a place in the observation."""

    info: str | None = None
    function: str | None = None
    method: str | None = None

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        keys = [key for key in ("at", "info", "function", "method") if key in type(self).model_fields]
        if sum(getattr(self, key) is not None for key in keys) != 1:
            raise ValueError(f"needs exactly one of the keys {', '.join(map(repr, keys))}")
        return self


class SensorSection(OriginSection):
    at: Annotated[int | str | None, PlainValidator(_position)] = None
    cost: float = Field(default=1.0, ge=0)


class WrapperSection(Section):
    use: str
    options: dict[str, Any] = {}


class EnvironmentSection(Section):
    gymnasium: str | None = None
    pettingzoo: str | None = None
    world: str | None = None
    domain: str | None = None
    actor: Annotated[Texts, Field(min_length=1)] | None = None
    command: Annotated[Texts, Field(min_length=1)] | None = None
    listen: Annotated[str | None, PlainValidator(_port)] = None
    problems: Texts = []
    options: dict[str, Any] = {}
    wrappers: Annotated[list[Annotated[WrapperSection, short_for("use")]], BeforeValidator(one_or_more)] = []
    vector: bool = False
    scene: Annotated[OriginSection, short_for("function")] | None = None
    objects: Annotated[OriginSection, short_for("function")] | None = None
    timeout: Seconds = 10.0
    startup: Seconds = 60.0
    needs: Texts = []
    files: Texts = []

    @property
    def kind(self) -> str:
        """The key that names the environment."""
        return next(key for key in _KINDS if getattr(self, key) is not None)

    @model_validator(mode="after")
    def _names_one_environment(self) -> Self:
        if sum(getattr(self, key) is not None for key in _KINDS) != 1:
            raise ValueError(f"needs exactly one of the keys {', '.join(map(repr, _KINDS))}")
        if (self.domain is None) == bool(self.problems):
            raise ValueError("the keys 'domain' and 'problems' go together")
        for key in sorted(self.model_fields_set - {self.kind, "options", "needs", "files", *_KINDS[self.kind]}):
            raise ValueError(f"the key {key!r} does not go with {self.kind!r}")
        return self
