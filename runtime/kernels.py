"""Compiles hot loops with numba: cached on disk, without the GIL, and with IEEE arithmetic."""

import fcntl
import functools
import hashlib
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from icarus.runtime.linking import Linker

# Kernels allocate nothing. Without numba's runtime they also count no references, which would cost more than the
# work in a small function over a named tuple of arrays.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True, "pipeline_class": Linker}
wide = cast(Callable[[int], int], np.int64)
"""For a narrow or an unsigned integer that is to mix with others."""
unsigned = cast(Callable[[int], int], np.uint64)
"""An index of this kind needs no test for being negative."""
BLOCK = 1024
"""How many rows a kernel takes through all its loops at a time, so that they stay in the cache."""
_IMPORT = re.compile(r"^from (icarus\S*) import (.*)", re.MULTILINE)


class _Cache(FunctionCache):  # type: ignore[misc]
    """Numba's own readies the whole compiler before it loads anything, which takes a third of a short command."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            if loaded := self._load_overload(signature, context):
                return loaded
        _announce_compiling()
        return None


def _in_turn(compile_it: Callable[[Any], Any], index: Path, signature: Any) -> Any:
    """Actors that start together need many of the same kernels. One compiles each, and the others then load it."""
    if index.exists():
        return compile_it(signature)
    with index.with_suffix(".lock").open("ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        return compile_it(signature)


@functools.cache
def _announce_compiling() -> None:
    print("compiling kernels, which a feature needs only at its first use", file=sys.stderr)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A compiled function that Python calls."""
    if numba.config.DISABLE_JIT:
        return function
    # Numba notices a change only in a function's own file, so the cache's name must cover what that imports.
    function.__qualname__ += "_" + _digest(function.__module__)
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # there is nowhere to write, so each process compiles for itself
        compiled._cache = _Cache(function)
        compiled.compile = functools.partial(_in_turn, compiled.compile, Path(compiled._cache._cache_file._index_path))
    return cast(Function, compiled)


def _part(function: Callable[..., Any], **options: bool) -> Any:
    """Numba would compile it again for each kind of signed integer that it is given, and for each constant."""
    if numba.config.DISABLE_JIT:
        return function
    compiled = numba.njit(**options, no_cpython_wrapper=True, **_OPTIONS)(function)
    template = compiled.get_call_template
    compiled.get_call_template = lambda arguments, keywords: template(tuple(map(_widened, arguments)), keywords)
    return compiled


def _widened(kind: Any) -> Any:
    kind = numba.types.unliteral(kind)
    return numba.int64 if isinstance(kind, numba.types.Integer) and kind.signed else kind


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """A compiled function that only kernels call. It cannot `print`, except under NUMBA_DISABLE_JIT=1."""
    return cast(Function, _part(function, forceinline=True))


def called[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `inlined`, for a function that is large or seldom used: inlining it would only slow compilation."""
    return cast(Function, _part(function, forceinline=False))  # unless told, it would do as its caller does


@inlined
def block_from(start: int, rows: int) -> range:
    """The block of rows that begins at `start`.

    It is unsigned, which spares every access the test for a negative index that would keep loops from vectorising.
    """
    return range(np.uint64(start), np.uint64(min(start + BLOCK, rows)))


def load(function: Callable[..., Any], *arguments: object) -> None:
    """Readies a kernel for arguments of these types, so that no tick has to."""
    unchecked(function, *arguments)


def unchecked[Function: Callable[..., Any]](function: Function, *arguments: object) -> Function:
    """The kernel for exactly these types and layouts. Finding them out at each call can cost more than the work."""
    if numba.config.DISABLE_JIT:
        return function
    return cast(Function, cast(Any, function).compile(tuple(numba.typeof(argument) for argument in arguments)))


@functools.cache
def _digest(module: str) -> str:
    """Covers the module's source, and that of every module of the package that it imports, however indirectly."""
    sources: dict[str, bytes] = {}
    pending = [module]
    while pending:
        name = pending.pop()
        path = getattr(sys.modules.get(name), "__file__", None)
        if path and name not in sources:
            sources[name] = Path(path).read_bytes()
            for package, members in _IMPORT.findall(sources[name].decode()):
                pending += [package, *(f"{package}.{member}" for member in members.split(", "))]
    return hashlib.sha256(b"".join(sorted(sources.values()))).hexdigest()[:8]
