"""Writing files so that a crash leaves the old content or the new, and reading JSON."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from icarus.runtime.errors import UsageError

FORMAT = 1
"""The version of everything in a run folder."""


def sync(path: Path) -> None:
    """Makes a file's content, or a folder's list of names, survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_json(path: Path, content: dict[str, Any], *, durable: bool = True) -> None:
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    draft.write_text(json.dumps({"format": FORMAT, **content}, indent=1) + "\n", encoding="utf-8")
    if durable:
        sync(draft)
    draft.replace(path)


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path}: damaged: {error}") from None
    version = content.pop("format", None) if isinstance(content, dict) else None
    if version != FORMAT:
        raise UsageError(f"{path}: has format {version}, and this version of ICARUS reads format {FORMAT}")
    return dict(content)


def json_lines(path: Path) -> Iterator[tuple[int, Any]]:
    """Each line that is not blank, with its number. Mistakes do not name the file."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(file, 1):
                try:
                    if not line.isspace():
                        yield number, json.loads(line)
                except (ValueError, RecursionError) as error:
                    cause = "nested too deeply" if isinstance(error, RecursionError) else getattr(error, "msg", error)
                    raise UsageError(
                        f"line {number}: not valid JSON: {cause}; each line must be a whole value"
                    ) from None
    except UnicodeDecodeError:
        raise UsageError("not UTF-8 text; save the file as UTF-8") from None
    except OSError as error:
        raise UsageError(str(error.strerror)) from None
