"""Outside environments: scores, the cost of attaching them, costly sensors and real time. It needs the extras."""

import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

import gymnasium
import numpy as np
import pettingzoo
from harness import print_row, rate, run

import icarus

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))
from support import towers  # noqa: E402

TANK, AGENTS = ROOT / "examples/tank/tank.toml", 100
POLICIES = {
    "cartpole": ("CartPole-v1", lambda seen: int(3 * seen[2] + seen[3] > 0)),
    "acrobot": ("Acrobot-v1", lambda seen: 0 if seen[4] > 0.3 * seen[5] else 2),
    "mountain-car": (
        "MountainCar-v0",
        lambda seen: 0 if (seen[0] > -0.48 if seen[1] == 0 else seen[1] < 0 and seen[0] > -0.9) else 2,
    ),
}


def scores() -> None:
    print_row("agent", "mean return", "episodes that end by the task's own rule", "reference")
    for agent in ("lander", "acrobot", "mountain-car", "doorkey"):
        with tempfile.TemporaryDirectory() as folder:
            result = icarus.run(agent, agents=1_000, episodes=1, layout="packed", out=f"{folder}/run")
            hundreds = result.episodes.groupby(result.episodes.agent // 100)["return"].mean()
            ended = f"{result.episodes.terminated.mean():.1%}"
            print_row(agent, f"{result.mean_return:.4g}", ended, f"worst 100: {hundreds.min():.4g}")
    for fine in (0, -0.1):
        chosen = f"environment.options.urgency_reward={fine}"
        summary = run(
            "pursuit", "--agents", 160, "--episodes", 1, "--layout", "packed", "--cohorts", 2, "--set", chosen
        )
        random = statistics.mean(random_pursuit(seed, fine) for seed in range(20))
        print_row(f"pursuit, urgency {fine}", f"{summary['mean_return']:.1f}", "", f"random: {random:.1f}")


def random_pursuit(seed: int, fine: float) -> float:
    env, random, total = (
        pettingzoo.make("parallel", "sisl/pursuit", urgency_reward=fine),
        np.random.default_rng(seed),
        0,
    )
    env.reset(seed=seed)
    while env.agents:
        total += np.mean([*env.step({name: int(random.integers(5)) for name in env.agents})[1].values()])
    return total


def bare_loop(name: str, policy, steps: int) -> float:
    envs = [gymnasium.make(name) for _ in range(AGENTS)]
    seen, began = [env.reset(seed=seed)[0] for seed, env in enumerate(envs)], time.perf_counter()
    for _ in range(steps):
        for row, env in enumerate(envs):
            seen[row], _, terminated, truncated, _ = env.step(policy(seen[row]))
            if terminated or truncated:
                seen[row] = env.reset()[0]
    return AGENTS * steps / (time.perf_counter() - began)


def overhead() -> None:
    print_row("agent", "bare loop", "inline", "ratio")
    for agent, (name, policy) in POLICIES.items():
        arguments = agent, "--agents", AGENTS, "--steps", 1_000, "--layout", "inline"
        bare, ours = np.median([(bare_loop(name, policy, 1_000), rate(*arguments)) for _ in range(5)], axis=0)
        print_row(agent, f"{bare:,.0f}", f"{ours:,.0f}", f"{ours / bare:.2f}")
    arguments = "lander", "--agents", AGENTS, "--steps", 1_500, "--layout", "packed", "--cohorts"
    one, two = np.median([(rate(*arguments, 1), rate(*arguments, 2)) for _ in range(3)], axis=0)
    print_row("lander, one and two packed cohorts", f"{one:,.0f}", f"{two:,.0f}", f"{two / one:.2f}")


def costly_sensor() -> None:
    print_row("policy", "sensing rate", "seconds", "mean return")
    for policy in ("full", "learned"):
        options = "--set", "environment.options.gauge=5", "--set", f"sensing.policy={policy}"
        summary = run(TANK, "--agents", 2, "--steps", 1_000, "--layout", "inline", *options)
        print_row(policy, *(f"{summary[key]:.3f}" for key in ("sensing_rate", "seconds", "mean_return")))


def real_time() -> None:
    """In the first world, every tenth problem has no solution, and keeps the planner busy throughout."""
    print_row("agent", "deadlines met", "latency in ms: median", "99th percentile", "problems out of budget", "plans")
    with tempfile.TemporaryDirectory() as folder:
        hard = towers.problem(0, 14).replace("(:goal (and", "(:goal (and (on b0 b1) (on b1 b0)")
        problems = [hard, *(towers.problem(seed, 5) for seed in range(9))]
        text = f"[environment]\ndomain = {json.dumps(towers.DOMAIN)}\nproblems = [\n"
        (blocks := Path(folder) / "blocks.toml").write_text(text + ",\n".join(map(json.dumps, problems)) + "]")
        cases = {
            "blocks, with hard problems": (blocks, "--set", "time.rate=100"),
            "firefighter": ("firefighter", "--set", "time.rate=100"),
            "tank, on its own clock": (TANK, "--set", "environment.options.rate=100"),
        }
        for name, arguments in cases.items():
            metrics = run(*arguments, "--agents", AGENTS, "--steps", 4_000)["metrics"]
            met = f"{1 - metrics['missed_deadlines'] / metrics['deadlines']:.2%}"
            latencies = (f"{1e3 * metrics[key]:.1f}" for key in ("latency_median", "latency_99th"))
            print_row(name, met, *latencies, metrics.get("problems_unsolved"), metrics.get("plans"))


if __name__ == "__main__":
    for part in (overhead, costly_sensor, real_time, scores):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
