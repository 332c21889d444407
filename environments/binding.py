"""An agent together with the environment that it names."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from icarus.environments import makers
from icarus.environments.adapters.attached import Attached, Perceived, offers
from icarus.environments.checker import check_declarations
from icarus.environments.protocol import Environment
from icarus.environments.spaces import ActionSpace
from icarus.knowledge.agent import Agent
from icarus.knowledge.planning import check_without_scenes
from icarus.runtime.errors import UsageError, blaming, did_you_mean
from icarus.runtime.module import Array
from icarus.runtime.storage import Location

_PERCEIVED = "an environment with the interface of Gymnasium or PettingZoo"


class Extent(NamedTuple):
    """How an environment limits a run."""

    is_live: bool = False
    worlds: int | None = None
    is_one_batch: bool = False


@dataclass(frozen=True)
class Binding:
    """What every module is made from."""

    agent: Agent
    make: Callable[[range, int], Any]
    """Makes the environment for some worlds and a seed; or for PettingZoo, the worlds that all roles share."""
    actions: ActionSpace
    agents_per_world: int
    read_on_request: bool
    """The environment has `read`."""
    measures: tuple[str, ...] = ()
    positions: tuple[int, ...] = ()
    """Of the sensors, in the observation."""
    extent: Extent = field(default_factory=Extent)
    rate: float | None = None
    """Steps a second, in real time."""
    memory: Location | None = None
    """The saved memory that the modules start from."""
    trees: Mapping[str, Any] = field(default_factory=dict)
    """The goal generators', dumped."""
    schemas: Sequence[tuple[str, Array]] = ()
    """The movements that the agent has been shown, each with its skill."""
    traced: tuple[int, ...] = ()
    """The agents whose every step is recorded."""

    @property
    def plans_aside(self) -> bool:
        """No step waits for planning. The shard of a shared memory would, so it does not then."""
        return bool(self.rate and self.agent.planning) and self.agent.sections.memory.scope == "private"


def bind(agents: Mapping[str, Agent], seed: int) -> dict[str, Binding]:
    """By role. It makes one world, to learn what that offers and to hold the agents' sensors against it."""
    first = next(iter(agents.values()))
    with blaming("making the environment"), makers.naming_what_is_missing(first), first.file.at("environment"):
        if first.sections.environment.pettingzoo is not None:
            from icarus.environments.adapters.python_makers import of_pettingzoo

            make_shared = of_pettingzoo(agents)
            with closing(make_shared(range(1), seed)) as shared:
                return {role: _bound(agent, make_shared, shared.views[role]) for role, agent in agents.items()}
        make = makers.maker(first)
        world = make(range(1), seed)
        try:
            check_declarations(world)
            return {"": _bound(first, make, world)}
        finally:
            if isinstance(world, Environment):
                world.close()


def _bound(agent: Agent, make: Callable[[range, int], Any], world: Environment) -> Binding:
    sections = agent.sections
    for key in {"wrappers", "scene", "objects"} & sections.environment.model_fields_set:
        if not isinstance(world, Perceived):
            raise agent.file.mistake(("environment", key), f"is only for {_PERCEIVED}")
    for index, name in enumerate(sections.environment.files):
        if not ((agent.file.folder or Path()) / name).exists():
            raise agent.file.mistake(("environment", "files", index), f"there is no {name!r} beside the agent file")
    needing = [("states", index, "over") for index, state in enumerate(sections.states) if state.over]
    needing += [("facts", index, "over") for index, fact in enumerate(sections.facts) if fact.over]
    if (sections.recognition or needing) and not offers(world, "objects"):
        lack = "set environment.objects" if isinstance(world, Perceived) else "it has no objects()"
        raise agent.file.mistake(
            needing[0] if needing else ("recognition",), f"the environment shows no objects: {lack}"
        )
    if agent.planning and not offers(world, "scenes"):
        check_without_scenes(agent.file, sections, agent.planning, agent.motives is not None)
    return Binding(
        agent,
        make,
        world.actions,
        world.agents_per_world,
        offers(world, "read"),
        tuple(world.measures),
        tuple(range(len(agent.sensors)) if isinstance(world, Perceived) else _positions(agent, world)),
        Extent(world.is_live, world.worlds, world.is_one_batch) if isinstance(world, Attached) else Extent(),
        _rate(agent, world.rate if isinstance(world, Attached) else None),
    )


def _positions(agent: Agent, world: Environment) -> list[int]:
    positions, names, size = [], list(world.sensor_names), world.observation_size
    for name, sensor in agent.sections.sensors.items():
        with agent.file.at("sensors", name):
            if sensor.at is None:
                raise UsageError(f"needs `at`; its other keys are only for {_PERCEIVED}")
            if isinstance(sensor.at, str) and sensor.at not in names:
                hint = did_you_mean(sensor.at, names) or "; give its position"
                raise UsageError(f"the environment has no sensor called {sensor.at!r}{hint}")
            positions.append(names.index(sensor.at) if isinstance(sensor.at, str) else sensor.at)
            if positions[-1] >= size:
                raise UsageError(f"{sensor.at} is beyond the observation, whose positions are 0 to {size - 1}")
    return positions


def _rate(agent: Agent, own: float | None) -> float | None:
    time, place = agent.sections.time, ("time",)
    if own and time.rate not in (None, own):
        raise agent.file.mistake((*place, "rate"), f"the simulator keeps its own clock, at {own:g} steps a second")
    if (rate := own or time.rate) and time.lag:
        raise agent.file.mistake((*place, "lag"), "is for lockstep; in real time a plan is taken up when it is ready")
    if rate and agent.planning and not agent.idle and all(state.step for state in agent.sections.states):
        raise agent.file.mistake(place, "in real time the agent waits for its plans, so it needs `idle` under [motor]")
    return rate
