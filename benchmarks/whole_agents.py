"""Speed and memory of the agents that use every module, in layouts and catalogues that were not used in tuning."""

import json
import time
from contextlib import suppress

import psutil
from harness import print_row, run, started

AGENTS, STEPS = 1_000, 10_000
WORLDS = {"forager": "environment.options.layout=2000", "workshop": "environment.options.catalogue=2000"}


def long_run(agent: str, agents: int) -> tuple[float, int, int]:
    """The rate, the size of all processes in the last steps, and that of the saved memory."""
    with started(
        agent, "--set", WORLDS[agent], "--agents", agents, "--steps", STEPS, "--layout", "packed", "--cohorts", 2
    ) as process:
        launcher, folder, size = psutil.Process(process.pid), process.args[-2], 0
        while process.poll() is None:
            with suppress(psutil.Error, OSError):
                if 0.95 * STEPS < json.loads((folder / "status.json").read_text())["step"] < STEPS:
                    size = sum(each.memory_full_info().pss for each in [launcher, *launcher.children(True)])
            time.sleep(0.5)
        summary = json.load(process.stdout)
        return summary["agent_steps"] / summary["seconds"], size, (folder / "memory").stat().st_size


print_row("agent", "split", "packed", "inline", f"packed, {STEPS:,} steps", "KB saved", "KB in use", "MB in all")
for agent, world in WORLDS.items():
    arguments = agent, "--set", world, "--agents", AGENTS, "--steps", 1_000
    runs = [run(*arguments, "--layout", layout) for layout in ("split", "packed", "inline")]
    assert len({each["fingerprint"] for each in runs}) == 1
    (rate, size, saved), (_, larger, _) = long_run(agent, AGENTS), long_run(agent, 2 * AGENTS)
    rates = [*(each["agent_steps"] / each["seconds"] for each in runs), rate]
    sizes = saved / AGENTS, (larger - size) / AGENTS
    print_row(agent, *(f"{each:,.0f}" for each in rates), *(f"{each / 1e3:.0f}" for each in sizes), size // 10**6)
