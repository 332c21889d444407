"""`icarus.Skills`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from icarus.actors.memory import saved, skills
from icarus.actors.memory.pool import NONE
from icarus.actors.motor.maeander import Maeander
from icarus.actors.motor.movement import ARRIVED, MOVING
from icarus.actors.motor.repertoire import Observed
from icarus.actors.motor.viewer_schemas import Schema, path_of
from icarus.knowledge.agent_file import AgentFile
from icarus.knowledge.arm import FARTHEST, ArmSection
from icarus.runtime.arguments import checked
from icarus.runtime.errors import UsageError, did_you_mean
from icarus.runtime.module import Array
from icarus.runtime.paths import user_path
from icarus.runtime.storage import Place
from icarus.skills.trajectories import observed, read_trajectories

_MOST_STEPS = 1_000_000


class Movement(NamedTuple):
    reached: bool
    """If the target is out of reach, the arm stays where it is."""
    skill: str
    angles: Array
    """A row for each step, from the start."""
    hands: Array
    errors: Array
    """How far the hand was from where it was meant to be."""


class Skills:
    """Learns movements by watching, recognises them, and practises them on an arm that does as it is told."""

    @checked
    def __init__(self, arm: Mapping[str, Any] | None = None, memory: Place | None = None) -> None:
        """`arm` has the keys of an agent file's [arm]. Only `perform` needs it."""
        self._section = None if arm is None else AgentFile("arm", None, dict(arm), ()).checked(ArmSection)
        stored = saved.Memory() if memory is None else saved.read(user_path(memory))
        self._schemas = [Schema(*each) for each in stored.movements]
        self._practice = self._section and stored.practice.get(skills.arm_key(self._section))
        self._maeander: Maeander | None = None
        self._observed: Observed | None = None
        self._posture: Array | None = None

    @property
    def shown(self) -> dict[str, int]:
        """How many movements of each skill it has observed."""
        return dict(Counter(each.skill for each in self._schemas))

    def observe(self, trajectory: ArrayLike | Place, skill: str | None = None, times: ArrayLike | None = None) -> int:
        """Learns from the hand's positions, or from a file of movements. Returns how many it has watched."""
        if not (skill if isinstance(skill, str) else skill is None and isinstance(trajectory, str | PathLike)):
            raise UsageError("the skill needs a name")
        watched = _movements(trajectory, skill, times)
        self._practice = self._practised()
        self._schemas = [Schema(*each) for each in skills.distinct([*self._schemas, *watched])]
        self._maeander = self._observed = None
        return len(watched)

    def recognise(self, trajectory: ArrayLike, times: ArrayLike | None = None) -> str:
        """The skill whose movements have the most similar shape, wherever, however large and however fast."""
        return self._repertoire().recognised([observed("", trajectory, times)])[0]

    @checked
    def recognise_file(self, file: Place) -> list[str]:
        return self._repertoire().recognised(_movements(file, "?", None))

    def retrieve(self, difference: ArrayLike) -> str:
        """The skill whose movements have come nearest to shifting the hand by that much, or else `line`."""
        known = self._repertoire()
        return known.schemas[int(known.reducing(_numbers(difference, 3, "difference"), np.array([NONE]))[0])].skill

    def perform(self, target: ArrayLike, skill: str | None = None, *, start: ArrayLike | None = None) -> Movement:
        """From the angles `start`, or from where the arm is. Without a skill, one is retrieved by the difference."""
        if not self._section:
            raise UsageError("performing needs an arm")
        if not self._maeander:
            self._maeander = Maeander(self._section, self._schemas, 1)
            if self._practice:
                self._maeander.start_from(self._practice, range(1))
        known, limits = self._maeander.observed.skills, self._maeander.arm.limits
        if skill is not None and skill not in known:
            raise UsageError(f"there is no skill {skill!r}{did_you_mean(str(skill), known)}")
        angles = self._posture if start is None else _numbers(start, len(limits), "start")
        angles = np.zeros((1, len(limits))).clip(*limits.T) if angles is None else angles
        numbers = np.array([NONE if skill is None else known.index(skill)])
        (movement,) = perform(self._maeander, numbers, _numbers(target, 3, "target"), angles)
        self._posture = movement.angles[-1:].copy()
        return movement

    @checked
    def save(self, memory: Place) -> None:
        """Creates or extends the memory. Its practice with this arm is replaced, if this has any."""
        with saved.locked(path := user_path(memory)):
            before, own = saved.read_if_any(path), self._practised()
            practice = {**before.practice, **({skills.arm_key(self._section): own} if self._section and own else {})}
            movements = skills.distinct([*before.movements, *self._schemas])
            saved.write(path, before._replace(movements=movements, practice=practice))

    def _practised(self) -> Any:
        own = self._maeander and skills.practice_of(self._schemas, *self._maeander.practised.pairs)
        return own if own and own["viewer"].size else self._practice

    def _repertoire(self) -> Observed:
        if not self._schemas:
            raise UsageError("no movement has been observed")
        self._observed = self._observed or Observed(self._schemas)
        return self._observed


def perform(maeander: Maeander, numbers: Array, targets: Array, angles: Array) -> list[Movement]:
    """One movement of each agent, by the skills with these numbers."""
    rows, movements, postures = np.arange(len(angles)), maeander.movements, [angles]
    movements.command[:] = angles
    maeander.begin(rows, numbers, targets, angles, maeander.hands_at(angles))
    progress = movements.progress
    if progress["duration"][progress["phase"] == MOVING].max(initial=0) > _MOST_STEPS:
        raise UsageError(f"a movement may take at most {_MOST_STEPS:,} steps; raise `speed`, or lower `monitor`")
    while (progress["phase"] == MOVING).any():
        maeander.advance(rows, postures[-1], maeander.hands_at(postures[-1]))
        postures.append(movements.command.copy())
    performed, schemas = [], maeander.observed.schemas
    for row, (own, path) in enumerate(zip(progress, np.stack(postures, axis=1), strict=True)):
        hands = maeander.hands_at(path := np.ascontiguousarray(path[: own["age"] + 1]))
        meant = path_of(
            movements.viewer[row], np.minimum(1, np.arange(len(path)) / own["duration"] + (own["phase"] != ARRIVED))
        )
        errors, skill = np.linalg.norm(hands - meant, axis=1), schemas[maeander.schema_of[row]].skill
        performed.append(Movement(bool(own["phase"] == ARRIVED), skill, path, hands, errors))
    return performed


def _movements(trajectory: Any, skill: str | None, times: ArrayLike | None) -> Sequence[Schema]:
    if isinstance(trajectory, str | PathLike):
        return read_trajectories(user_path(trajectory), skill)
    return [observed(str(skill), trajectory, times)]


def _numbers(values: ArrayLike, count: int, what: str) -> Array:
    try:
        numbers = np.array(values, float).reshape(1, count)
    except TypeError, ValueError:
        numbers = np.array(np.nan)
    if not (np.abs(numbers) <= FARTHEST).all():
        raise UsageError(f"{what}: should be {count} numbers, none beyond {FARTHEST:g}")
    return numbers
