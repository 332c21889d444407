"""Agent-steps a second through the Python API, on inputs other than the pole."""

import random
import tempfile
import time
from pathlib import Path

import gymnasium
import numpy as np
from harness import print_row

import icarus

SENSORS, STATES = 30, 50


class Drift(icarus.Environment):
    """Every sensor drifts from -1 to 1 and jumps back, at a pace of its own."""

    observation_size = SENSORS
    actions = icarus.ActionSpace.discrete(2)

    def __init__(self, worlds, seed):
        self.values = np.sin(np.outer(np.array(worlds) + seed + 1, np.arange(1, SENSORS + 1)))
        self.never = np.zeros(len(worlds), bool)

    def reset(self, worlds):
        pass

    def observe(self):
        return self.values

    def step(self, actions, active):
        self.values += np.linspace(0.002, 0.03, SENSORS)
        self.values -= 2 * (self.values > 1)
        return icarus.Outcome(actions[:, 0], self.never, self.never)

    def save(self):
        return {"values": self.values}

    def restore(self, saved):
        self.values = saved["values"]


def wide_agent(policy: str) -> str:
    draw = random.Random(0)
    lines = [
        "[environment]",
        'world = "other_inputs:Drift"',
        "[motor]",
        "idle = 0",
        "[sensing]",
        f"policy = {policy!r}",
    ]
    lines += ["[sensors]", *(f"s{index} = {index}" for index in range(SENSORS))]
    for state in range(STATES):
        when = [f"s{draw.randrange(SENSORS)} {draw.choice('<>')} {draw.uniform(-0.5, 0.5):.2f}" for _ in range(3)]
        lines += ["[[states]]", f'name = "state{state}"', f"when = {when}", f"action = {state % 2}"]
    return "\n".join(lines)


def rate(agent: object, **options: object) -> float:
    with tempfile.TemporaryDirectory() as out:
        result = icarus.run(agent, out=out, **options)
    return result.agent_steps / result.seconds


def plain_loop_rate(agents: int, steps: int) -> float:
    envs = [gymnasium.make("CartPole-v1") for _ in range(agents)]
    seen = [env.reset(seed=index)[0] for index, env in enumerate(envs)]
    began = time.perf_counter()
    for _ in range(steps):
        for index, env in enumerate(envs):
            observation, _, terminated, truncated, _ = env.step(int(3 * seen[index][2] + seen[index][3] > 0))
            seen[index] = env.reset()[0] if terminated or truncated else observation
    return agents * steps / (time.perf_counter() - began)


def main() -> None:
    print_row("agent", "layout", "agents", "agent-steps a second")
    for layout, agents, steps in [("inline", 1, 50_000), ("inline", 100, 2_000), ("packed", 1_000, 500)]:
        ours, plain = rate("cartpole", layout=layout, agents=agents, steps=steps), plain_loop_rate(agents, steps)
        print_row("cartpole", layout, agents, f"{ours:,.0f} ({ours / plain:.2f}x a plain loop)")
    with tempfile.TemporaryDirectory() as folder:
        for policy in ("full", "learned"):
            path = Path(folder) / "wide.toml"
            path.write_text(wide_agent(policy))
            for agents in (100, 10_000):
                speed = rate(path, layout="inline", agents=agents, steps=1_000)
                print_row(f"{STATES} states, {SENSORS} sensors, {policy}", "inline", agents, f"{speed:,.0f}")


if __name__ == "__main__":
    main()
