"""The zombies in an observation, as objects."""

import math


def zombies(observation, info):
    """The first row is the agent's own, and the last ten are for zombies. Positions are shares of a 16:9 screen."""
    heading = math.atan2(observation[0, 4], observation[0, 3])
    return [
        {"distance": distance, "bearing": math.remainder(math.atan2(9 * y, 16 * x) - heading, math.tau)}
        for distance, x, y, *_ in observation[-10:].tolist()
        if distance
    ]
