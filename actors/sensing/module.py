"""The sensing module: decides what to read, holds the readings, and tracks which state is active."""

from itertools import compress
from typing import Any

import numpy as np

from icarus.actors.memory import saved, statistics
from icarus.actors.messages import NO_STATE, Beliefs, Briefing, Counts, Feelings, News, Sighting, Situation, Steps
from icarus.actors.sensing import cycle
from icarus.actors.sensing.arguments import Instantiation, standing_sensors
from icarus.actors.sensing.buffer import Buffer, request_unread, take_readings
from icarus.actors.sensing.experience import Experience
from icarus.actors.sensing.facts import SensedFacts
from icarus.actors.sensing.learners import Learners
from icarus.actors.sensing.state_table import tabulate
from icarus.actors.sensing.tracking import lasting_arrays, new_tracking
from icarus.actors.sight import Sight
from icarus.environments.binding import Binding
from icarus.environments.messages import Feedback, Percepts, Readings, Reads
from icarus.environments.protocol import Objects
from icarus.knowledge.evaluation import Evaluator
from icarus.runtime import kernels
from icarus.runtime.errors import RunFailed
from icarus.runtime.module import Array, Cohort, Module, Rows, restore_arrays, shaped


class Sensing(Module):
    """A tick calls `sense`; or, if the environment is read on request, `begin`, `ask` three times and `conclude`.
    The policy `predictive` asks for all at once, and has no `ask`.

    Before that come, as far as the agent needs them: `hold` and `believe` for recognition; `glance` and `note` for
    the sensors that every step needs; `report`, or `brief` if it chooses its goals, and `follow` for planning.
    An arm adds `feel`, learning priorities `credit`, and a shared memory `share` and `adopt`.
    """

    def __init__(self, cohort: Cohort, binding: Binding) -> None:
        self.cohort, self.binding = cohort, binding
        agent, count = binding.agent, len(cohort.agents)
        table, tests = tabulate(agent, count)
        self._evaluator = Evaluator(agent.expressions, count, tests=tests)
        self._tracking = new_tracking(agent, table, self._evaluator.tests)
        self._held = np.zeros((count, len(agent.sensors)))
        self._reads = np.zeros(self._held.shape, bool)
        self._request = np.zeros(self._held.shape, bool)
        self._active, self._first = np.zeros(count, bool), np.zeros(count, bool)
        self._round = self._unmatched = 0
        self._objects: Objects | None = None
        own_motor = agent.sections.modules.motor is not None
        self._limb = agent.limb
        self._shares_readings = own_motor or agent.limb or agent.acts_by_formula
        self._with_beliefs: Array | None = np.zeros((count, agent.expressions.column_count))
        if agent.expressions.column_count == len(agent.sensors):
            self._with_beliefs = None
        self._with_arm = standing_sensors(agent)
        self._of_arm = self._with_arm & ~standing_sensors(agent, arm=False)
        self._standing = np.tile(self._with_arm, (count, 1)) if agent.limb else self._with_arm
        drives = list(agent.motives.sources.values()) if agent.motives else []
        self._drives_read = any(agent.expressions.columns_of(*drive.strength) for drive in drives)
        self._drives_look = any(drive.columns for drive in drives)
        self._facts = agent.planning and SensedFacts(agent, cohort.agents)
        self._arguments = Instantiation(agent, cohort.agents) if agent.planning or agent.arguments.gates else None
        self._experience, self._tick = Experience(agent), cohort.start
        self._learners = Learners(agent, self._tracking, cohort.agents, cohort.seed)
        self._prediction, self._priorities = self._learners.prediction, self._learners.priorities
        if binding.memory and (self._experience.keys or self._prediction or self._priorities):
            memory = saved.read(binding.memory)
            agents = None if agent.sections.memory.scope == "shared" else cohort.agents
            self._experience.put(self._tracking, statistics.share_of(memory.sensing, self._experience.keys, agents))
            self._learners.start_from(memory.know_how)
        self._needs_a_state = agent.idle is None and not own_motor
        self._buffer, self._no_values = Buffer(self._held, self._reads), np.zeros((0, 0))
        self._all_reads, flags = Reads(self._reads), (self._active, self._first)
        self._rounds = kernels.unchecked(cycle.run_rounds, self._tracking, *flags, 0, 0, self._buffer, self._no_values)
        self._takes_at_once = not (self._prediction or self._limb or self._arguments or self._evaluator.calls_user_code)
        kernels.load(request_unread, self._tracking.wanted, self._reads, self._request)
        kernels.load(take_readings, self._request.ravel(), self._held.ravel(), self._held.ravel())

    def hold(self, percepts: Percepts) -> tuple[Sighting, Percepts]:
        return Sighting(percepts.active, percepts.first, percepts.objects), percepts

    def believe(self, beliefs: Beliefs, percepts: Percepts) -> Percepts:
        assert self._with_beliefs is not None
        columns = self._with_beliefs[:, self._held.shape[1] :][:, : len(self.binding.agent.beliefs)]
        columns[:] = shaped(beliefs.values, columns.shape, float, "recognition's beliefs")
        if beliefs.scenes and self._facts:
            percepts = percepts._replace(scenes=[*(percepts.scenes or ()), *beliefs.scenes])
        if not (beliefs.of_objects and (objects := percepts.objects)):
            return percepts
        attributes = objects["attributes"] | beliefs.of_objects
        if beliefs.exits:
            rows, codes, places = beliefs.exits
            names = attributes.get("name", np.zeros(len(objects["owner"]), places.dtype))
            names = attributes["name"] = names.astype(np.result_type(names, places), copy="name" in attributes)
            names[rows] = places[codes]
        return percepts._replace(objects=objects | {"attributes": attributes})

    def feel(self, feelings: Feelings) -> None:
        assert self._limb and self._with_beliefs is not None
        self._with_beliefs[:, self._limb.columns] = feelings.values
        self._standing[:] = self._with_arm & ~(self._of_arm & feelings.unwatched[:, None])

    def glance(self, percepts: Percepts) -> tuple[Reads, Percepts]:
        self._request[:] = percepts.active[:, None] & self._standing
        return Reads(self._request), percepts

    def note(self, readings: Readings) -> None:
        self._take(readings)

    def report(self, percepts: Percepts) -> tuple[News, Percepts]:
        assert self._facts
        self._take_standing(percepts)
        sensed = self._facts.changes(self._and_beliefs(self._held), percepts.active, percepts.objects)
        return News(percepts.active, percepts.first, percepts.scenes or [], sensed), percepts

    def brief(self, percepts: Percepts) -> tuple[Briefing, News, Percepts]:
        news, readings = self.report(percepts)[0], self._and_beliefs(self._held) if self._drives_read else None
        return Briefing(*news, readings, percepts.objects if self._drives_look else None), news, percepts

    def follow(self, steps: Steps) -> None:
        assert self._arguments and self._with_beliefs is not None
        self._arguments.follow(steps, self._with_beliefs)

    def sense(self, percepts: Percepts) -> tuple[Situation, Reads]:
        values = shaped(percepts.values, self._held.shape, float, "the percepts' values")
        if self._takes_at_once:
            self._open(percepts)
            self._evaluator.evaluate(self._and_beliefs(values))
            if (
                unmatched := self._rounds(
                    self._tracking, self._active, self._first, 0, cycle.ROUNDS, self._buffer, values
                )
            ) < 0:
                raise self._not_a_number()
            return self._situation(unmatched)
        readings = Readings(values)
        if self._prediction:
            self.begin(percepts)
            return self.conclude(readings)
        if self._evaluator.calls_user_code:
            # A user's function could leak, or choke on, a value that was not asked for, so it never sees one.
            self.begin(percepts)
            for _ in range(cycle.ROUNDS - 1):
                self.ask(readings)
            return self.conclude(readings)
        self._open(percepts)
        self._reads.fill(False)
        self._evaluator.evaluate(self._and_beliefs(values))
        self._run_rounds(cycle.ROUNDS)
        return self.conclude(readings)

    def begin(self, percepts: Percepts) -> Reads:
        self._open(percepts)
        self._reads.fill(False)
        if self._prediction:
            self._prediction.choose(self._active, self._begins_episode, self._held, self._with_beliefs, self._reads)
            self._request[:] = self._reads & ~self._with_arm if self._arguments or self._limb else self._reads
        else:
            self._run_rounds(1)
        return Reads(self._request)

    def ask(self, readings: Readings) -> Reads:
        if self._take(readings) or self._round == 1:
            self._evaluator.evaluate(self._and_beliefs(self._held))
        self._run_rounds(self._round + 1)
        return Reads(self._request)

    def conclude(self, readings: Readings) -> tuple[Situation, Reads]:
        self._take(readings)
        if self._prediction:
            self._prediction.take(self._active, self._reads, self._held)
            self._evaluator.evaluate(believed := self._and_beliefs(self._held))
            self._unmatched = self._rounds(
                self._tracking, self._active, self._first, 0, cycle.ROUNDS, self._buffer, self._no_values
            )
            if self._unmatched and self._needs_a_state:
                self._unmatched -= self._prediction.carry_on(self._active, self._reads)
            self._prediction.note_actions(believed)
        return self._situation(self._unmatched)

    def _situation(self, unmatched: int) -> tuple[Situation, Reads]:
        if unmatched and self._needs_a_state:
            row = int((self._active & (self._tracking.state == NO_STATE)).argmax())
            agent = self.binding.agent
            values = zip(agent.sensors + agent.beliefs, self._and_beliefs(self._held)[row], strict=False)
            raise agent.file.mistake(
                ["states"],
                f"no state matches for agent {self.cohort.agents[row]}, with "
                + ", ".join([f"{name} = {value:.9g}" for name, value in values] + self._doing(row))
                + "; add a state that does, or an `idle` action under [motor]",
            )
        shared = self._and_beliefs(self._held) if self._shares_readings else None
        beginnings = (self._begins_episode, self._first) if self._limb else ()
        return Situation(self._active, self._tracking.state, shared, *beginnings), self._all_reads

    def credit(self, feedback: Feedback) -> None:
        if self._priorities and feedback.values is not None and feedback.ended is not None:
            self._priorities.credit(self._active, feedback.values, feedback.ended)

    def share(self) -> Counts:
        self._tick += 1
        if self._tick % self.binding.agent.sections.memory.epoch:
            return Counts(None)
        return Counts(self._experience.total(self._tracking))

    def adopt(self, shards: list[Counts]) -> None:
        for counts in shards:
            if counts.values is not None:
                self._experience.put(self._tracking, counts.values[None])

    def save(self) -> Rows:
        self._experience.update_counts(self._tracking)
        felt = (
            {"felt": self._with_beliefs[:, self._limb.columns], "standing": self._standing}
            if self._limb and self._with_beliefs is not None
            else {}
        )
        return {"held": self._held, **felt, **lasting_arrays(self._tracking), **self._learners.arrays()}

    def restore(self, saved: Rows) -> None:
        restore_arrays(Sensing.save(self), saved)

    def totals(self) -> Rows:
        return {"mean.unmatched": self._tracking.unmatched}

    def describe(self, row: int) -> dict[str, Any]:
        agent, state = self.binding.agent, int(self._tracking.state[row])
        columns, sight = self._and_beliefs(self._held)[row].tolist(), Sight(self._objects, self._active, {})
        own = sight.rows_of(np.flatnonzero(sight.owners == row))
        return {
            "active": bool(self._active[row]),
            "state": None if state == NO_STATE else agent.states[state].name,
            "conditions": [] if state == NO_STATE else [str(each.test) for each in agent.sections.states[state].when],
            "bound": {name: columns[place] for name, place in agent.bound_columns(state).items()},
            "operator": next((each.operator for each in agent.arguments.parameters if each.state == state), None),
            "state_steps": int(self._tracking.age[row]),
            "sensors": dict(zip(agent.sensors, columns, strict=False)),
            "read": list(compress(agent.sensors, self._reads[row])),
            "deviations": dict(zip(agent.sensors, self._prediction.deviations(row), strict=True))
            if self._prediction
            else {},
            "beliefs": dict(zip(agent.beliefs, columns[len(agent.sensors) :], strict=False)),
            "columns": columns,
            "objects": {name: values[own].tolist() for name, values in sight.attributes.items()},
        }

    def _and_beliefs(self, readings: Array) -> Array:
        if self._with_beliefs is None:
            return readings
        self._with_beliefs[:, : readings.shape[1]] = readings
        return self._with_beliefs

    def _doing(self, row: int) -> list[str]:
        return [self._arguments.doing(row)] if self._arguments else []

    def _take_standing(self, percepts: Percepts) -> None:
        if self._limb and self._with_beliefs is not None:
            self._with_beliefs[percepts.first, self._limb.columns] = 0
        if percepts.values is not None and self._standing.any():
            self.glance(percepts)
            self._take(Readings(shaped(percepts.values, self._held.shape, float, "the percepts' values")))

    def _open(self, percepts: Percepts) -> None:
        self._active[:], self._first[:] = percepts.active, percepts.first
        self._objects = percepts.objects
        if self._limb or self._prediction:
            self._begins_episode = self._first.copy()
        self._round = 0
        if (self._limb or self._arguments) and not self._facts:  # or `report` has taken them
            self._take_standing(percepts)
        if self._priorities:
            self._priorities.renew(self._active, self._first)
        if self._arguments:
            self._first |= self._arguments.bind(percepts, self._and_beliefs(self._held), self._tracking.state)

    def _run_rounds(self, stop: int) -> None:
        self._unmatched = self._rounds(
            self._tracking, self._active, self._first, self._round, stop, self._buffer, self._no_values
        )
        self._round = stop
        request_unread(self._tracking.wanted, self._reads, self._request)
        if self._limb or self._arguments:
            self._request &= ~self._standing
            self._reads |= self._active[:, None] & self._standing

    def _take(self, readings: Readings) -> bool:
        """Says whether there was anything to take."""
        if readings.values is None:
            return False
        if not take_readings(self._request.ravel(), readings.values.ravel(), self._held.ravel()):
            raise self._not_a_number()
        return True

    def _not_a_number(self) -> RunFailed:
        (row, column), agent = np.argwhere(np.isnan(self._held))[0], self.binding.agent
        name = agent.sensors[column]
        where = "" if (at := agent.sections.sensors[name].at) is None else f" at position {at} of its observation"
        cause = f"the environment gave agent {self.cohort.agents[row]} NaN{where}"
        return RunFailed(f"{agent.file.label}: sensors.{name}: {cause}")
