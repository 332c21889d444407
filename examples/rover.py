"""One world to an object, with Gymnasium's interface. rover.toml uses each kind of sensor on it."""

import numpy as np
from gymnasium import spaces


class Rover:
    """It drives along a line to a beacon, and should stop there. Its sonar is slow, so that is a method."""

    observation_space = spaces.Dict(wheels=spaces.Box(-1, 1, (2,)), camera=spaces.Box(0, 255, (8, 8), np.uint8))
    action_space = spaces.Dict(throttle=spaces.Box(-1, 1, ()), brake=spaces.Discrete(2))

    def __init__(self, steps=60):
        self.steps = steps

    def reset(self, seed):
        self.distance, self.speed, self.age = np.random.default_rng(seed).uniform(10, 30), 0.0, 0
        return self._observe()

    def step(self, action):
        self.speed = 0.0 if action["brake"] else float(action["throttle"])
        self.distance -= self.speed
        self.age += 1
        observation, info = self._observe()
        return observation, float(abs(self.distance) < 2), False, self.age >= self.steps, info

    def sonar(self):
        return self.distance

    def _observe(self):
        camera = np.full((8, 8), 255 / (1 + abs(self.distance)), np.uint8)
        return {"wheels": np.full(2, self.speed, np.float32), "camera": camera}, {"battery": 1 - self.age / 100}


def brightness(observation, info):
    return observation["camera"].mean()
