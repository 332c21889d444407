"""MAEANDER (Langley and others, 1990, section 5) for a cohort: retrieves schemas, runs them, and learns."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from icarus.actors.memory.pool import NONE
from icarus.actors.memory.skills import Shown, identity
from icarus.actors.motor import movement
from icarus.actors.motor.alter_schema import alter_schemas, new_tuning
from icarus.actors.motor.kinematics import new_arm
from icarus.actors.motor.movement import ARRIVED, MOVING, PROGRESS, SIZE, Control, new_movements
from icarus.actors.motor.repertoire import Observed, Pairs, Practised
from icarus.actors.motor.splines import TIME
from icarus.actors.motor.viewer_schemas import Schema, stretched
from icarus.knowledge.arm import VIEWER_STATES, ArmSection
from icarus.runtime import kernels
from icarus.runtime.module import Array

_SAME, _SIMILAR = 0.15, 0.5
"""Of a movement's extent: how near a pair's ends must be for it to be altered in place, and to be used at all."""
_MASTERED = 0.0
"""As a pair's last error."""


class Maeander:
    def __init__(self, section: ArmSection, schemas: Sequence[Shown], agents: int, *, selective: bool = False) -> None:
        """If `selective`, a mastered movement is sensed only at its checks, and so teaches nothing."""
        self._is_selective = selective
        self._learns, self.arm = section.learn, new_arm(section.joints, section.base)
        length, self.observed = self.arm.length, Observed([Schema(*each) for each in schemas])
        speed, tolerance = section.speed or length / 50, section.tolerance or length / 200
        self.control = Control(float(speed), section.monitor, float(tolerance), float(section.bias))
        self.movements = new_movements(agents, section)
        self._tuning = new_tuning(self.movements)
        self.practised = Practised(agents, section.pairs, self.movements.joint.shape[1:])
        self.schema_of, self._pair = np.zeros((2, agents), np.int64)
        self._is_new, self.ends = np.zeros(agents, bool), np.zeros((agents, self.practised.pairs.ends.shape[2]))
        """Where the hand has started, its target, and the two postures, as distances."""
        rows, postures, state = np.zeros(0, np.int64), self.movements.command, (self.control, self.movements)
        kernels.load(movement.begin, self.arm, *state, rows, postures)
        kernels.load(movement.advance, self.arm, *state, rows, postures, postures)
        kernels.load(movement.add_transform, self.movements, rows, 1.0, self.movements.joint)
        kernels.load(movement.locate, self.arm, postures, postures)
        kernels.load(alter_schemas, *state, self._tuning, rows, self._is_new)

    def hands_at(self, angles: Array) -> Array:
        movement.locate(self.arm, angles, hands := np.zeros((len(angles), 3)))
        return hands

    def begin(self, rows: Array, skills: Array, targets: Array, angles: Array, hands: Array) -> None:
        """`skills` and `targets` are for those rows, and the others for all agents. NONE asks for any skill."""
        movements = self.movements
        viewer = self.observed.reducing(targets - hands[rows], skills)
        states = movements.viewer[rows] = stretched(self.observed.templates[viewer], hands[rows], targets)
        movement.begin(self.arm, self.control, movements, rows, angles)
        last = movements.transform[rows, movements.progress["states"][rows] - 1, 1 : 1 + angles.shape[1]]
        ends = np.hstack([hands[rows], targets, np.hstack([angles[rows], last]) * self.arm.length / 4])
        ends[movements.progress["phase"][rows] != MOVING, 6:] = 0
        pairs, distances = self.practised.nearest(rows, viewer, ends)
        extents = np.sqrt((np.ptp(states[..., 1:4], axis=1) ** 2).sum(axis=1))
        self.schema_of[rows], self.ends[rows], self._is_new[rows] = viewer, ends, distances > _SAME * extents
        self._pair[rows] = np.where(distances <= _SIMILAR * extents, pairs, NONE)
        movements.joint[rows, :VIEWER_STATES] = movements.transform[rows]
        known = rows[(self._pair[rows] != NONE) & (movements.progress["phase"][rows] == MOVING)]
        stored = self.practised.pairs.joint[known, self._pair[known]].astype(float)
        movements.progress["states"][known] = (stored[..., TIME] == 1).argmax(axis=1) + 1
        movement.add_transform(movements, known, 1.0, stored)
        movements.joint[known] = stored
        if self._is_selective:
            is_mastered = self.practised.pairs.last_error[known, self._pair[known]] == _MASTERED
            movements.progress["is_automatic"][known] = is_mastered & ~self._is_new[known]

    def advance(self, rows: Array, angles: Array, hands: Array) -> Array:
        """Gives these agents their next commands. Returns those that have just arrived."""
        phases = self.movements.progress["phase"]
        rows = rows[phases[rows] == MOVING]
        movement.advance(self.arm, self.control, self.movements, rows, angles, hands)
        arrived = rows[phases[rows] == ARRIVED]
        if self._learns and len(arrived):
            watched = arrived[self.movements.progress["is_automatic"][arrived] == 0]
            alter_schemas(
                self.control, self.movements, self._tuning, watched, is_altered := np.zeros(len(watched), bool)
            )
            self._store(watched[is_altered])
        if self._is_selective and len(arrived):
            self._judge(arrived[(self._pair[arrived] != NONE) & ~self._is_new[arrived]])
        return np.asarray(arrived)

    def unwatched(self) -> Array:
        """Flags the agents that need not sense their arm in the next step."""
        progress = self.movements.progress
        is_between_checks = (progress["phase"] == MOVING) & (progress["age"] % self.control.period > 0)
        return np.asarray(is_between_checks & (progress["is_automatic"] > 0))

    def save(self) -> dict[str, Array]:
        movements = self.movements._replace(
            progress=self.movements.progress.view(np.int64).reshape(-1, PROGRESS.itemsize // 8)
        )
        own = {"viewer_schema": self.schema_of, "pair": self._pair, "is_new": self._is_new, "hand_ends": self.ends}
        return (
            movements._asdict() | own | {f"pairs.{name}": each for name, each in self.practised.pairs._asdict().items()}
        )

    def start_from(self, stored: Mapping[str, Any], agents: range) -> None:
        """Takes up each agent's pairs, of those schemas that it has too, and as far as it has room."""
        numbers = {identity(each): number for number, each in enumerate(self.observed.schemas)}
        renumbered = np.array([0, *(numbers.get(identity(each), NONE) for each in stored["schemas"]), NONE])
        theirs, own = Pairs(*(stored[name] for name in Pairs._fields)), self.practised.pairs
        room, states = own.joint.shape[1:3]
        for row, agent in enumerate(each % len(theirs.viewer) for each in agents):
            viewer, joint = renumbered[theirs.viewer[agent]], theirs.joint[agent, :, :states]
            kept = np.flatnonzero((viewer != NONE) & (joint[..., TIME] == 1).any(axis=1))[:room]
            own.viewer[row, : len(kept)], own.ends[row, : len(kept)] = viewer[kept], theirs.ends[agent, kept]
            own.last_error[row, : len(kept)] = theirs.last_error[agent, kept]
            own.joint[row, : len(kept), : joint.shape[1]] = joint[kept]
        self.practised.index_all()

    def _judge(self, rows: Array) -> None:
        """A movement is mastered for as long as it gets home on time."""
        progress, errors, pairs = self.movements.progress[rows], self.practised.pairs.last_error, self._pair[rows]
        otherwise = np.where(errors[rows, pairs] == _MASTERED, np.inf, errors[rows, pairs])
        errors[rows, pairs] = np.where(progress["age"] == progress["duration"], _MASTERED, otherwise)

    def _store(self, rows: Array) -> None:
        """Without room for a new pair, the one that was used is altered."""
        pairs, progress = self.practised.pairs, self.movements.progress[rows]
        sizes = self.movements.buffer[rows, :, SIZE]
        errors = (
            np.where(np.arange(sizes.shape[1]) < progress["noted"][:, None], sizes, 0).sum(axis=1) / progress["noted"]
        )
        # Where corrections overshoot, as after a delay, their errors teach nothing true. Homing then takes long.
        last_error = np.where(self._pair[rows] == NONE, np.inf, pairs.last_error[rows, self._pair[rows]])
        last_error[last_error == _MASTERED] = np.inf
        is_sound = (progress["age"] <= progress["duration"] + self.control.period) | (errors < last_error)
        rows, errors = rows[is_sound], errors[is_sound]
        new = rows[self._is_new[rows]]
        added = self.practised.add(new, self.schema_of[new], self.ends[new])
        self._pair[new] = np.where(added == NONE, self._pair[new], added)
        rows, errors = rows[has_pair := self._pair[rows] != NONE], errors[has_pair]
        states = self.movements.joint[rows]
        states[np.arange(states.shape[1]) >= self.movements.progress["states"][rows, None]] = 0
        movement.add_transform(self.movements, rows, -1.0, states)
        pairs.joint[rows, self._pair[rows]], pairs.last_error[rows, self._pair[rows]] = states, errors
