"""Messages between the modules of an agent."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from icarus.environments.messages import SceneChange, Setting
from icarus.environments.protocol import Objects
from icarus.knowledge.logic import Atom
from icarus.runtime.module import Array
from icarus.runtime.wire import unsealed

NO_STATE = -1


class Situation(NamedTuple):
    """From sensing to the motor, with a row for each agent."""

    active: Array
    state: Array
    """The index of the active state in the agent file, or `NO_STATE`."""
    readings: Array | None
    """The latest reading of each sensor, and then the beliefs. None if the motor has no use for them."""
    first: Array | None = None
    afresh: Array | None = None
    """For an arm: the agents that begin an episode; and those that have chosen their state anew, as for a new step."""


class Sighting(NamedTuple):
    """From the sensory buffer to recognition."""

    active: Array
    first: Array
    objects: Objects | None


class Beliefs(NamedTuple):
    """From recognition to sensing."""

    values: Array
    """A row for each agent, and a column for each belief."""
    of_objects: dict[str, Array] | None = None
    """The beliefs that expressions take for attributes of the objects."""
    exits: tuple[Array, Array, Array] | None = None
    """Their rows among the objects; and the places that they lead to, as codes and the names that those stand for."""
    scenes: Sequence[SceneChange] = ()
    """What has changed in the facts about places."""


class Feelings(NamedTuple):
    """From the motor to sensing, of the arm."""

    values: Array
    """A row for each agent, and a column for each belief."""
    unwatched: Array
    """The agents whose arm needs no reading in the next step."""


class Things(NamedTuple):
    """From recognition to every shard: objects to be recognised, or to be learned."""

    agents: Array
    """Who saw each object, in rising order. The other fields have a row for each object and each part."""
    whole: Array
    """The earlier row that this one is a part of, or -1."""
    nominal: dict[str, tuple[Array, list[Any]]]
    """For each attribute, codes and the values that they stand for. The code -1 is missing."""
    numeric: dict[str, Array]


class Answers(NamedTuple):
    """From a shard, for each object. It leaves 0 wherever another shard answers, so that answers add up.

    Several sources speak: first the concept at which attention settled, then each tree that was searched.
    """

    settled: Array
    read: Array
    """Which attributes attention read: a column for each nominal one, and then for each numeric one."""
    tolerances: Array
    """For each belief: how far the truth may lie from it without surprising the settled concept."""
    categories: Array
    """By source, plus one."""
    seen: Array
    scales: Array
    """By source: the logarithm of the unit of its sums."""
    sums: Array
    """By source, object and belief: the weight of the evidence, and that times the belief."""


class News(NamedTuple):
    """From sensing to the motor of an agent that plans."""

    active: Array
    first: Array
    scenes: list[SceneChange]
    sensed: list[tuple[int, tuple[Atom, ...]]]
    """For each agent for which they have changed, all the facts that its readings give."""


Request = tuple[Setting, tuple[Atom, ...]]
"""A problem, as far as the agent file does not give it: the setting, and the facts in order."""


class Requests(NamedTuple):
    """From the motor to planning. Each takes the place of that agent's last."""

    sealed: list[tuple[int, bytes | None]]

    @property
    def problems(self) -> list[tuple[int, Request | None]]:
        """None withdraws the last, as when a new episode begins."""
        return [(row, request and unsealed(request)) for row, request in self.sealed]  # type: ignore[misc]


class Plans(NamedTuple):
    """From planning to the motor, for the agents whose request is settled. One that has no plan gets an empty one."""

    plans: list[tuple[int, tuple[Atom, ...]]]
    reasons: Sequence[tuple[int, str]] = ()
    """Why there is none."""


class Steps(NamedTuple):
    """From the motor to sensing."""

    begun: list[int]
    """The agents that have begun a plan step, or ended one."""
    rows: list[int]
    """Those at least. The other fields have an entry for each."""
    steps: list[bytes]
    """Each a sealed atom, which may be empty."""
    numbers: Array
    """Of its operator and its arguments, and then -1."""


class Briefing(NamedTuple):
    """From sensing to goals: the news, and whatever else drives need."""

    active: Array
    first: Array
    scenes: list[SceneChange]
    sensed: list[tuple[int, tuple[Atom, ...]]]
    readings: Array | None
    objects: Objects | None


Surprises = tuple[tuple[Atom, bool], ...]
"""Facts, each with whether it holds against expectation."""


class Setbacks(NamedTuple):
    """From the motor to goals."""

    surprises: list[tuple[int, Surprises]]
    failures: list[tuple[int, Atom, str | None, str]]
    """The step, its preconditions if they are lost, and what the arm has to say."""
    impasses: list[tuple[int, str]]
    """Why there is no plan."""
    waiting: list[int]
    """The agents whose plan is still being worked on."""


class Intentions(NamedTuple):
    """From goals to the motor: the agents that are to drop their plans, each with its goal in PDDL, if it has one."""

    goals: list[tuple[int, str | None]]


ENDINGS = frozenset({"achieved", "expired", "impossible", "forgotten", "abandoned", "dropped", "closed"})
"""The events with which a goal leaves the queue."""
Change = tuple[int, int, str, str, str, float, str]
"""An agent's row; a goal's number, source and text; the event, the goal's priority, and the reason."""


class Trace(NamedTuple):
    """From goals to the meta level, for one tick."""

    changes: list[Change]
    stalled: list[tuple[int, int]]
    """The row and the goal of each agent that waits for a plan while it has other goals."""
    situations: list[tuple[int, bytes]]
    """For each agent that has been interrupted, a digest of its facts."""


class Advice(NamedTuple):
    """From the meta level to goals: a row, a goal's number, a factor for its priority, a weaker goal, and the reason.

    The factor 0 abandons the goal.
    """

    responses: list[tuple[int, int, float, str | None, str]]


class Lessons(NamedTuple):
    """To every shard of a shared memory, in the order of the agents: plan cases, or sealed visits to places."""

    items: list[Any]


class Edition(NamedTuple):
    """From a shard: the dumped library of cases or chart of places, after an epoch in which that has changed."""

    content: dict[str, Any] | None


class Counts(NamedTuple):
    """Sensing's statistics at the end of an epoch, or else None: to the shards a sum over agents, and back a total."""

    values: Array | None
