"""JSON files: those of a run folder, and users' files with a value to a line."""

import functools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from icarus.runtime.errors import Damaged, UsageError
from icarus.runtime.storage import Location

FORMAT = 1
"""The version of everything in a run folder."""
MAX_LINE = 1 << 24


def write_json(file: Location, content: dict[str, Any], *, durable: bool = True) -> None:
    file.write(json.dumps({"format": FORMAT, **content}, indent=1).encode() + b"\n", durable=durable)


def read_json(file: Location) -> dict[str, Any]:
    try:
        content = json.loads(file.read_bytes())
    except OSError:
        raise Damaged(f"{file}: missing") from None
    except (ValueError, RecursionError) as error:
        raise Damaged(f"{file}: damaged: {error}") from None
    version = content.pop("format", None) if isinstance(content, dict) else None
    if type(version) is not int:
        raise Damaged(f"{file}: damaged: it names no format")
    if version != FORMAT:
        raise UsageError(f"{file}: has format {version}, and this version of ICARUS reads format {FORMAT}")
    return dict(content)


def text_lines(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        for number, line in enumerate(iter(functools.partial(file.readline, MAX_LINE + 1), ""), 1):
            if len(line) > MAX_LINE:
                raise UsageError(f"line {number}: a line may have at most {MAX_LINE:,} characters")
            yield line


def json_lines(path: Path) -> Iterator[tuple[int, Any]]:
    """Each line that is not blank, with its number. Mistakes do not name the file."""
    try:
        for number, line in enumerate(text_lines(path), 1):
            try:
                if not line.isspace():
                    yield number, json.loads(line)
            except (json.JSONDecodeError, RecursionError) as error:
                cause = getattr(error, "msg", "nested too deeply")
                raise UsageError(f"line {number}: not valid JSON: {cause}; each line must be a whole value") from None
            except ValueError:
                raise UsageError(f"line {number}: a number has too many digits") from None
    except UnicodeDecodeError:
        raise UsageError("not UTF-8 text; save the file as UTF-8") from None
    except OSError as error:
        raise UsageError(str(error.strerror)) from None
