"""The environment module: opens each tick with percepts, closes it by acting, and keeps the episodes."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from icarus.environments.binding import Binding
from icarus.environments.checker import check_objects
from icarus.environments.ledger import Ledger
from icarus.environments.messages import Actions, Feedback, Percepts, Readings, Reads
from icarus.environments.protocol import Outcome
from icarus.environments.scenes import SceneWatch
from icarus.runtime.errors import RunFailed
from icarus.runtime.module import Array, Cohort, Module, Rows, restore_arrays, shaped

_WORLD = "world."


class EnvironmentModule(Module):
    def __init__(self, cohort: Cohort, binding: Binding, episodes: int | None) -> None:
        self._cohort, self._episodes, self._space = cohort, episodes, binding.actions
        self._read_on_request = binding.read_on_request
        # The built-in modules check their own actions, since they can name the state at fault.
        self._checks_actions = binding.agent.replaces_modules
        self._world: Any = binding.make(cohort.worlds, cohort.seed)
        sensors = binding.agent.sections.sensors
        self._count, self._sensors = len(cohort.agents), len(sensors)
        self._observation_shape = (self._count, self._world.observation_size)
        self._positions = np.array([sensor.at for sensor in sensors.values()], int)
        self._senses_all_in_order = np.array_equal(self._positions, np.arange(self._world.observation_size))
        self._ledger = Ledger(cohort.agents, {name: each.cost for name, each in sensors.items()}, self._world.measures)
        self._no_measures = np.zeros((self._count, 0))
        self._active = np.ones(self._count, bool)
        self._first = np.ones(self._count, bool)
        self._gives_feedback, self._feedback = binding.agent.sections.recognition is not None, Feedback(np.zeros(0))
        self._scenes = binding.agent.planning and SceneWatch(cohort.agents)
        self.finished = False
        # Even a run with no finished episode has a table, with its columns.
        self._unreported: dict[str, Array] | None = self._ledger.interrupt(np.zeros(0, np.int64))
        self._world.reset(np.ones(len(cohort.worlds), bool))

    def observe(self) -> Percepts:
        values = None if self._read_on_request else self._by_sensor(self._world.observe(), "observe()")
        scenes = self._scenes.changes(self._world.scenes()) if self._scenes else None
        if (objects := self._world.objects()) is not None:
            check_objects(objects, self._count)
        return Percepts(self._active, self._first, values, objects, scenes)

    def read(self, request: Reads) -> Readings:
        if not request.mask.any():
            return Readings(None)
        mask = np.zeros(self._observation_shape, bool)
        for column, position in enumerate(self._positions):
            mask[:, position] |= request.mask[:, column]
        return Readings(self._by_sensor(self._world.read(mask), "read()"))

    def act(self, actions: Actions, reads: Reads) -> dict[str, Array] | None:
        """Returns the rows of the episodes that ended."""
        values = shaped(actions.values, (self._count, self._space.size), float, "the motor's actions")
        mask = shaped(reads.mask, (self._count, self._sensors), bool, "the mask of reads")
        if self._checks_actions and (row := self._space.first_outside(values, self._active)) is not None:
            raise RunFailed(
                f"the motor's action for agent {self._cohort.agents[row]}: {self._space.refusal(values[row])}"
            )
        outcome = self._checked(self._world.step(values, self._active))
        if self._gives_feedback:  # a reset may reuse the outcome's arrays
            self._feedback = Feedback(np.column_stack([outcome.reward, values, np.asarray(outcome.measures)]))
        self._first.fill(False)
        report, self._unreported = self._unreported, None
        if not self._ledger.enter_step(self._active, values, mask, outcome):
            return report
        ended = self._active & (outcome.terminated | outcome.truncated)
        episodes = self._ledger.finish(np.flatnonzero(ended), outcome)
        self._active ^= ended
        self._begin_episodes(self._worlds_of(ended) & ~self._worlds_of(self._active))
        return {name: np.concatenate([report[name], episodes[name]]) for name in report} if report else episodes

    def feed_back(self) -> Feedback:
        return self._feedback

    def progress(self) -> float:
        return float(self._ledger.finished.mean()) / self._episodes if self._episodes else 0.0

    def save(self) -> Rows:
        return self._arrays() | {_WORLD + name: values for name, values in self._world.save().items()}

    def restore(self, saved: Rows) -> None:
        restore_arrays(self._arrays(), saved)
        lost = self._world.restore({key.removeprefix(_WORLD): saved[key] for key in saved if key.startswith(_WORLD)})
        self.finished = not self._active.any()
        if lost is None:
            return
        lost = shaped(lost, (len(self._cohort.worlds),), bool, "the flags from restore()")
        lost = lost & self._worlds_of(self._active)
        if not lost.any():
            return
        rows = np.flatnonzero(lost.repeat(self._world.agents_per_world) & self._ledger.under_way())
        self._unreported = self._ledger.interrupt(rows)
        self._cohort.log.warning("worlds could not be restored", worlds=int(lost.sum()), interrupted_episodes=len(rows))
        self._begin_episodes(lost)

    def totals(self) -> Rows:
        return self._ledger.totals()

    def close(self) -> None:
        self._world.close()

    def _arrays(self) -> dict[str, Array]:
        return {"active": self._active, "first": self._first, **self._ledger.arrays()}

    def _worlds_of(self, flags: Array) -> Array:
        """Flags each world that has a flagged agent."""
        return np.asarray(flags.reshape(len(self._cohort.worlds), -1).any(axis=1))

    def _begin_episodes(self, worlds: Array) -> None:
        starting = worlds.repeat(self._world.agents_per_world)
        if self._episodes:
            starting &= self._ledger.finished < self._episodes
            worlds = self._worlds_of(starting)
        if worlds.any():
            self._world.reset(worlds)
        self._active |= starting
        self._first |= starting
        self.finished = not self._active.any()

    def _by_sensor(self, observation: ArrayLike, source: str) -> Array:
        values = shaped(observation, self._observation_shape, float, source)
        return values if self._senses_all_in_order else values.take(self._positions, axis=1)

    def _checked(self, outcome: Outcome) -> Outcome:
        if not isinstance(outcome, Outcome):
            raise RunFailed(f"step() must return an icarus.Outcome, not {type(outcome).__name__}")
        shape, names = (self._count,), self._world.measures
        return Outcome(
            shaped(outcome.reward, shape, float, "the reward from step()"),
            shaped(outcome.terminated, shape, bool, "terminated from step()"),
            shaped(outcome.truncated, shape, bool, "truncated from step()"),
            shaped(outcome.measures, (*shape, len(names)), float, "measures from step()")
            if names
            else self._no_measures,
        )
