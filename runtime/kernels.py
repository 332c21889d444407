"""Compiles hot loops with numba: cached on disk, without the GIL, and with IEEE arithmetic."""

import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing. Without numba's runtime they also count no references, which would cost more than the
# work in a small function over a named tuple of arrays.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False}


def kernel(function: Function) -> Function:
    """A compiled function that Python calls."""
    # Numba notices a change only in a function's own file, so the cache's name must cover what it calls.
    function.__qualname__ += "_" + _digest(function)
    return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """A compiled function that only kernels call."""
    return cast(
        Function, numba.njit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    )


@inlined
def rows_from(start: int, stop: int) -> range:
    """Unsigned, which spares every access the test for a negative index that would keep loops from vectorising."""
    return range(np.uint64(start), np.uint64(stop))


def load(function: Callable[..., Any], *arguments: object) -> None:
    """Readies a kernel for arguments of these types, so that no tick has to."""
    if hasattr(function, "compile"):  # it has not when NUMBA_DISABLE_JIT is set
        function.compile(tuple(numba.typeof(argument) for argument in arguments))


def _digest(function: Callable[..., Any]) -> str:
    """Covers the folders of the function and of the compiled functions that its file imports."""
    imported = [value.py_func for value in function.__globals__.values() if hasattr(value, "py_func")]
    folders = {Path(each.__code__.co_filename).resolve().parent for each in (function, kernel, *imported)}
    return hashlib.sha256(b"".join(sorted(map(_folder_digest, folders)))).hexdigest()[:8]


@functools.cache
def _folder_digest(folder: Path) -> bytes:
    sources = (file.read_bytes() for file in sorted(folder.glob("*.py")))
    return hashlib.sha256(b"".join(source for source in sources if b"kernels" in source.lower())).digest()
