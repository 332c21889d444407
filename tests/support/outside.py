"""Environments with the interfaces of Gymnasium and PettingZoo, and what agent files say of them."""

import os
import time
from copy import deepcopy
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

import icarus


class Nested(gymnasium.Env):
    """Every kind of space. The reward is a sum of the action's parts, each with another weight."""

    observation_space = spaces.Dict(
        image=spaces.Box(0, 255, (30, 20, 3), np.uint8),
        pair=spaces.Tuple([spaces.Discrete(5, start=-2), spaces.MultiDiscrete([4, 9])]),
        words=spaces.Text(8),
        **{"a.b": spaces.MultiBinary(2)},
    )
    action_space = spaces.Tuple(
        [
            spaces.MultiDiscrete([256, 9]),
            spaces.Dict(lever=spaces.Box(-99, 999, (2,)), pick=spaces.Discrete(5, start=-2)),
        ]
    )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.age, self.space = 0, deepcopy(self.observation_space)
        self.space.seed(int(self.np_random.integers(1 << 30)))
        return self.space.sample(), {"fuel": 50}

    def step(self, action):
        assert self.action_space.contains(action)
        self.age += 1
        (first, second), rest = action
        reward = first + 3 * second + 5 * float(rest["lever"][0]) + 7 * float(rest["lever"][1]) + 11 * rest["pick"]
        return self.space.sample(), reward, False, self.age == 6, {"fuel": 50 - self.age}


gymnasium.register("Nested-v0", Nested)


def letters(observation, info):
    return len(observation["words"]) + info["fuel"]


def tilt(observation, info):
    return 3 * float(observation[2]) + float(observation[3])


def wordy(observation, info):
    return "far"


class Counter:
    """No Gymnasium class. Reading `gauge` is noted in the file `log`; `fault` breaks a rule."""

    observation_space = spaces.Box(0, 1_000, (1,), np.float64)
    action_space = spaces.Discrete(2)

    def __init__(self, log=None, fault=None):
        self.log, self.fault = log, fault

    def reset(self, seed):
        self.count, self.age = float(np.random.default_rng(None if self.fault == "unseeded" else seed).random()), 0
        return np.array([self.count - 5 * (self.fault == "outside")]), {}

    def step(self, action):
        self.count, self.age = self.count + 1, self.age + 1
        if self.age == 7 and self.fault in ("hang", "die", "raise"):
            {"hang": lambda: time.sleep(60), "die": lambda: os._exit(1), "raise": lambda: 1 / 0}[self.fault]()
        result = np.array([self.count] * (1 + (self.fault == "shape"))), self.count + action, False, self.age == 20, {}
        if self.fault == "nan":
            return result[0], None, *result[2:]
        return result[:4] if self.fault == "old" else result

    def gauge(self):
        with Path(self.log).open("a") as file:
            file.write(".")
        return self.count


class Shifts(ParallelEnv):
    """Cooks and a waiter, whose spaces differ. `cook_1` works steps 2 to 4 and from 7; the waiter vanishes at 5."""

    possible_agents = ("cook_0", "cook_1", "waiter", "cook_never")

    def observation_space(self, agent):
        return spaces.Dict(tip=spaces.Box(0, 1, (), np.float64)) if agent == "waiter" else spaces.Box(0, 9, (2,), float)

    def action_space(self, agent):
        return spaces.Box(0, 2, (1,), np.float64) if agent == "waiter" else spaces.Discrete(2, start=1)

    def reset(self, seed=None, options=None):
        self.random, self.age, self.agents = np.random.default_rng(seed), 0, ["cook_0", "waiter"]
        return self._observations(), {}

    def step(self, actions):
        assert sorted(actions) == sorted(self.agents)
        assert all(self.action_space(name).contains(action) for name, action in actions.items())
        self.age += 1
        rewards = {name: float(np.sum(action)) + len(actions) for name, action in actions.items()}
        terminations, truncations = {"cook_1": self.age == 4}, dict.fromkeys(actions, self.age == 9)
        staying = ["cook_0", *["waiter"] * (self.age < 5), *["cook_1"] * (self.age in (2, 3, 7, 8))]
        self.agents = staying * (self.age < 9)
        return self._observations(), rewards, terminations, truncations, {}

    def _observations(self):
        draws = {name: self.random.random() for name in self.agents}
        return {
            name: {"tip": np.array(x)} if name == "waiter" else np.array([self.age, x]) for name, x in draws.items()
        }


class Sluggish(icarus.Motor):
    """It is late at its fifth step."""

    steps = 0

    def act(self, situation):
        self.steps += 1
        time.sleep(0.5 * (self.steps == 5))
        return super().act(situation)


class Pondering(icarus.Planning):
    """It answers nothing until the world has gone far on, which the world says in a file."""

    def think(self, requests):
        while not Path("far-on").exists():
            time.sleep(0.01)
        return super().think(requests)


class Lamplighter(icarus.Module):
    step = "light", "porch"

    def think(self, requests):
        return icarus.Plans([(row, (self.step,)) for row, request in requests.problems if request])


class Lamplitter(Lamplighter):
    step = "lite", "porch"


class Signalling(icarus.Motor):
    steps = 0

    def act(self, situation):
        self.steps += 1
        if self.steps == 30:
            Path("far-on").touch()
        return super().act(situation)
