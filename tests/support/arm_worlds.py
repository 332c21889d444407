"""A world for an arm that carries out plans."""

import numpy as np
from servo import Servo, hand_at

import icarus

POSTS = {"left": [1.2, -0.6, 0.1], "right": [1.2, 0.6, 0.1], "far": [5.0, 0.0, 0.0], "dead": [0.8, 0.0, 0.9]}


class Buttons(Servo):
    """A post is pressed when the hand is there and the fourth part of the action is 1. `dead` never is."""

    actions = icarus.ActionSpace.box([-np.pi] * 4, [np.pi] * 4)
    measures = ()

    def __init__(self, worlds, seed):
        super().__init__(worlds, seed)
        self.state["pressed"] = np.zeros((len(worlds), len(POSTS)), bool)

    def reset(self, worlds):
        super().reset(worlds)
        self.state["pressed"][worlds] = False

    def scenes(self):
        facts = [
            {("pressed", name) for name, flag in zip(POSTS, row, strict=True) if flag} for row in self.state["pressed"]
        ]
        return [icarus.Scene(each, dict.fromkeys(POSTS, "object")) for each in facts]

    def step(self, actions, active):
        self.state["angles"][active] = actions[active, :3]
        self.state["age"] += active
        near = np.linalg.norm(hand_at(self.state["angles"])[:, None] - list(POSTS.values()), axis=2) < 0.02
        self.state["pressed"][:, :3] |= (near & (actions[:, 3:] == 1) & active[:, None])[:, :3]
        return icarus.Outcome(np.zeros(len(active)), np.zeros_like(active), self.state["age"] >= 250)


class Sluggish(Servo):
    """Its servos close half of the gap in a step."""

    def step(self, actions, active):
        return super().step((actions + self.state["angles"]) / 2, active)
