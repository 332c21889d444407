"""Finds an agent's sensors, objects and scene in what a Gymnasium-like environment returns."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from icarus.environments.adapters.leaves import NUMERIC, Leaf, leaves_of, locate, misfit
from icarus.environments.adapters.listed import objects_from
from icarus.environments.protocol import Objects, Scene
from icarus.knowledge.agent import Agent, import_callable
from icarus.knowledge.agent_file import AgentFile, Key
from icarus.knowledge.attachment import OriginSection
from icarus.runtime.errors import RunFailed, did_you_mean
from icarus.runtime.module import Array

_WITNESSED = 256
"""So many numbers of each array, evenly spread, show whether a replay matches."""
Caller = Callable[[int, str], Any]
"""Calls a method of the environment of the agent in a row."""


class Origin(NamedTuple):
    place: tuple[Key, ...]
    section: OriginSection
    function: Callable[[Any, Any], Any] | None


class Senses(NamedTuple):
    """What the agent file asks for, with its functions imported."""

    file: AgentFile
    sensors: list[Origin]
    scene: Origin | None
    objects: Origin | None


def senses_of(agent: Agent) -> Senses:
    def origin(section: OriginSection, *place: Key) -> Origin:
        function = import_callable(agent.file, section.function, *place) if section.function is not None else None
        if function and inspect.isfunction(function):
            try:
                inspect.signature(function).bind(None, None)
            except TypeError:
                raise agent.file.mistake(place, "its function must take two arguments, (observation, info)") from None
        return Origin(place, section, function)

    environment = agent.sections.environment
    return Senses(
        agent.file,
        [origin(section, "sensors", name) for name, section in agent.sections.sensors.items()],
        origin(environment.scene, "environment", "scene") if environment.scene else None,
        origin(environment.objects, "environment", "objects") if environment.objects else None,
    )


class _Pick(NamedTuple):
    leaf: Leaf
    columns: Array
    positions: Array
    witnessed: Array | slice


class Perception:
    """Only the numbers that are asked for are converted, so an image costs little. Functions run only when read."""

    def __init__(self, senses: Senses, space: Any, agents: int, call: Caller) -> None:
        self._senses, self._space, self._call = senses, space, call
        self.values = np.zeros((agents, len(senses.sensors)))
        self._picks = _picks(senses, [leaf for leaf in leaves_of(space) if isinstance(leaf.space, NUMERIC)])
        others = [(column, each) for column, each in enumerate(senses.sensors) if _at(each) is None]
        self._of_info = [(column, each) for column, each in others if each.section.info is not None]
        self._on_request = [(column, each) for column, each in others if each.section.info is None]
        wanted = {"read": self._on_request, "scenes": senses.scene, "objects": senses.objects}
        self.offered = frozenset(name for name, origin in wanted.items() if origin)
        self.needs_each = bool(others or self.offered)
        """Whether it looks at the agents' observations one by one."""
        self._latest: list[tuple[Any, Any] | None] = [None] * agents

    def take(self, rows: Array, observations: Sequence[Any], infos: Sequence[Any]) -> Array:
        """Returns numbers of each observation, by which a replay can be told."""
        witnessed = self.take_arrays(rows, lambda leaf: list(map(leaf.of, observations)) if leaf.keys else observations)
        self.take_each(rows, observations, infos)
        return witnessed

    def take_arrays(self, rows: Array, stacked: Callable[[Leaf], Any]) -> Array:
        witnessed = [np.zeros((len(rows), 0))]
        for leaf, columns, positions, sample in self._picks:
            try:
                numbers = np.asarray(stacked(leaf)).reshape(len(rows), leaf.size)
                self.values[rows[:, None], columns] = numbers.take(positions, axis=1)
                witnessed.append(np.ascontiguousarray(numbers[:, sample], float))
            except (ValueError, TypeError, LookupError) as error:
                what = f"an observation{f' whose {leaf.name!r} is' * bool(leaf.keys)} of shape {leaf.space.shape}"
                raise RunFailed(f"the environment must give {what}: {error}") from None
        return witnessed[-1] if len(witnessed) <= 2 else np.hstack(witnessed)

    def take_each(self, rows: Array, observations: Sequence[Any], infos: Sequence[Any]) -> None:
        if not self.needs_each:
            self._latest[0] = observations[0], infos[0]  # enough for `broken_rule`
            return
        for row, latest in zip(rows.tolist(), zip(observations, infos, strict=True), strict=True):
            self._latest[row] = latest
            for column, origin in self._of_info:
                self.values[row, column] = self._number(origin, row)

    def forget(self, rows: Sequence[int]) -> None:
        """These agents have left."""
        for row in rows:
            self._latest[row] = None

    def read(self, mask: Array) -> Array:
        for column, origin in self._on_request:
            for row in np.flatnonzero(mask[:, column]).tolist():
                self.values[row, column] = self._number(origin, row)
        return self.values

    def objects(self) -> Objects | None:
        if not (origin := self._senses.objects):
            return None
        seen = [self._value(origin, row) if latest else () for row, latest in enumerate(self._latest)]
        try:
            return objects_from(seen)
        except RunFailed as error:
            raise self._failure(origin, str(error)) from None

    def scenes(self) -> list[Scene] | None:
        if not (origin := self._senses.scene):
            return None
        scenes = [self._value(origin, row) if each else Scene(frozenset()) for row, each in enumerate(self._latest)]
        for scene in (scene for scene in scenes if not isinstance(scene, Scene)):
            raise self._failure(origin, f"must give an icarus.Scene, not {type(scene).__name__}")
        return scenes

    def broken_rule(self) -> str | None:
        for observation, _ in filter(None, self._latest):
            if not self._space.contains(observation):
                return f"an observation must lie in its space, but {misfit(self._space, observation)}"
        return None

    def _value(self, origin: Origin, row: int) -> Any:
        observation, info = self._latest[row] or (None, None)
        if origin.function:
            return origin.function(observation, info)
        if origin.section.method is not None:
            with self._senses.file.at(*origin.place):
                return self._call(row, origin.section.method)
        name, known = str(origin.section.info), info if isinstance(info, Mapping) else {}
        if name not in known:
            cause = f"`info` must have {name!r} after every reset and step{did_you_mean(name, map(str, known))}"
            raise self._failure(origin, cause)
        return known[name]

    def _number(self, origin: Origin, row: int) -> float:
        value = self._value(origin, row)
        if np.size(value) != 1 or np.asarray(value).dtype.kind not in "biuf":
            raise self._failure(origin, f"must give one number, not {value!r:.80}")
        return float(np.asarray(value).item())

    def _failure(self, origin: Origin, cause: str) -> RunFailed:
        return RunFailed(str(self._senses.file.mistake(origin.place, cause)))


def _at(origin: Origin) -> int | str | None:
    return getattr(origin.section, "at", None)


def _picks(senses: Senses, leaves: list[Leaf]) -> list[_Pick]:
    found: list[dict[int, int]] = [{} for _ in leaves]
    for column, origin in enumerate(senses.sensors):
        if (at := _at(origin)) is not None:
            with senses.file.at(*origin.place):
                number, position = locate(at, leaves)
            found[number][column] = position
    return [
        _Pick(leaf, np.array([*own], np.intp), np.array([*own.values()], np.intp), _sample(leaf.size))
        for leaf, own in zip(leaves, found, strict=True)
    ]


def _sample(size: int) -> Array | slice:
    return slice(None) if size <= _WITNESSED else np.linspace(0, size - 1, _WITNESSED).astype(np.intp)
