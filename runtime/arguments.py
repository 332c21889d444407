"""Checks the kinds of the arguments that a user's program passes, so that a slip is named where it is made."""

import functools
import inspect
from annotationlib import Format
from collections.abc import Callable, Collection, Iterable, Mapping
from numbers import Integral, Real
from os import PathLike
from typing import Any, Union, get_args, get_origin

from icarus.runtime.errors import UsageError

_KINDS: dict[object, tuple[type, str]] = {
    int: (Integral, "a whole number"),
    float: (Real, "a number"),
    str: (str, "text"),
    PathLike: (PathLike, "a path"),
    Mapping: (Mapping, "a dict"),
    Callable: (Callable, "a function"),  # type: ignore[dict-item]
    Iterable: (Iterable, "a list"),
}


def checked[**Arguments, Result](function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Holds each argument to its annotation, if that is made of the kinds above. Values are the function's to judge."""
    signature = inspect.signature(function, annotation_format=Format.FORWARDREF)

    @functools.wraps(function)
    def checking(*given: Arguments.args, **named: Arguments.kwargs) -> Result:
        for name, value in (dict(zip(signature.parameters, given, strict=False)) | named).items():
            if name in signature.parameters and not _fits(value, hint := signature.parameters[name].annotation):
                raise UsageError(f"{name}: should be {_in_words(hint)}, not {_described(value)}")
        return function(*given, **named)

    return checking


def _fits(value: object, hint: Any) -> bool:
    origin = get_origin(hint) or hint
    if origin is Union:
        return any(_fits(value, each) for each in get_args(hint))
    if origin not in _KINDS:
        return value is None or origin is not type(None)
    if isinstance(value, bool) or not isinstance(value, _KINDS[origin][0]):
        return False
    # An iterator would be used up by a look at its items, and a range may be long.
    has_items = origin in (Iterable, Mapping) and isinstance(value, Collection) and not isinstance(value, range)
    return not has_items or all(_fits(each, get_args(hint)[0]) for each in value)  # type: ignore[attr-defined]


def _in_words(hint: Any) -> str:
    origin = get_origin(hint) or hint
    if origin is Union:
        return ", or ".join(_in_words(each) for each in get_args(hint) if each is not type(None))
    if origin in (Iterable, Mapping) and (item := get_args(hint)[0]) in _KINDS:
        return f"{_KINDS[origin][1]} in which each {'key' if origin is Mapping else 'item'} is {_in_words(item)}"
    return _KINDS[origin][1]


def _described(value: object) -> str:
    kind, text = type(value).__name__, repr(value)
    hint = "; the run is `result.folder`, and its memory the file `memory` in that" * (kind in ("Result", "Memory"))
    return text if len(text) <= 80 and text.isprintable() and not hint else f"a {kind}{hint}"
