"""From the [environment] section to something that makes a batch of worlds. Adapters are imported only if named."""

import inspect
import os
import shlex
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

from icarus.environments.protocol import Environment
from icarus.environments.worlds import WORLDS
from icarus.knowledge.agent import Agent, import_callable
from icarus.runtime.errors import NotInstalled, UsageError, did_you_mean
from icarus.runtime.user_code import import_object

Maker = Callable[[range, int], Environment]


def maker(agent: Agent) -> Maker:
    """For any but PettingZoo's, whose worlds serve several roles."""
    section = agent.sections.environment
    if section.world is not None:
        return _of_class(agent, section.world)
    if section.domain is not None:
        from icarus.environments.worlds import pddl

        return pddl.maker(agent)
    if section.gymnasium is not None:
        from icarus.environments.adapters import python_makers

        return python_makers.of_gymnasium(agent)
    if section.actor is not None:
        from icarus.environments.adapters import actor_worlds, perception

        if section.options:
            raise agent.file.mistake(("environment", "options"), "an actor has been made already, so it takes none")
        senses = perception.senses_of(agent)
        return partial(actor_worlds.attach, names=section.actor, timeout=section.timeout, senses=senses)
    return _of_simulator(agent)


@contextmanager
def naming_what_is_missing(agent: Agent) -> Iterator[None]:
    """Says how to install the packages that the file `needs`, if importing or making its environment lacks one."""
    try:
        yield
    except Exception as error:
        needs = agent.sections.environment.needs
        lack = next((each for each in _causes(error) if isinstance(each, ImportError | NotInstalled)), None)
        if not (lack and needs):
            raise
        cause = f"{str(lack).partition(';')[0]}; install what it needs with: pip install {shlex.join(needs)}"
        raise agent.file.mistake(("environment",), cause) from None


def check_options(agent: Agent, make: Callable[..., Any], call: str, *arguments: object) -> None:
    """`call` is how messages write it."""
    options, signature = agent.sections.environment.options, inspect.signature(make)
    try:
        signature.bind(*arguments, **options)
    except TypeError as error:
        known = list(signature.parameters)[len(arguments) :]
        hint = next((did_you_mean(name, known) for name in options if name not in known), "")
        raise agent.file.mistake(("environment", "options"), f"cannot call {call}: {error}{hint}") from None


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


def _of_class(agent: Agent, name: str) -> Maker:
    if ":" not in name and name not in WORLDS:
        cause = f"{name!r} is neither a built-in world nor 'module:Class'{did_you_mean(name, WORLDS)}"
        raise agent.file.mistake(("environment", "world"), cause)
    if name in WORLDS:
        found: Any = import_object(WORLDS[name], None, is_built_in=True)
    else:
        found = import_callable(agent.file, name, "environment", "world")
    if isinstance(found, type) and not issubclass(found, Environment):
        if any(base.__name__ == "ParallelEnv" for base in found.__mro__):
            raise agent.file.mistake(("environment", "world"), "is PettingZoo's kind, so its key is `pettingzoo`")
        if not (hasattr(found, "reset") and hasattr(found, "step")):
            cause = "its class must derive from icarus.Environment, or else have Gymnasium's reset() and step()"
            raise agent.file.mistake(("environment", "world"), cause)
        from icarus.environments.adapters import python_makers

        return python_makers.of_class(agent, found)
    check_options(agent, found, f"{name}(worlds, seed, **options)", range(1), 0)
    return partial(found, **agent.sections.environment.options)


def _of_simulator(agent: Agent) -> Maker:
    from icarus.environments.adapters.connecting import TOKEN_VARIABLE, Door
    from icarus.environments.adapters.socket_worlds import SocketWorlds

    section = agent.sections.environment
    if section.command:
        door = Door(section.startup, words_of(section.command), agent.file.folder)
    elif token := os.environ.get(TOKEN_VARIABLE):
        door = Door(section.startup, address=str(section.listen), token=token)
    else:
        raise UsageError(f"set the environment variable {TOKEN_VARIABLE} to a secret, and give the simulator the same")
    return partial(SocketWorlds, door=door, timeout=section.timeout, options=_plain(section.options))


def words_of(command: list[str]) -> list[str]:
    """One string is split as a shell would split it, but is never given to one."""
    try:
        words = shlex.split(command[0]) if len(command) == 1 else command
    except ValueError as error:
        raise UsageError(f"cannot split the command: {error}") from None
    if not words:
        raise UsageError("the command is empty")
    return words


def _plain(value: Any) -> Any:
    """TOML's dates and times as text."""
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    return list(map(_plain, value)) if isinstance(value, list) else getattr(value, "isoformat", lambda: value)()
