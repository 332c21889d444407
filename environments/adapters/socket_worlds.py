"""A simulator in any language, over the protocol of docs/socket.md, as a batch of worlds."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from icarus.environments.adapters.attached import Attached
from icarus.environments.adapters.connecting import Door, connected
from icarus.environments.adapters.link import MAX_FRAME
from icarus.environments.adapters.listed import objects_from
from icarus.environments.clocks import SimulatorClock
from icarus.environments.protocol import Objects, Outcome, Scene
from icarus.environments.spaces import ActionSpace
from icarus.knowledge.schema import MAX_RATE
from icarus.runtime.errors import RunFailed
from icarus.runtime.module import Array, Rows

_MOST_NUMBERS = 1_000_000


class _Part(BaseModel):
    model_config = ConfigDict(strict=True)

    low: float
    high: float
    whole: bool = False

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        if not self.low <= self.high:
            raise ValueError("`low` must be a number no greater than `high`")
        return self


class _Ready(BaseModel):
    model_config = ConfigDict(strict=True)

    observation: Annotated[int, Field(ge=0, le=_MOST_NUMBERS)] | list[str]
    actions: list[_Part] = Field(min_length=1)
    agents_per_world: int = Field(default=1, ge=1, le=_MOST_NUMBERS)
    measures: list[str] = []
    read: bool = False
    objects: bool = False
    scenes: bool = False
    rate: float | None = Field(default=None, gt=0, le=MAX_RATE)

    @model_validator(mode="after")
    def _is_read_in_lockstep(self) -> Self:
        if self.read and self.rate:
            raise ValueError("`read` cannot go with `rate`")
        return self


class _Scene(BaseModel):
    facts: list[tuple[str, ...]]
    objects: dict[str, str] = {}
    goal: str | None = None


class SocketWorlds(Attached):
    is_live = True

    def __init__(self, worlds: range, seed: int, door: Door, timeout: float, options: dict[str, Any]) -> None:
        self._name, self._timeout, self.is_one_batch = door.name, timeout, not door.command
        with ExitStack() as stack:
            self._link = stack.enter_context(connected(door))
            self._link.send("open", timeout, first=worlds.start, worlds=len(worlds), seed=seed, options=options)
            ready = self._checked(_Ready, self._link.receive("ready", door.startup), "'ready'")
            self.sensor_names = () if isinstance(ready.observation, int) else tuple(ready.observation)
            self.observation_size = ready.observation if isinstance(ready.observation, int) else len(ready.observation)
            if len(worlds) * ready.agents_per_world * self.observation_size > MAX_FRAME:
                raise self._link.fault(f"would have over {MAX_FRAME:,} numbers in an observation; use more cohorts")
            self._closing = stack.pop_all()
        low, high, whole = (np.array([getattr(part, key) for part in ready.actions]) for key in _Part.model_fields)
        self.actions = ActionSpace(low, high, whole)
        self.agents_per_world, self.measures, self.rate = ready.agents_per_world, tuple(ready.measures), ready.rate
        self.steps_regardless = bool(ready.rate)
        self.own_clock = SimulatorClock(self._link) if ready.rate else None
        self.offered = frozenset(name for name in ("read", "objects", "scenes") if getattr(ready, name))
        self._agents, self._episodes = len(worlds) * ready.agents_per_world, np.zeros(len(worlds), np.int64)
        self._observation = np.zeros((self._agents, self.observation_size))
        self._objects: Objects | None = None
        self._scenes: list[Scene] | None = None
        self._has_begun = False

    def __str__(self) -> str:
        return self._name

    def reset(self, worlds: Array) -> None:
        """A simulator with a clock of its own begins later episodes by itself."""
        if not (self.rate and self._has_begun):
            self._link.send("reset", self._timeout, worlds=worlds.tolist(), episodes=self._episodes.tolist())
            self._take_state(self._link.receive("state", self._timeout))
        self._episodes, self._has_begun = self._episodes + worlds, True

    def observe(self) -> Array:
        return self._observation

    def read(self, mask: Array) -> Array:
        agents, positions = np.nonzero(mask)
        self._link.send("read", self._timeout, agents=agents.tolist(), positions=positions.tolist())
        self._observation[mask] = self._numbers(self._link.receive("readings", self._timeout), "values", len(agents))
        return self._observation

    def objects(self) -> Objects | None:
        return self._objects

    def scenes(self) -> Sequence[Scene] | None:
        return self._scenes

    def step(self, actions: Array, active: Array) -> Outcome:
        """If a simulator with a clock of its own has stepped already, it is sent nothing."""
        if not self.rate and self._link.waiting(look=False):
            self._link.refuse_unasked()
        if not (self.rate and self._link.waiting(look=False)):
            self._link.send("step", self._timeout, actions=self._listed(actions), active=active.tolist())
        frame = self._link.receive("state", self._timeout)
        reward, terminated, truncated = (self._numbers(frame, key, self._agents) for key in Outcome._fields[:3])
        if not np.isfinite(reward[active]).all():
            raise self._link.fault("must send a finite `reward` for each active agent")
        measures = self._numbers(frame, "measures", self._agents, len(self.measures)) if self.measures else None
        self._take_state(frame)
        return Outcome(reward, terminated != 0, truncated != 0, measures)

    def save(self) -> Rows:
        return {"episodes": self._episodes}

    def restore(self, saved: Rows) -> Array:
        self._episodes, self._has_begun = saved["episodes"], False
        return np.ones(len(self._episodes), bool)

    def close(self) -> None:
        self._closing.close()

    def _listed(self, actions: Array) -> Any:
        """Whole numbers go as integers, which typed languages insist on."""
        listed, whole = actions.astype(object), self.actions.whole
        listed[:, whole] = actions[:, whole].astype(np.int64)
        return listed.tolist()

    def _take_state(self, frame: dict[str, Any]) -> None:
        if "read" not in self.offered and self.observation_size:
            self._observation = self._numbers(frame, "observation", self._agents, self.observation_size)
        if "scenes" in self.offered:
            scenes = (self._checked(_Scene, each, "scene") for each in self._for_each_agent(frame, "scenes"))
            self._scenes = [Scene(frozenset(each.facts), each.objects, each.goal) for each in scenes]
        if "objects" in self.offered:
            seen = self._for_each_agent(frame, "objects")
            try:
                self._objects = objects_from(seen)
            except RunFailed as error:
                raise self._link.fault(f"sent wrong `objects`: {error}") from None

    def _for_each_agent(self, frame: dict[str, Any], key: str) -> list[Any]:
        if not (isinstance(entries := frame.get(key), list) and len(entries) == self._agents):
            raise self._link.fault(f"must send `{key}` with an entry for each of {self._agents:,} agents")
        return entries

    def _numbers(self, frame: dict[str, Any], key: str, *shape: int) -> Array:
        if isinstance(sent := frame.get(key), bytes) and len(sent) == 8 * np.prod(shape):
            return np.frombuffer(sent, "<f8").reshape(shape).astype(float)
        try:
            numbers = np.array(sent)
        except ValueError:
            found = "rows of different lengths"
        else:
            if numbers.dtype.kind in "biuf" and numbers.shape == shape:
                return numbers.astype(float)
            found = f"the shape {list(numbers.shape)}" if numbers.dtype.kind in "biuf" else f"{sent!r:.80}"
        wanted = f"`{key}` as {'flags' if key in Outcome._fields[1:3] else 'numbers'} in the shape {list(shape)}"
        raise self._link.fault(f"must send {wanted}, but sent {found if key in frame else 'none'}")

    def _checked(self, model: Any, sent: object, what: str) -> Any:
        try:
            return model.model_validate(sent)
        except ValidationError as errors:
            error = errors.errors()[0]
            place = "".join(f"{key}: " for key in error["loc"][:3])
            raise self._link.fault(
                f"sent a wrong {what}: {place}{error['msg'].removeprefix('Value error, ')}"
            ) from None
