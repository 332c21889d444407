"""Importing the Python that an agent file names."""

import importlib
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from icarus.runtime.errors import UsageError, blaming, did_you_mean


@contextmanager
def importable(folder: Path | None) -> Iterator[None]:
    """Lets modules in `folder` be imported, and then forgets them.

    Otherwise a second run in this process would get a stale module, or another agent's of the same name.
    """
    if folder is None:
        yield
        return
    known = set(sys.modules)
    # At the end of the path, a stray file cannot hide a library.
    added = str(folder) not in sys.path
    if added:
        sys.path.append(str(folder))
    importlib.invalidate_caches()
    try:
        yield
    finally:
        own = {name for name in sys.modules.keys() - known if "." not in name and _is_in(sys.modules[name], folder)}
        for name in [name for name in sys.modules if name.partition(".")[0] in own]:
            del sys.modules[name]
        if added:
            sys.path.remove(str(folder))


def import_module(name: str, folder: Path | None) -> ModuleType:
    if name.endswith(".py"):
        raise UsageError(f"{name!r} is a file's name; did you mean {name.removesuffix('.py')!r}?")
    if not all(part.isidentifier() for part in name.split(".")):
        raise UsageError(f"{name!r} is not the name of a Python module")
    with blaming(f"importing {name!r}"), warnings.catch_warnings():
        # Each run imports the module afresh, so it registers its Gymnasium environments again.
        warnings.filterwarnings("ignore", ".*Overriding environment")
        try:
            module = importlib.import_module(name)
        except ModuleNotFoundError as error:
            if not f"{name}.".startswith(f"{error.name}."):
                raise
            where = f" or lies in {folder}" if folder else ""
            raise UsageError(f"no module {name!r} is installed{where}") from None
    package = name.partition(".")[0]
    beside = folder and PathFinder.find_spec(package, [str(folder)])
    if folder and beside and beside.origin and not _is_in(sys.modules[package], folder):
        raise UsageError(f"{beside.origin} is hidden by another module called {package!r}; rename it")
    return module


def import_object(reference: str, folder: Path | None) -> Any:
    """The object that `module:name` stands for."""
    module_name, colon, name = reference.partition(":")
    if not colon:
        raise UsageError(f"{reference!r} must have the form 'module:name'")
    module = import_module(module_name, folder)
    if not hasattr(module, name):
        public = [known for known in vars(module) if not known.startswith("_")]
        raise UsageError(f"module {module_name!r} has no {name!r}{did_you_mean(name, public)}")
    return getattr(module, name)


def _is_in(module: ModuleType, folder: Path) -> bool:
    places = getattr(module, "__path__", None) or [getattr(module, "__file__", None)]
    return any(place and Path(place).parent.resolve() == folder.resolve() for place in places)
