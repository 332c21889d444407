"""Many variants of a built-in world in one run, which is far quicker than a run for each."""

from collections.abc import Sequence
from itertools import accumulate, groupby
from typing import Any

import numpy as np

from icarus.environments.protocol import Environment, Objects, Outcome, Scene
from icarus.environments.worlds import WORLDS
from icarus.runtime.module import Array, Rows
from icarus.runtime.user_code import import_object


class Variety(Environment):
    """Every `group` of worlds, each with one agent, has the next value of an option. It cannot be resumed."""

    def __init__(self, worlds: range, seed: int, world: str, option: str, first: int, group: int, **rest: Any) -> None:
        groups = [(number, list(own)) for number, own in groupby(worlds, lambda each: each // group)]
        make = import_object(WORLDS[world], None)
        self._parts: list[Environment] = [
            make(range(own[0], own[-1] + 1), seed, **rest, **{option: first + number}) for number, own in groups
        ]
        self._rows = [slice(own[0] - worlds.start, own[-1] + 1 - worlds.start) for _, own in groups]
        one = self._parts[0]
        self.observation_size, self.actions, self.measures = one.observation_size, one.actions, one.measures

    def reset(self, worlds: Array) -> None:
        for part, rows in zip(self._parts, self._rows, strict=True):
            part.reset(worlds[rows])

    def observe(self) -> Array:
        return np.concatenate([part.observe() for part in self._parts])

    def objects(self) -> Objects:
        seen = [each for part in self._parts if (each := part.objects())]
        starts = accumulate((len(each["owner"]) for each in seen), initial=0)
        owners = [each["owner"] + rows.start for each, rows in zip(seen, self._rows, strict=True)]
        wholes = [each["whole"] + start * (each["whole"] >= 0) for each, start in zip(seen, starts, strict=False)]
        attributes = {
            name: np.concatenate([each["attributes"][name] for each in seen]) for name in seen[0]["attributes"]
        }
        return {"owner": np.concatenate(owners), "whole": np.concatenate(wholes), "attributes": attributes}

    def scenes(self) -> Sequence[Scene] | None:
        return [scene for part in self._parts for scene in part.scenes() or ()] or None

    def step(self, actions: Array, active: Array) -> Outcome:
        outcomes = [part.step(actions[rows], active[rows]) for part, rows in zip(self._parts, self._rows, strict=True)]
        return Outcome(*map(np.concatenate, zip(*outcomes, strict=True)))

    def save(self) -> Rows:
        return {}

    def restore(self, saved: Rows) -> Array:
        return np.ones(self._rows[-1].stop, bool)
