"""Moves each agent's arm to the target of its active state."""

import numpy as np

from icarus.actors.memory import saved, skills
from icarus.actors.memory.pool import NONE
from icarus.actors.motor.maeander import Maeander
from icarus.actors.motor.movement import ARRIVED, IDLE, UNREACHABLE
from icarus.environments.binding import Binding
from icarus.knowledge.arm import FARTHEST
from icarus.knowledge.evaluation import Evaluator
from icarus.runtime.errors import RunFailed
from icarus.runtime.module import Array, Rows, restore_arrays

_PERIODS_FOR_EFFECTS = 2
_TALLIES = ("movements", "missed_targets", "unreachable_targets")


class Reaching:
    def __init__(self, binding: Binding, agents: range) -> None:
        agent, count = binding.agent, len(agents)
        assert agent.limb
        self._limb, self._agents, self._file = agent.limb, agents, agent.file
        self._maeander = maeander = Maeander(
            agent.limb.section, binding.schemas, count, selective=agent.sections.sensing.policy == "learned"
        )
        if binding.memory and (stored := saved.read(binding.memory).practice.get(skills.arm_key(agent.limb.section))):
            maeander.start_from(stored, agents)
        # Each of these has a last entry for the idle action.
        known, states = maeander.observed.skills, [*agent.states, None]
        self._skills = np.array([known.index(each.skill) if each and each.skill in known else NONE for each in states])
        self._aims = np.array([bool(each and each.target) for each in states])
        self._first_target = 3 * (self._aims.cumsum() - 1) + len(agent.limb.angles) + len(agent.limb.hand)
        self._is_a_step = np.array([*(each.step is not None for each in agent.sections.states), False])
        numbers = [*agent.limb.angles, *agent.limb.hand, *(node for state in agent.states for node in state.target)]
        self._evaluator = Evaluator(agent.expressions, count, numbers=numbers)
        self._state, self._lingered = np.full(count, NONE), np.zeros(count, np.int64)
        self._tallies = {name: np.zeros(count, np.int64) for name in _TALLIES}
        self.beliefs = np.zeros((count, len(agent.limb.angles) + 2))

    def move(self, states: Array, active: Array, first: Array, afresh: Array, readings: Array) -> None:
        """Renews `beliefs`."""
        maeander, joints = self._maeander, len(self._limb.angles)
        self._evaluator.evaluate(readings)
        numbers, phases = self._evaluator.numbers, maeander.movements.progress["phase"]
        self._refuse_no_number(numbers[: joints + len(self._limb.hand)], active)
        angles = np.ascontiguousarray(numbers[:joints].T)
        hands = np.ascontiguousarray(numbers[joints : joints + 3].T) if self._limb.hand else maeander.hands_at(angles)
        maeander.movements.command[first & active] = angles[first & active]
        # An agent that chooses its state afresh reads all. After any other change, a movement may have to wait a step.
        is_blind = maeander.unwatched() & ~afresh & (states != self._state)
        phases[active & (afresh | (states != self._state))], self._state[active] = IDLE, states[active]
        rows = np.flatnonzero(active & self._aims[states] & ~is_blind)
        targets = numbers[self._first_target[states[rows], None] + np.arange(3), rows[:, None]]
        targets = np.nan_to_num(targets, nan=FARTHEST).clip(-FARTHEST, FARTHEST)
        has_moved = np.abs(targets - maeander.ends[rows, 3:6]).max(axis=1) > maeander.control.tolerance
        is_off = np.linalg.norm(targets - hands[rows], axis=1) > 2 * maeander.control.tolerance
        has_moved |= is_off & (self._lingered[rows] >= maeander.control.period) & ~self._is_a_step[states[rows]]
        if (begins := (phases[rows] == IDLE) | ((phases[rows] >= ARRIVED) & has_moved)).any():
            new = rows[begins]
            maeander.begin(new, self._skills[states[new]], targets[begins], angles, hands)
            self._tallies["unreachable_targets"][new] += phases[new] == UNREACHABLE
        self._tallies["movements"][arrived := maeander.advance(rows, angles, hands)] += 1
        gaps = np.linalg.norm(maeander.ends[arrived, 3:6] - hands[arrived], axis=1)
        self._tallies["missed_targets"][arrived] += gaps > maeander.control.tolerance
        self._lingered[active] = np.where(phases == ARRIVED, self._lingered + 1, 0)[active]
        self.beliefs = np.column_stack([maeander.movements.command, phases == ARRIVED, phases == UNREACHABLE])

    def unwatched(self) -> Array:
        return self._maeander.unwatched()

    def failures(self) -> dict[int, str]:
        """The agents whose plan step the arm cannot carry out, and why."""
        is_far = self._maeander.movements.progress["phase"] == UNREACHABLE
        is_idle = self._lingered > _PERIODS_FOR_EFFECTS * self._maeander.control.period
        rows = np.flatnonzero((is_far | is_idle) & self._is_a_step[self._state]).tolist()
        return {row: "its target is out of reach" if is_far[row] else "the movement had no effect" for row in rows}

    def save(self) -> dict[str, Array]:
        own = {"state": self._state, "lingered": self._lingered, **self._tallies}
        return {f"arm.{name}": array for name, array in (own | self._maeander.save()).items()}

    def restore(self, saved: Rows) -> None:
        restore_arrays(self.save(), saved)
        self._maeander.practised.index_all()

    def totals(self) -> Rows:
        return {f"total.{name}": tally for name, tally in self._tallies.items()}

    def _refuse_no_number(self, sensed: Array, active: Array) -> None:
        if (is_bad := active & ~(np.abs(sensed) <= FARTHEST).all(axis=0)).any():
            row = int(is_bad.argmax())
            cause = f"for agent {self._agents[row]}, its angles and hand are {sensed[:, row].tolist()}"
            raise RunFailed(f"{self._file.label}: arm: {cause}")
