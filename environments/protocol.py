"""The environment protocol."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence, Set
from typing import NamedTuple, TypedDict

from icarus.environments.spaces import ActionSpace
from icarus.runtime.module import Array, Rows


class Outcome(NamedTuple):
    """What one step did, with an entry for each agent. Entries of inactive agents are ignored."""

    reward: Array
    terminated: Array
    """The episode reached an end of the task's own."""
    truncated: Array
    """The episode was cut off, as by a time limit."""
    measures: Array | None = None
    """A column for each name in `Environment.measures`."""


class Objects(TypedDict):
    """The objects that the cohort's agents can see. Every array has an entry for each object, of any number."""

    owner: Array
    """The row of the agent that sees it."""
    whole: Array
    """The index of the earlier object that it is a part of, or -1."""
    attributes: dict[str, Array]
    """Numbers or text. NaN or "" marks an attribute that the object lacks."""


class Scene(NamedTuple):
    """What a planning agent is told. Any of it may change at any step."""

    facts: Set[tuple[str, ...]]
    """Each a predicate and its arguments."""
    objects: Mapping[str, str | tuple[str, ...]] = {}
    """Their types. An object that is only met in a fact gets the type that the predicate asks for."""
    goal: str | None = None
    domain: str | None = None
    """In PDDL, as the goal is. It takes the place of the agent's, which is how operators appear."""
    values: Mapping[tuple[str, ...], float] = {}
    """Of the functions that give costs."""


class Environment(ABC):
    """A batch of worlds, made by `MyWorld(worlds, seed, **options)`.

    `worlds` is the range of the run's worlds that this batch holds. Arrays have a row for each agent, world by
    world. What happens in a world must depend only on the seed, the world's number and its own agents' actions.
    Arrays that are returned may be reused at the next call; those passed in must not be changed or kept.

    An environment whose sensors really cost may also define `read(mask)`. It then gets that call, perhaps several
    times a step, in place of `observe`, and returns an array like `observe`'s that need only be right where the
    mask is true. Reading must not change the world.
    """

    observation_size: int
    actions: ActionSpace
    agents_per_world: int = 1
    sensor_names: tuple[str, ...] = ()
    """By which an agent file may give the positions of the observation."""
    measures: tuple[str, ...] = ()
    """Names of figures other than the reward. Results hold their means over the steps."""

    @abstractmethod
    def reset(self, worlds: Array) -> None:
        """Begins an episode in the worlds whose flag is set: at first all, then each whose agents have all ended."""

    @abstractmethod
    def observe(self) -> Array:
        """A row of `observation_size` numbers for each agent."""

    def objects(self) -> Objects | None:
        """The rest of the observation, if it has a varying number of objects."""
        return None

    def scenes(self) -> Sequence[Scene] | None:
        """For agents that plan: one for each."""
        return None

    @abstractmethod
    def step(self, actions: Array, active: Array) -> Outcome:
        """Carries out the actions of the active agents. A world with none must stay as it is."""

    @abstractmethod
    def save(self) -> Rows:
        """Everything needed to go on, as arrays or lists with an entry for each agent or each world."""

    @abstractmethod
    def restore(self, saved: Rows) -> Array | None:
        """Takes up what `save` gave for these worlds. Returns a flag for each that could not be, if any."""

    def render(self, agent: int) -> Array | None:
        """A picture of the world of the agent in this row: height by width by 3 bytes. It must not change the world."""
        return None

    def close(self) -> None:  # noqa: B027
        """Lets go of outside resources."""
