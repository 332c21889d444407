"""What adapters add to the environment protocol."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from icarus.environments.clocks import Clock
from icarus.environments.protocol import Environment, Objects, Scene
from icarus.runtime.module import Array

if TYPE_CHECKING:
    from icarus.environments.adapters.perception import Perception


class Attached(Environment):
    offered: frozenset[str]
    """Which of `read`, `objects` and `scenes` it has. An adapter's class cannot say, as a world's does."""
    is_live = False
    """What it does may depend on more than the seed, the world's number and the actions, so it is never replayed."""
    worlds: int | None = None
    """How many there are, if it cannot make as many as are asked for."""
    is_one_batch = False
    """A run can have only one cohort."""
    steps_regardless = False
    """A world goes on even if none of its agents is active."""
    rate: float | None = None
    own_clock: Clock | None = None
    """If it steps by itself, at that rate."""

    def present(self) -> Array | None:
        """Flags the agents that can act. One that is due to begin an episode waits until then."""
        return None

    def broken_rule(self) -> str | None:
        """Of the outside interface, in the latest observations. It is too slow to ask at every step."""
        return None


class Perceived(Attached):
    """Its observation is the agent's sensors, in their order, which it has found in the outside one."""

    perception: Perception

    def _perceive_by(self, perception: Perception) -> None:
        self.perception, self.offered = perception, perception.offered
        self.observation_size = perception.values.shape[1]

    def observe(self) -> Array:
        return self.perception.values

    def read(self, mask: Array) -> Array:
        return self.perception.read(mask)

    def objects(self) -> Objects | None:
        return self.perception.objects()

    def scenes(self) -> Sequence[Scene] | None:
        return self.perception.scenes()

    def broken_rule(self) -> str | None:
        return self.perception.broken_rule()


def offers(world: Any, method: str) -> bool:
    if isinstance(world, Attached):
        return method in world.offered
    return hasattr(world, method) and getattr(type(world), method, None) is not getattr(Environment, method, False)
