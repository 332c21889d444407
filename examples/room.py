"""A world, a function and a motor of the user's own, all named in thermostat.toml."""

import numpy as np

import icarus


class Room(icarus.Environment):
    """Observation: the temperature. Actions: heater off or on. Reward: minus the distance from 20 degrees."""

    observation_size = 1
    actions = icarus.ActionSpace.discrete(2)
    measures = ("heating",)

    def __init__(self, worlds, seed, minutes=240):
        # A world's luck depends on the seed and its own number, and not on the batch that it is in.
        self.outside = np.array([np.random.default_rng([seed, world]).uniform(0, 10) for world in worlds])
        self.minutes = minutes
        self.temperature = np.zeros(len(worlds))
        self.minute = np.zeros(len(worlds), int)

    def reset(self, worlds):
        self.temperature[worlds] = 18
        self.minute[worlds] = 0

    def observe(self):
        return self.temperature[:, None]

    def step(self, actions, active):
        self.temperature += active * (0.3 * actions[:, 0] - 0.01 * (self.temperature - self.outside))
        self.minute += active
        return icarus.Outcome(
            reward=-abs(self.temperature - 20),
            terminated=np.zeros(len(active), bool),
            truncated=self.minute >= self.minutes,
            measures=actions,
        )

    def save(self):
        return {"temperature": self.temperature, "minute": self.minute}

    def restore(self, saved):
        self.temperature, self.minute = saved["temperature"], saved["minute"]


def fahrenheit(celsius):
    return celsius * 1.8 + 32


class FrostGuard(icarus.Motor):
    """Heats below 5 degrees, whatever the state says."""

    def act(self, situation):
        actions = super().act(situation)
        return icarus.Actions(np.where(situation.readings < 5, 1, actions.values))
