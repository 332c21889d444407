"""A first plan and a replan in a warm process, retrieval as memory grows, and the built-in agents that plan."""

import statistics
import sys
import time
from pathlib import Path

from harness import print_row, run

import icarus

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support import towers


def latency() -> None:
    icarus.Planner(towers.DOMAIN).prepare(learn=True)
    print_row("blocks", "ms for the first plan, domain and all", "ms for a replan")
    for count in (5, 10):
        first, again = [], []
        for seed in range(50):
            problem, began = towers.problem(seed, count), time.perf_counter()
            planner = icarus.Planner(towers.DOMAIN)
            plan = planner.plan(problem)
            first.append(time.perf_counter() - began)
            again.append(planner.replan(after=min(1, len(plan.steps))).seconds)
        print_row(count, *(f"{1e3 * statistics.median(each):.2f}" for each in (first, again)))


def retrieval() -> None:
    print_row("cases", "µs for a state of recall, on 20 blocks")
    planner, seed = icarus.Planner(towers.DOMAIN), 0
    for cases in (300, 3_000, 30_000, 100_000):
        while planner.cases < cases:
            planner.plan(towers.problem(seed, 5 + seed % 20), learn=True)
            seed += 1
        plans = [(planner.plan(towers.problem(-number, 20)), planner.replan())[1] for number in range(1, 31)]
        times = [plan.seconds / plan.expanded for plan in plans if plan.stage == "recall"]
        print_row(f"{planner.cases:,}", f"{1e6 * statistics.median(times):.0f}")


def agents() -> None:
    print_row("agent", "layout", "mean return", "agent-steps a second", "plans", "recalled")
    runs = {
        "taxi": ["taxi", "--agents", 100, "--episodes", 100],
        "blocks, private": ["blocks", "--agents", 1_000, "--episodes", 8],
        "blocks, shared": ["blocks", "--agents", 1_000, "--episodes", 8, "--set", "memory.scope=shared"],
    }
    for name, arguments in runs.items():
        for layout in ("split", "packed"):
            summary = run(*arguments, "--layout", layout)
            rate, counts = summary["agent_steps"] / summary["seconds"], summary["metrics"]
            print_row(
                name, layout, f"{summary['mean_return']:.3f}", f"{rate:,.0f}", counts["plans"], counts["plans_recalled"]
            )


if __name__ == "__main__":
    latency()
    retrieval()
    agents()
