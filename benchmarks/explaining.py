"""Whether replays agree with traces, and how long an explanation, a report and a sweep take."""

import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import print_row

import icarus
from icarus.agents import BUILT_IN

PAIRS, AGENTS, STEPS = 1_000, 8, 600


def command(*arguments: object) -> tuple[float, str]:
    began = time.perf_counter()
    done = subprocess.run([sys.executable, "-m", "icarus", *map(str, arguments)], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - began, done.stdout


def agreement(folder: Path) -> None:
    """The traced run has two cohorts and no checkpoint on the way."""
    draw, agreed = random.Random(0), 0
    for name in BUILT_IN:
        options = {"agents": AGENTS, "steps": STEPS, "layout": "inline"}
        icarus.run(name, out=folder / name, overrides={"checkpoint.steps": 150}, **options)
        icarus.run(name, out=folder / f"{name}-traced", trace=range(AGENTS), cohorts=2, **options)
    for _ in range(PAIRS):
        name, pair = draw.choice(list(BUILT_IN)), {"agent": draw.randrange(AGENTS), "step": draw.randrange(STEPS)}
        replayed, traced = (icarus.explain(folder / each, **pair) for each in (name, f"{name}-traced"))
        agreed += all(getattr(replayed, key) == getattr(traced, key) for key in ("state", "action", "goal", "plan"))
    print_row(f"{agreed:,} of {PAIRS:,} pairs agree, over {len(BUILT_IN)} agents")


def answers(folder: Path) -> None:
    command("run", "forager", "--agents", 1_000, "--steps", 10_000, "--layout", "packed", "--out", run := folder / "f")
    draw = random.Random(0)
    times = sorted(
        command("explain", run, "--agent", draw.randrange(1_000), "--step", draw.randrange(10_000))[0]
        for _ in range(20)
    )
    print_row("an explanation, of 1,000 foragers", f"median {times[10]:.1f} s", f"most {times[-1]:.1f} s")


def reports(folder: Path) -> None:
    for agent, agents, steps in (("pole", 1_000_000, 1_000), ("forager", 1_000, 3_000)):
        command(
            "run", agent, "--agents", agents, "--steps", steps, "--layout", "packed", "--out", run := folder / agent
        )
        seconds = command("report", run)[0]
        print_row(
            f"a report on {agents:,} of {agent}",
            f"{seconds:.1f} s",
            f"{(run / 'report.html').stat().st_size / 1e6:.1f} MB",
        )


def sweeps(folder: Path) -> None:
    print_row("200 runs of", "workers", "seconds", "seconds of stepping", "ratio")
    for agent, agents, steps in (("pole", 100, 1_000), ("cartpole", 10, 1_000), ("forager", 10, 300)):
        for workers in ((), ("--workers", 1)):
            options = "--vary", "sensing.policy=full,learned", "--repeats", 100, "--agents", agents, "--steps", steps
            seconds, output = command(
                "sweep", agent, *options, *workers, "--json", "--out", tempfile.mkdtemp(dir=folder)
            )
            stepping = json.loads(output)["seconds"]
            cells = f"{seconds:.1f}", f"{stepping:.1f}", f"{seconds / stepping:.2f}"
            print_row(f"{agents} of {agent}, {steps:,} steps", *workers[1:] or ["default"], *cells)


if __name__ == "__main__":
    for part in (agreement, answers, reports, sweeps):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as scratch:
                part(Path(scratch))
