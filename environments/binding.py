"""An agent together with the environment that it names."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from icarus.environments.checker import check_declarations
from icarus.environments.protocol import Environment
from icarus.environments.spaces import ActionSpace
from icarus.environments.worlds import WORLDS
from icarus.knowledge.agent import Agent, import_callable
from icarus.knowledge.planning import check_without_scenes
from icarus.runtime.errors import blaming, did_you_mean
from icarus.runtime.module import Array

Maker = Callable[[range, int], Environment]


@dataclass(frozen=True)
class Binding:
    """What every module is made from."""

    agent: Agent
    make: Maker
    """Makes the environment for some worlds and a seed."""
    actions: ActionSpace
    agents_per_world: int
    read_on_request: bool
    """The environment has `read`."""
    measures: tuple[str, ...] = ()
    memory: Path | None = None
    """The saved memory that the modules start from."""
    trees: Mapping[str, Any] = field(default_factory=dict)
    """The goal generators', dumped."""
    schemas: Sequence[tuple[str, Array]] = ()
    """The movements that the agent has been shown, each with its skill."""


def bind(agent: Agent, seed: int) -> Binding:
    """Makes one world, to learn what it offers and to hold the agent's sensors against that."""
    with blaming("making the environment"):
        make = _maker(agent)
        with _probe(agent, make, seed) as world:
            for name, sensor in agent.sections.sensors.items():
                if sensor.at >= world.observation_size:
                    cause = (
                        f"{sensor.at} is beyond the observation, whose positions are 0 to {world.observation_size - 1}"
                    )
                    raise agent.file.mistake(("sensors", name), cause)
            needing = [("states", index, "over") for index, state in enumerate(agent.sections.states) if state.over]
            needing += [("facts", index, "over") for index, fact in enumerate(agent.sections.facts) if fact.over]
            if (agent.sections.recognition or needing) and type(world).objects is Environment.objects:
                place = needing[0] if needing else ("recognition",)
                raise agent.file.mistake(place, "the environment shows no objects: it has no objects()")
            if agent.planning and type(world).scenes is Environment.scenes:
                check_without_scenes(agent.file, agent.sections, agent.planning, agent.motives is not None)
            reads = hasattr(world, "read")
            return Binding(agent, make, world.actions, world.agents_per_world, reads, tuple(world.measures))


@contextmanager
def _probe(agent: Agent, make: Maker, seed: int) -> Iterator[Environment]:
    with agent.file.at("environment"):
        world = make(range(1), seed)
        check_declarations(world)
    with closing(world):
        yield world


def _maker(agent: Agent) -> Maker:
    file, section = agent.file, agent.sections.environment
    if section.domain is not None:
        from icarus.environments.worlds.pddl import maker

        return maker(agent)
    if section.world is None:
        from icarus.environments.adapters.gymnasium_worlds import GymnasiumWorlds, find_spec

        with file.at("environment", "gymnasium"):
            return partial(
                GymnasiumWorlds, spec=find_spec(str(section.gymnasium), file.folder), options=section.options
            )
    if ":" not in section.world and section.world not in WORLDS:
        cause = f"{section.world!r} is neither a built-in world nor 'module:Class'{did_you_mean(section.world, WORLDS)}"
        raise file.mistake(("environment", "world"), cause)
    world_class = import_callable(file, WORLDS.get(section.world, section.world), "environment", "world")
    signature = inspect.signature(world_class)
    try:
        signature.bind(range(1), 0, **section.options)
    except TypeError as error:
        known = list(signature.parameters)[2:]
        hint = next((did_you_mean(name, known) for name in section.options if name not in known), "")
        raise file.mistake(
            ("environment", "options"), f"cannot call {section.world}(worlds, seed, **options): {error}{hint}"
        ) from None
    return partial(world_class, **section.options)
