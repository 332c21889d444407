"""Finds the files that an agent names, and the modules beside it that those import. Nothing else leaves its folder."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from modulefinder import ModuleFinder
from pathlib import Path
from typing import Any

from icarus.environments.makers import words_of
from icarus.knowledge.agent import Agent
from icarus.knowledge.pddl.problems import problem_files
from icarus.knowledge.planning_options import is_text
from icarus.runtime.paths import user_path
from icarus.runtime.user_code import modules_named


def named_files(agent: Agent) -> set[Path]:
    """But for an environment's own that are given by an absolute path, which is taken to be right on every node."""
    folder, sections, environment = agent.file.folder or Path.cwd(), agent.sections, agent.sections.environment
    planning, team = sections.planning, agent.file.team
    sources = [
        *(environment.domain, planning and planning.domain, planning and planning.problem),
        *(each.examples for each in sections.generators),
        *(each.file for each in sections.skills),
        *(team.table["roles"].values() if team else ()),
    ]
    words = words_of(environment.command) if environment.command else []
    options = list(_texts([environment.options, [each.options for each in environment.wrappers]]))
    own = [name for name in (*words, *options) if not name.startswith(("/", "~"))]
    files = {*_paths(folder, [*sources, *own]), *_paths(Path.cwd(), [name for name in own if name in options])}
    files |= {Path(file) for each in _paths(folder, environment.problems) for file in problem_files(str(each), None)}
    for path in _paths(folder, environment.files):
        files |= {path, *path.rglob("*")}
    return {*filter(Path.is_file, files), *(_modules(folder) if agent.file.folder else ())}


def _paths(folder: Path, names: list[Any]) -> Iterator[Path]:
    for name in (name for name in names if isinstance(name, str) and name and not is_text(name)):
        with suppress(OSError, ValueError):  # it is no path at all
            if (path := folder / user_path(name)).exists():
                yield path


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    for each in value.values() if isinstance(value, Mapping) else value if isinstance(value, list) else ():
        yield from _texts(each)


def _modules(folder: Path) -> list[Path]:
    """Reading the code also finds what is imported only inside a function."""
    finder = _Finder([str(folder)])
    for name in modules_named(folder):
        with suppress(ImportError, SyntaxError):  # it is installed, and not in the folder
            finder.import_hook(name)
    return [Path(file) for module in finder.modules.values() if (file := getattr(module, "__file__", None))]


class _Finder(ModuleFinder):
    """The standard one fails at a folder without `__init__.py`."""

    def import_module(self, partname: str, fqname: str, parent: Any) -> Any:
        folders = [Path(each, partname) for each in (parent.__path__ or () if parent else self.path)]
        for folder in folders:
            if folder.is_dir() and not ((folder / "__init__.py").exists() or folder.with_suffix(".py").exists()):
                module: Any = self.add_module(fqname)
                module.__path__ = [str(folder)]
                return module
        return super().import_module(partname, fqname, parent)
