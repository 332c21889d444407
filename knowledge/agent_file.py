"""Reads an agent file, applies overrides, and points at the place of a mistake."""

import copy
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from icarus.knowledge.schema import AgentSections
from icarus.knowledge.sections import Section
from icarus.runtime.errors import UsageError, did_you_mean

MAX_BYTES = 1_000_000
MAX_LINE = 10_000
"""TOML's parser is quadratic in the length of a dotted key."""

Key = str | int


@dataclass(frozen=True)
class AgentFile:
    label: str
    """What messages call the file."""
    folder: Path | None
    """Where the modules that it names may lie."""
    table: dict[str, Any]
    overridden: tuple[tuple[Key, ...], ...]
    text: str = ""
    team: AgentFile | None = None
    of_team: frozenset[tuple[Key, ...]] = frozenset()
    """The places that come from the team's file."""

    def sections(self) -> AgentSections:
        return self.checked(AgentSections)

    def checked[Model: Section](self, model: type[Model]) -> Model:
        try:
            return model.model_validate(self.table)
        except ValidationError as errors:
            error = errors.errors()[0]
            cause = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
            if error["type"] == "missing":
                raise self.mistake(error["loc"][:-1], f"the key {error['loc'][-1]!r} is missing") from None
            if error["type"] == "too_long":
                cause = f"may have at most {error['ctx']['max_length']:,} entries"
            if error["type"] == "list_type" and isinstance(error["input"], dict):
                cause += f"; write [[{'.'.join(map(str, error['loc']))}]] above each entry"
            if error["type"] != "value_error" and not isinstance(error["input"], dict | list):
                cause += f", not {error['input']!r:.80}"
            raise self.mistake(error["loc"], cause) from None

    def mistake(self, place: Sequence[Key], cause: str) -> UsageError:
        if self.team and tuple(place[: 2 if "environment" in place[:1] else 1]) in self.of_team:
            return self.team.mistake(place, cause)
        where, node = "", self.table
        for key in place:
            if isinstance(node, list) and isinstance(key, int) and key < len(node):
                name = node[key].get("name") if isinstance(node[key], dict) else None
                where += f"[{name!r}]" if isinstance(name, str) and name else f"[{key}]"
            elif isinstance(node, dict) and key in node:
                where += f".{key}" if where else str(key)
            else:
                break  # the rest of the place is inside a shorthand
            node = node[key]
        if any(tuple(place[: len(keys)]) == keys for keys in self.overridden):
            where += " (overridden)"
        return UsageError(": ".join(filter(None, [self.label, where, cause])))

    @contextmanager
    def at(self, *place: Key) -> Iterator[None]:
        """Gives this place to mistakes found inside."""
        try:
            yield
        except UsageError as error:
            if str(error).startswith(f"{(self.team or self).label}: "):
                raise  # it has a place already
            raise self.mistake(place, str(error)) from None


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise UsageError(f"{path}: an agent file may have at most {MAX_BYTES:,} bytes")
        return content.decode("utf-8-sig")
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path}: line {line}: not UTF-8 text; save the file as UTF-8") from None


def parse(text: str, label: str, folder: Path | None, overrides: Mapping[str, Any]) -> AgentFile:
    for number, line in enumerate(text.split("\n"), 1):
        if len(line) > MAX_LINE:
            raise UsageError(f"{label}: line {number}: a line may have at most {MAX_LINE:,} characters")
    try:
        table = tomllib.loads(text)
    except ValueError as error:
        raise UsageError(f"{label}: not valid TOML: {error}") from None
    except RecursionError:
        raise UsageError(f"{label}: values are nested too deeply") from None
    overridden = []
    for key, value in overrides.items():
        try:
            overridden.append(_override(table, key.split("."), copy.deepcopy(value)))
        except UsageError as error:
            raise UsageError(f"{label}: cannot set {key}: {error}") from None
    return AgentFile(label, folder, table, tuple(overridden), text)


def parse_override(assignment: str) -> tuple[str, Any]:
    """Reads `KEY=VALUE`, where the value is TOML or else a string."""
    key, equals, value = assignment.partition("=")
    if not equals or not key.strip():
        raise UsageError(f"--set {assignment}: must have the form KEY=VALUE")
    if value.strip().lower() in ("true", "false"):
        value = value.lower()  # as a string, "False" would pass for true
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except ValueError, RecursionError:
        return key.strip(), value.strip()


def _override(table: dict[str, Any], parts: list[str], value: Any) -> tuple[Key, ...]:
    """An entry of a list is picked by its name or its index."""
    node: Any = table
    keys: list[Key] = []
    for part in parts:
        if keys:
            node = node.setdefault(keys[-1], {}) if isinstance(node, dict) else node[keys[-1]]
        if isinstance(node, dict):
            keys.append(part)
        elif isinstance(node, list):
            indices = {str(index): index for index in range(len(node))}
            names = {str(entry.get("name")): index for index, entry in enumerate(node) if isinstance(entry, dict)}
            if part not in indices | names:
                raise UsageError(f"there is no entry {part!r}{did_you_mean(part, names or indices)}")
            keys.append((indices | names)[part])
        else:
            raise UsageError(f"{keys[-1]} is {node!r} and not a table; set it as a whole")
    node[keys[-1]] = value
    return tuple(keys)
