"""The environment module: opens each tick with percepts, closes it by acting, and keeps the episodes."""

from operator import is_
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from icarus.environments.adapters.attached import Attached
from icarus.environments.binding import Binding
from icarus.environments.checker import check_objects
from icarus.environments.ledger import Ledger
from icarus.environments.messages import Actions, Feedback, Percepts, Readings, Reads, SceneChange
from icarus.environments.protocol import Outcome
from icarus.environments.scenes import SceneWatch
from icarus.environments.spaces import first_outside, refusal
from icarus.environments.vetting import Vetting
from icarus.runtime.errors import IcarusError, RunFailed, SimulatorLost
from icarus.runtime.module import Array, Cohort, Module, Rows, restore_arrays, section_of, shaped


class EnvironmentModule(Module):
    """When a simulator is lost, the tick still ends, with nothing done, so that what was learned can be saved."""

    def __init__(self, cohort: Cohort, binding: Binding, episodes: int | None) -> None:
        self._cohort, self._episodes, self._binding = cohort, episodes, binding
        self._space, self._read_on_request = binding.actions, binding.read_on_request
        # The built-in modules check their own actions, since they can name the state at fault.
        self._checks_actions = binding.agent.replaces_modules
        sensors = binding.agent.sections.sensors
        self._count, self._sensors, self._positions = len(cohort.agents), len(sensors), np.array(binding.positions, int)
        self._ledger = Ledger(cohort.agents, {name: each.cost for name, each in sensors.items()}, binding.measures)
        self._sound_outcome: tuple[Outcome, Outcome] | None = None
        self._no_measures = np.zeros((self._count, 0))
        self._active, self._first = np.zeros(self._count, bool), np.zeros(self._count, bool)
        self._due = np.ones(self._count, bool)
        """The agents that begin an episode as soon as they are present."""
        sections, self._feedback = binding.agent.sections, Feedback(None)
        self._gives_feedback = sections.recognition is not None or sections.sensing.learn_priorities
        self._scenes = binding.agent.planning and SceneWatch(cohort.agents)
        self._is_observed = self._has_stepped = self.finished = False
        self.failure: str | None = None
        self._tick, self._vetting = (
            cohort.start,
            Vetting(binding.agent, cohort.agents) if binding.extent.is_live else None,
        )
        self._losses = IcarusError if binding.extent.is_live else SimulatorLost
        # Even a run with no finished episode has a table, with its columns.
        self._unreported: dict[str, Array] | None = self._ledger.interrupt(np.zeros(0, np.int64))
        self._world: Any = binding.make(cohort.worlds, cohort.seed)
        try:
            self._open_world()
        except BaseException:
            self._world.close()
            raise

    def observe(self) -> Percepts:
        self._is_observed = True
        try:
            if not self.failure:
                values = None if self._read_on_request else self._by_sensor(self._world.observe(), "observe()")
                objects = self._world.objects()
                if objects is not None:
                    check_objects(objects, self._count)
                if self._vetting and values is not None:
                    self._vetting.check_readings(values, self._active[:, None])
                return Percepts(self._active, self._first, values, objects, self._scene_changes())
        except self._losses as error:
            self._lose(error)
        nobody = np.zeros(self._count, bool)
        return Percepts(nobody, nobody, None if self._read_on_request else np.zeros((self._count, self._sensors)), None)

    def read(self, request: Reads) -> Readings:
        if self.failure or not request.mask.any():
            return Readings(None)
        mask = np.zeros(self._observation_shape, bool)
        for column, position in enumerate(self._positions):
            mask[:, position] |= request.mask[:, column]
        try:
            values = self._by_sensor(self._world.read(mask & self._active[:, None]), "read()")
            if self._vetting:
                self._vetting.check_readings(values, request.mask & self._active[:, None])
            return Readings(values)
        except self._losses as error:
            self._lose(error)
            return Readings(None)

    def act(self, actions: Actions, reads: Reads) -> dict[str, Array] | None:
        """Returns the rows of the episodes that ended."""
        values = self.checked_actions(actions)
        mask = shaped(reads.mask, (self._count, self._sensors), bool, "the mask of reads")
        if self._is_observed:  # in real time, the agents may miss the step at which an episode begins
            self._is_observed = False
            self._first.fill(False)
        try:
            if not self.failure:
                self._step(values, mask)
        except self._losses as error:
            self._lose(error)
        report, self._unreported, self._tick = self._unreported, None, self._tick + 1
        return report

    def checked_actions(self, actions: Actions) -> Array:
        values = shaped(actions.values, (self._count, self._space.size), float, "the motor's actions")
        if self._checks_actions and (row := first_outside(self._space, values, self._active)) is not None:
            raise RunFailed(
                f"the motor's action for agent {self._cohort.agents[row]}: {refusal(self._space, values[row])}"
            )
        return values

    def feed_back(self) -> Feedback:
        return Feedback(None) if self.failure else self._feedback

    def progress(self) -> float:
        return float(self._ledger.finished.mean()) / self._episodes if self._episodes else 0.0

    def save(self) -> Rows:
        return self._arrays() | {f"world.{name}": values for name, values in self._world.save().items()}

    def restore(self, saved: Rows) -> None:
        restore_arrays(self._arrays(), saved)
        if (lost := self._world.restore(section_of(saved, "world"))) is not None:
            lost = shaped(lost, (len(self._cohort.worlds),), bool, "the flags from restore()")
            self._interrupt(lost & self._worlds_of(self._active | self._due))
        self._admit()

    def totals(self) -> Rows:
        return self._ledger.totals()

    def describe(self, row: int) -> dict[str, Any]:
        return self._ledger.describe(row)

    def render(self, row: int) -> Array | None:
        picture = self._world.render(row)
        if picture is not None and not (np.ndim(picture) == 3 and np.shape(picture)[2] == 3 and np.size(picture)):
            raise RunFailed(f"render() must return rows of red, green and blue, not the shape {np.shape(picture)}")
        return None if picture is None else np.asarray(picture, np.uint8)

    def close(self) -> None:
        self._world.close()

    def _open_world(self) -> None:
        world, binding = self._world, self._binding
        if (world.actions.size, tuple(world.measures)) != (self._space.size, binding.measures) or (
            world.observation_size <= max(binding.positions, default=-1)
        ):
            raise RunFailed("the environment must declare the same sensors, actions and measures each time it is made")
        self._observation_shape = (self._count, world.observation_size)
        self._senses_all_in_order = np.array_equal(self._positions, np.arange(world.observation_size))
        self._present = world.present if isinstance(world, Attached) and world.present() is not None else None
        self.own_clock = world.own_clock if isinstance(world, Attached) else None
        world.reset(np.ones(len(self._cohort.worlds), bool))
        self._admit()

    def _step(self, actions: Array, reads: Array) -> None:
        outcome, self._has_stepped = self._checked(self._world.step(actions, self._active)), True
        if self._gives_feedback:  # a reset may reuse the outcome's arrays
            values = np.column_stack([outcome.reward, actions, np.asarray(outcome.measures)])
            self._feedback = Feedback(values, outcome.terminated | outcome.truncated)
        if self._ledger.enter_step(self._active, actions, reads, outcome):
            ended = self._active & (outcome.terminated | outcome.truncated)
            episodes, earlier = self._ledger.finish(np.flatnonzero(ended), outcome), self._unreported
            self._unreported = joined([earlier, episodes]) if earlier else episodes
            self._active ^= ended
            self._begin_episodes(self._worlds_of(ended) & ~self._worlds_of(self._active))
            self._admit()
        elif self._present:
            self._admit()

    def _scene_changes(self) -> list[SceneChange] | None:
        if not self._scenes:
            return None
        changes = self._scenes.changes(scenes := self._world.scenes())
        if self._vetting:
            self._vetting.check_scenes(scenes, changes)
        return changes

    def _lose(self, error: IcarusError) -> None:
        if not isinstance(error, SimulatorLost):
            error = SimulatorLost(f"{self._world} has failed: {error}")
        if not self._has_stepped:
            raise error  # nothing has been learned since the checkpoint
        self.failure, self.finished = f"at step {self._tick}: {error}", True

    def _interrupt(self, lost: Array) -> None:
        if not lost.any():
            return
        agents = lost.repeat(self._binding.agents_per_world)
        rows = np.flatnonzero(agents & self._ledger.under_way())
        self._unreported = self._ledger.interrupt(rows)
        self._cohort.log.warning("worlds could not be restored", worlds=int(lost.sum()), interrupted_episodes=len(rows))
        self._active &= ~agents
        self._begin_episodes(lost)

    def _arrays(self) -> dict[str, Array]:
        return {"active": self._active, "first": self._first, "due": self._due, **self._ledger.arrays()}

    def _worlds_of(self, flags: Array) -> Array:
        """Flags each world that has a flagged agent."""
        if self._binding.agents_per_world == 1:
            return flags
        return np.asarray(flags.reshape(len(self._cohort.worlds), -1).any(axis=1))

    def _begin_episodes(self, worlds: Array) -> None:
        starting = worlds.repeat(self._binding.agents_per_world)
        if self._episodes:
            starting &= self._ledger.finished < self._episodes
            worlds = self._worlds_of(starting)
        self._due |= starting
        if worlds.any():
            self._world.reset(worlds)

    def _admit(self) -> None:
        starting = self._due & self._present() if self._present else self._due
        self._active |= starting
        self._first |= starting
        self._due ^= starting
        self.finished = not (self._active.any() or self._due.any())

    def _by_sensor(self, observation: ArrayLike, source: str) -> Array:
        values = shaped(observation, self._observation_shape, float, source)
        return values if self._senses_all_in_order else values.take(self._positions, axis=1)

    def _checked(self, outcome: Outcome) -> Outcome:
        if self._sound_outcome and outcome is self._sound_outcome[0]:
            return self._sound_outcome[1]
        if not isinstance(outcome, Outcome):
            raise RunFailed(f"step() must return an icarus.Outcome, not {type(outcome).__name__}")
        shape, names = (self._count,), self._binding.measures
        checked = Outcome(
            shaped(outcome.reward, shape, float, "the reward from step()"),
            shaped(outcome.terminated, shape, bool, "terminated from step()"),
            shaped(outcome.truncated, shape, bool, "truncated from step()"),
            shaped(outcome.measures, (*shape, len(names)), float, "measures from step()")
            if names
            else self._no_measures,
        )
        if all(map(is_, checked[: 3 + bool(names)], outcome, strict=False)):  # a world may give it again, refilled
            self._sound_outcome = outcome, checked
        return checked


def joined(tables: list[dict[str, Array]]) -> dict[str, Array]:
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
