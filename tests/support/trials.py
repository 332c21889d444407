"""Environments, functions and modules that tests put beside an agent file, as a user would."""

import ctypes
import os
import subprocess
import sys
import time
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium.envs.classic_control import CartPoleEnv

import icarus
from icarus.environments.worlds.pole import Pole


class Faulty(CartPoleEnv):
    """Goes wrong at one step of an episode, for as long as the file `fuse` exists."""

    def __init__(self, fault, at=5, fuse=None):
        super().__init__()
        self.fault, self.at, self.fuse = fault, at, fuse

    def reset(self, **arguments):
        self.steps = 0
        return super().reset(**arguments)

    def step(self, action):
        observation, reward, *rest = super().step(action)
        self.steps += 1
        if self.steps == self.at and (self.fuse is None or Path(self.fuse).exists()):
            match self.fault:
                case "raise":
                    raise ZeroDivisionError("the simulator broke")
                case "exit":
                    sys.exit(3)
                case "crash":
                    os.abort()
                case "hang":
                    time.sleep(600)
                case "print":
                    print("chatter")
                    ctypes.CDLL(None).printf(b"chatter from C\n")
                case "spawn":
                    subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"], start_new_session=True)
                    raise ZeroDivisionError("the simulator broke")
                case "nan":
                    observation[2] = np.nan
                case "unnamed nan":
                    observation[0] = np.nan
                case "nan reward":
                    reward = np.nan
                case "shape":
                    observation = observation[:3]
                case "old api":
                    return observation, reward, False, {}
        return observation, reward, *rest

    def close(self):
        if self.fault == "close" and hasattr(self, "steps"):
            raise OSError("the recording was lost")
        if self.fault == "slow close" and hasattr(self, "steps"):
            time.sleep(4)
            Path("closed").touch()


class Unrepeatable(CartPoleEnv):
    def step(self, action):
        observation, *rest = super().step(action)
        observation[0] = np.random.default_rng().random()
        return observation, *rest


class OldGenerator(CartPoleEnv):
    def reset(self, *, seed=None, options=None):
        if seed is not None:
            self.np_random = np.random.RandomState(seed)
        return super().reset()


class Echo(gymnasium.Env):
    """Pays the action that it is given, and has a Discrete space that does not start at 0."""

    observation_space = gymnasium.spaces.Discrete(5)
    action_space = gymnasium.spaces.Discrete(3, start=4)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        assert self.action_space.contains(action)
        return 1, float(action), True, False, {}


class Dictionary(Echo):
    observation_space = gymnasium.spaces.Dict(a=gymnasium.spaces.Discrete(5))


gymnasium.register("Faulty-v0", Faulty, max_episode_steps=50)
gymnasium.register("Unrepeatable-v0", Unrepeatable, max_episode_steps=50)
gymnasium.register("OldGenerator-v0", OldGenerator, max_episode_steps=50)
gymnasium.register("Echo-v0", Echo)
gymnasium.register("Dictionary-v0", Dictionary)


class CostlyPole(Pole):
    """Gives only what is asked for, poisons the rest, and refuses to read a sensor twice in a step."""

    measures = ("error", "true_reads")

    def __init__(self, worlds, seed, poison=np.nan, **options):
        super().__init__(worlds, seed, **options)
        self.poison, self.asked = poison, np.zeros((len(worlds), 3), bool)

    def read(self, mask):
        assert not (self.asked & mask).any()
        self.asked |= mask
        return np.where(mask, self.observe(), self.poison)

    def step(self, actions, active):
        outcome, reads = super().step(actions, active), self.asked.sum(axis=1)
        self.asked[:] = False
        return outcome._replace(measures=np.column_stack([outcome.measures, reads]))


class Race(icarus.Environment):
    """Three runners to a world, who finish at different times. Each sees a body and legs for every runner behind."""

    observation_size = 1
    agents_per_world = 3
    actions = icarus.ActionSpace.box([0], [2])

    def __init__(self, worlds, seed):
        self.goal = np.repeat([6 + (world + seed) % 5 for world in worlds], 3)
        self.pace = np.tile([1, 2, 3], len(worlds))
        self.position = np.zeros(len(self.goal))

    def reset(self, worlds):
        self.position[worlds.repeat(3)] = 0

    def observe(self):
        return self.position[:, None]

    def objects(self):
        places = self.position.reshape(-1, 3)
        behind = (places[:, None, :] < places[:, :, None]).sum(axis=2).ravel()
        owner = np.arange(len(behind)).repeat(2 * behind)
        is_part = np.arange(len(owner)) % 2 == 1
        whole = np.where(is_part, np.arange(len(owner)) - 1, -1)
        return {"owner": owner, "whole": whole, "attributes": {"kind": np.where(is_part, "legs", "body")}}

    def step(self, actions, active):
        self.position += active * actions[:, 0] * self.pace
        return icarus.Outcome(actions[:, 0], self.position >= self.goal, np.zeros(len(active), bool))

    def save(self):
        return {"position": self.position}

    def restore(self, saved):
        self.position[:] = saved["position"]


class Plain(Race):
    def step(self, actions, active):
        return tuple(super().step(actions, active))


class Unsavable(Race):
    def save(self):
        return {"seen": [set() for _ in self.position]}


class Clashing(Race):
    measures = ("unmatched",)


class Forgetful(Race):
    def restore(self, saved):
        pass


class SeededByBatch(Race):
    def reset(self, worlds):
        self.position[:] = np.random.default_rng(0).random(len(self.position))


class Restless(Pole):
    def step(self, actions, active):
        return super().step(actions, np.ones_like(active))


class Misreading(Pole):
    def read(self, mask):
        return self.observe() + 1


class Flat(Race):
    def observe(self):
        return self.position


class CountingSensing(icarus.Sensing):
    """Counts the legs that each agent has seen."""

    def __init__(self, cohort, binding):
        super().__init__(cohort, binding)
        self.legs = np.zeros(len(cohort.agents))

    def sense(self, percepts):
        legs = percepts.objects["owner"][percepts.objects["attributes"]["kind"] == "legs"]
        self.legs += percepts.active * np.bincount(legs, minlength=len(self.legs))
        return super().sense(percepts)

    def totals(self):
        return {"mean.legs": self.legs}


class FaultyMotor(icarus.Motor):
    def act(self, situation):
        raise KeyError("the motor broke")


class WildMotor(icarus.Motor):
    def act(self, situation):
        return icarus.Actions(super().act(situation).values + 7)


class SloppyMotor(icarus.Motor):
    def act(self, situation):
        return super().act(situation).values


class ForgetfulMotor(icarus.Module):
    ticks = 0

    def act(self, situation):
        self.ticks += 1
        return icarus.Actions(np.full((len(self.cohort.agents), 1), self.ticks % 2))


class Mute(icarus.Module):
    def __init__(self, cohort, binding):
        pass


def lean(angle, spin):
    return 3 * angle + spin


def centred(angle):
    return angle - angle.mean()


def total(angle):
    return angle.sum()
