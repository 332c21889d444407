"""What the command line needs to know of planning, without importing it."""

import re
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from icarus.runtime.paths import user_path

TIME_LIMIT = 60.0
"""In seconds."""
MEMORY_LIMIT = 4_000.0
"""In megabytes."""
_SOURCES = re.compile(
    r"roles\.\w+|(roles\.\w+\.)?"
    r"(environment\.(domain|problems)|planning\.(domain|problem)|generators\..+\.examples|skills\..+\.file)"
)


def is_text(source: object) -> bool:
    """A string that begins with a parenthesis or a comment is PDDL itself. Anything else names a file."""
    return isinstance(source, str) and source.lstrip("\ufeff \t\r\n")[:1] in ("(", ";")


def with_absolute_paths(overrides: Mapping[str, Any]) -> dict[str, Any]:
    """A path in an agent file starts from that file's folder, but one in an override from the current one."""
    return with_paths(overrides, lambda path: user_path(path).absolute())


def with_paths(overrides: Mapping[str, Any], change: Callable[[Path], Path]) -> dict[str, Any]:
    def changed(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return list(map(changed, value))
        return str(change(Path(value))) if isinstance(value, str | PathLike) and not is_text(value) else value

    return {key: changed(value) if _SOURCES.fullmatch(key) else value for key, value in overrides.items()}
