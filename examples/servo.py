"""An arm of three joints whose servos sag, and a lamp that jumps to the next corner when it is touched."""

import numpy as np

import icarus

CORNERS = np.array([[1.2, -0.6, 0.1], [1.2, 0.6, 0.1], [0.8, 0.0, 0.9]])


def hand_at(angles):
    turn, shoulder, elbow = angles.T
    reach, height = np.cos(shoulder) + np.cos(shoulder + elbow), -np.sin(shoulder) - np.sin(shoulder + elbow)
    return np.column_stack([reach * np.cos(turn), reach * np.sin(turn), height])


class Servo(icarus.Environment):
    """Observation: the three angles, and where the lamp is. Actions: the three angles. Reward: 1 for a touch."""

    observation_size = 6
    actions = icarus.ActionSpace.box([-np.pi] * 3, [np.pi] * 3)
    measures = ("wobble",)

    def __init__(self, worlds, seed, sag=0.03):
        self.sag = sag
        self.state = {"angles": np.zeros((len(worlds), 3)), "lamp": np.zeros(len(worlds), int)}
        self.state["age"] = np.zeros(len(worlds), int)

    def reset(self, worlds):
        self.state["angles"][worlds], self.state["lamp"][worlds], self.state["age"][worlds] = [0, -1, 1.5], 0, 0

    def observe(self):
        return np.hstack([self.state["angles"], CORNERS[self.state["lamp"]]])

    def step(self, actions, active):
        angles, lamp, age = self.state.values()
        angles[active] = (actions + self.sag * np.cos(actions[:, 1:2]) * [0, 1, 0])[active]
        gap, side = hand_at(angles) - CORNERS[lamp], CORNERS[lamp - 1] - CORNERS[lamp]
        wobble = np.linalg.norm(np.cross(gap, side), axis=1) / np.linalg.norm(side, axis=1)  # off the triangle's side
        touches = active & (np.linalg.norm(gap, axis=1) < 0.015)
        lamp[:], age[:] = (lamp + touches) % len(CORNERS), age + active
        return icarus.Outcome(touches * 1.0, np.zeros_like(active), age >= 400, wobble[:, None])

    def save(self):
        return self.state

    def restore(self, saved):
        for name, values in self.state.items():
            values[:] = saved[name]
