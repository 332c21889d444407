"""Makes the environments of Gymnasium, of PettingZoo and of the user's own classes, inside their wrappers."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec, find_highest_version, get_env_id, parse_env_id
from gymnasium.vector import VectorEnv

from icarus.environments.adapters.parallel_worlds import ParallelWorlds
from icarus.environments.adapters.perception import senses_of
from icarus.environments.adapters.single_worlds import SingleWorlds
from icarus.environments.adapters.vector_worlds import VectorWorlds
from icarus.environments.makers import Maker, check_options
from icarus.knowledge.agent import Agent, import_callable
from icarus.runtime.errors import NotInstalled, UsageError
from icarus.runtime.user_code import import_module

Wrapper = Callable[[Any], Any]


def of_gymnasium(agent: Agent) -> Maker:
    section = agent.sections.environment
    with agent.file.at("environment", "gymnasium"):
        spec = _find_spec(str(section.gymnasium), agent.file.folder)
    # The adapter checks what matters itself, with messages that name the agent and the step, and always resets first.
    unchecked = replace(spec, order_enforce=False, disable_env_checker=True)
    make = partial(gymnasium.make_vec, spec) if section.vector else partial(gymnasium.make, unchecked)
    return _adapted(agent, partial(_made, make, spec.id), is_vector=section.vector)


def of_class(agent: Agent, found: type) -> Maker:
    name, is_vector = agent.sections.environment.world, issubclass(found, VectorEnv)
    check_options(agent, partial(found, num_envs=1) if is_vector else found, f"{name}(**options)")
    return _adapted(agent, found, is_vector=is_vector)


def of_pettingzoo(agents: Mapping[str, Agent]) -> Callable[[range, int], ParallelWorlds]:
    agent = next(iter(agents.values()))
    section = agent.sections.environment
    name = str(section.pettingzoo)
    with agent.file.at("environment", "pettingzoo"):
        found = import_callable(agent.file, name, "environment", "pettingzoo") if ":" in name else _registered(name)
    make = partial(_wrapped, partial(_made, found, name, **section.options), _wrappers(agent))
    return partial(ParallelWorlds, make=make, senses={role: senses_of(each) for role, each in agents.items()})


def _registered(name: str) -> Callable[..., Any]:
    try:
        pettingzoo = import_module("pettingzoo", None)
    except NotInstalled as error:
        raise NotInstalled(f"{error}; install it with: pip install pettingzoo") from None
    try:
        return partial(pettingzoo.make, "parallel", pettingzoo.spec("parallel", name))
    except (pettingzoo.env_registry.exceptions.PettingZooRegistryError, ValueError) as error:
        raise UsageError(f"should be an id such as 'sisl/pursuit', or 'module:function': {error}") from None


def _adapted(agent: Agent, make: Callable[..., Any], *, is_vector: bool) -> Maker:
    make = partial(_wrapped, partial(make, **agent.sections.environment.options), _wrappers(agent))
    if is_vector:
        return partial(VectorWorlds, make=lambda count: make(num_envs=count), senses=senses_of(agent))
    return partial(SingleWorlds, make=lambda _: make(), senses=senses_of(agent))


def _wrappers(agent: Agent) -> list[Wrapper]:
    return [
        partial(_wrap, import_callable(agent.file, each.use, "environment", "wrappers", index), each.use, each.options)
        for index, each in enumerate(agent.sections.environment.wrappers)
    ]


def _wrap(wrapper: Callable[..., Any], name: str, options: dict[str, Any], env: Any) -> Any:
    try:
        return _made(partial(wrapper, env), name, **options)
    except (TypeError, AssertionError) as error:  # how Gymnasium's and PettingZoo's refuse
        raise UsageError(f"the wrapper {name} cannot be put on: {error}") from None


def _wrapped(make: Callable[..., Any], wrappers: list[Wrapper], **sizes: int) -> Any:
    env = make(**sizes)
    for wrapper in wrappers:
        env = wrapper(env)
    return env


def _made(make: Callable[..., Any], name: str, /, **options: Any) -> Any:
    try:
        return make(**options)
    except gymnasium.error.Error as error:
        raise UsageError(str(error)) from None
    except TypeError as error:
        if any(f"unexpected keyword argument {key!r}" in str(error) for key in options):
            raise UsageError(f"{name} refuses its options: {str(error).partition(' was raised')[0]}") from None
        raise


def _find_spec(name: str, folder: Path | None) -> EnvSpec:
    """Hosts get the spec and not the name, so that they also know what the user's own program has registered."""
    module, _, identifier = name.rpartition(":")
    if module:
        import_module(module, folder)
    try:
        namespace, stem, version = parse_env_id(identifier)
        if version is None:
            version = find_highest_version(namespace, stem)
        return gymnasium.spec(get_env_id(namespace, stem, version))
    except gymnasium.error.Error as error:
        raise UsageError(str(error)) from None
