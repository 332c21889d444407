"""Worlds of objects, and a module, that tests put beside an agent file."""

import numpy as np

import icarus
from icarus.environments.worlds.conveyor import Conveyor
from icarus.runtime.randomness import draws


class Orchard(icarus.Environment):
    """Offers none to three branches, each with a few fruits of one colour, and pays for the one that is picked."""

    observation_size = 0
    actions = icarus.ActionSpace.discrete(4, start=-1)
    measures = ("best", "empty")

    def __init__(self, worlds, seed):
        self.worlds, self.seed, self.steps = np.array(worlds), seed, np.zeros(len(worlds), int)

    def reset(self, worlds):
        pass

    def observe(self):
        return np.zeros((len(self.worlds), 0))

    def offers(self):
        drawn = draws(self.seed, self.worlds, self.steps, 7)
        return [
            [(["green", "yellow", "red"][int(3 * row[1 + n])], 1 + int(3 * row[4 + n])) for n in range(int(4 * row[0]))]
            for row in drawn
        ]

    def objects(self):
        rows = []
        for agent, branches in reversed(list(enumerate(self.offers()))):
            for colour, fruits in branches:
                rows += [(agent, -1, "", 1.0)] + [(agent, len(rows), colour, np.nan)] * fruits
        owner, whole, colour, length = (np.array([row[n] for row in rows], kind) for n, kind in enumerate("iiUd"))
        return {"owner": owner, "whole": whole, "attributes": {"colour": colour, "length": length}}

    def step(self, actions, active):
        worths = [[{"green": -1, "yellow": 1, "red": 2}[colour] for colour, _ in each] for each in self.offers()]
        reward = np.array([each[int(n)] if n >= 0 else 0.0 for each, n in zip(worths, actions[:, 0], strict=True)])
        best = reward == [max(each, default=0) for each in worths]
        self.steps += active
        measures = np.column_stack([best, [not each for each in worths]])
        return icarus.Outcome(reward, np.zeros_like(active), self.steps % 20 == 0, measures)

    def save(self):
        return {"steps": self.steps}

    def restore(self, saved):
        self.steps[:] = saved["steps"]


class Kits(Conveyor):
    """An object's attributes are dealt out to two parts."""

    def objects(self):
        flat = super().objects()
        rows, attributes = np.arange(3 * len(flat["owner"])), {}
        for number, (name, values) in enumerate(flat["attributes"].items()):
            attributes[name] = np.where(rows % 3 == 1 + number % 2, values.repeat(3), "" if number < 8 else np.nan)
        return {"owner": rows // 3, "whole": np.where(rows % 3, rows - rows % 3, -1), "attributes": attributes}


class Turning(Conveyor):
    """What was safe turns harmful at step 40."""

    def step(self, actions, active):
        return super().step(np.where(self.save()["sorted"][:, None] < 40, actions, 1 - actions), active)


class Overflowing(Conveyor):
    def objects(self):
        objects = super().objects()
        objects["attributes"]["weight"][-1] = np.inf
        return objects


class Trusting(icarus.Recognition):
    def conclude(self, shards):
        return icarus.Beliefs(np.ones_like(super().conclude(shards).values))


class Ring(icarus.Environment):
    """Halls in a ring of one-way doors. All have a north and a south door, so only a statue tells them apart.

    The action is 1 for the north door, which leads to the next hall, and 2 for the south, which skips one.
    Each visit also shows a passer-by, and the first hall has a well. If `misleading`, one arrives at the south door.
    """

    observation_size, actions = 0, icarus.ActionSpace.discrete(3)

    def __init__(self, worlds, seed, halls=5, instant=False, misleading=False):
        self.worlds, self.halls, self.instant, self.misleading = worlds, halls, instant, misleading
        self.hall, self.visit, self.near = np.zeros((3, len(worlds)), int)

    def reset(self, worlds):
        pass

    def observe(self):
        return np.zeros((len(self.worlds), 0))

    def objects(self):
        rows = []
        for row, (hall, visit) in enumerate(zip(self.hall, self.visit, strict=True)):
            passers = np.random.default_rng([self.worlds[row], visit]).integers(1000, size=1)
            looks = ["North", "South", "floor", f"statue {hall}", f"fresco {hall}", *map(str, passers)]
            looks += ["well"] * int(hall == 0)
            rows += [
                (row, look, 10 * visit + n, n + 1 if n < 2 else 0, n + 1 != self.near[row])
                for n, look in enumerate(looks)
            ]
        owner, *columns = map(np.array, zip(*rows, strict=True))
        attributes = dict(zip(("look", "tag", "door", "distance"), columns, strict=True))
        attributes["distance"] = 1.0 * attributes["distance"]
        return {"owner": owner, "whole": np.full(len(owner), -1), "attributes": attributes}

    def step(self, actions, active):
        """It takes a step to go to a door, and one to pass it."""
        action = actions[:, 0].astype(int) * active
        passes = (action > 0) & ((action == self.near) | self.instant)
        self.hall, self.visit = (self.hall + action * passes) % self.halls, self.visit + passes
        self.near = np.where(active, np.where(passes, 2 * self.misleading, action), self.near)
        return icarus.Outcome(1.0 * (passes & (self.hall == 0)), np.zeros_like(active), np.zeros_like(active))

    def save(self):
        return {"hall": self.hall, "visit": self.visit, "near": self.near}

    def restore(self, saved):
        vars(self).update(saved)
