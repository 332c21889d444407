"""Writing files so that a crash leaves the old content or the new, and reading versioned JSON."""

import json
import os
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
