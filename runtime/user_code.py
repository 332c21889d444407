"""Importing the Python that an agent file names."""

import importlib
import sys
import threading
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from icarus.runtime.errors import NotInstalled, UsageError, blaming, did_you_mean

_lock, _users, _undo = threading.Lock(), Counter[Path](), dict[Path, tuple[set[str], bool]]()
"""For each folder: the runs that import from it, the modules known before the first, and whether that added it."""
_distrusts = ContextVar("distrusts", default=False)
_OURS = ("icarus.agents.grid_map:GridMap", "icarus.agents.posts:posts", "icarus.sweeps.impulses:Impulses")
_LIBRARIES = ("minigrid", "pettingzoo")
imported = set[str]()
"""All that agent files have named, in this process."""
_named = defaultdict[Path | None, set[str]](set)


@contextmanager
def distrusting() -> Iterator[None]:
    """Within this, an agent file can name only the code that the built-in agents do."""
    token = _distrusts.set(True)
    try:
        yield
    finally:
        _distrusts.reset(token)


@contextmanager
def importable(folder: Path | None) -> Iterator[None]:
    """Lets modules in `folder` be imported, and forgets them when the last run that needs them ends.

    Otherwise a later run in this process would get a stale module, or another agent's of the same name.
    """
    if folder is None or _distrusts.get():
        yield
        return
    with _lock:
        _users[folder] += 1
        _undo.setdefault(folder, (set(sys.modules), str(folder) not in sys.path))
        if str(folder) not in sys.path:
            sys.path.append(str(folder))  # at the end, a stray file cannot hide a library
        importlib.invalidate_caches()
    try:
        yield
    finally:
        with _lock:
            _users[folder] -= 1
            if not _users[folder]:
                _forget(folder, *_undo.pop(folder))


def _forget(folder: Path, known: set[str], was_added: bool) -> None:
    modules = sys.modules.copy()
    _named.pop(folder, None)
    own = {name for name in modules.keys() - known if "." not in name and _is_in(modules[name], folder)}
    for name in (name for name in modules if name.partition(".")[0] in own):
        del sys.modules[name]
    if was_added:
        sys.path.remove(str(folder))


def import_module(name: str, folder: Path | None) -> ModuleType:
    _refuse_if_distrusted(name, _LIBRARIES)
    return _imported(name, folder)


def _refuse_if_distrusted(name: str, allowed: tuple[str, ...]) -> None:
    if _distrusts.get() and name not in allowed:
        raise UsageError(f"a replay would import {name!r}; allow that with --trust")


def _imported(name: str, folder: Path | None) -> ModuleType:
    if name.endswith(".py"):
        raise UsageError(f"{name!r} is a file's name; did you mean {name.removesuffix('.py')!r}?")
    if not all(part.isidentifier() for part in name.split(".")):
        raise UsageError(f"{name!r} is not the name of a Python module")
    imported.add(name)
    with blaming(f"importing {name!r}"), warnings.catch_warnings():
        # Each run imports the module afresh, so it registers its Gymnasium environments again.
        warnings.filterwarnings("ignore", ".*Overriding environment")
        try:
            module = importlib.import_module(name)
        except ModuleNotFoundError as error:
            if not f"{name}.".startswith(f"{error.name}."):
                raise
            where = f" or lies in {folder}" if folder else ""
            raise NotInstalled(f"no module {name!r} is installed{where}") from None
    package = name.partition(".")[0]
    beside = folder and PathFinder.find_spec(package, [str(folder)])
    if folder and beside and beside.origin and not _is_in(sys.modules[package], folder):
        raise UsageError(f"{beside.origin} is hidden by another module called {package!r}; rename it")
    _named[folder].add(name)
    return module


def modules_named(folder: Path) -> list[str]:
    """By the agent files in this folder that are in use."""
    return sorted(_named[folder])


def import_object(reference: str, folder: Path | None, *, is_built_in: bool = False) -> Any:
    """The object that `module:name` stands for."""
    if not is_built_in:
        _refuse_if_distrusted(reference, _OURS)
    module_name, colon, name = reference.partition(":")
    if not colon:
        raise UsageError(f"{reference!r} must have the form 'module:name'")
    module = _imported(module_name, folder)
    if not hasattr(module, name):
        public = [known for known in vars(module) if not known.startswith("_")]
        raise UsageError(f"module {module_name!r} has no {name!r}{did_you_mean(name, public)}")
    return getattr(module, name)


def _is_in(module: ModuleType, folder: Path) -> bool:
    places = getattr(module, "__path__", None) or [getattr(module, "__file__", None)]
    return any(place and Path(place).parent.resolve() == folder.resolve() for place in places)
