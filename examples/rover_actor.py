"""Attaches a Ray actor that is running already. Start Ray, and run: python examples/rover_actor.py"""

from pathlib import Path

import ray
from rover import Rover

import icarus

ray.init("auto")
rover = ray.remote(num_cpus=1)(Rover).options(name="rover").remote()
environment = {"actor": "rover"}
result = icarus.run(Path(__file__).with_name("rover.toml"), episodes=3, overrides={"environment": environment})
print(result.mean_return, "and the actor is still there:", ray.get(rover.sonar.remote()))
