"""Seconds from the command to the first step, and to the end of a one-step run, once the kernels are cached."""

import json
import statistics
import time
from datetime import datetime
from pathlib import Path

from harness import print_row, run, started


def timed(*arguments: object) -> tuple[float, float]:
    began = time.time()
    with started(*arguments, "--steps", 1) as process:
        folder = Path(json.loads(process.communicate()[0])["folder"])
        ended = time.time()
        events = map(json.loads, (folder / "logs" / "supervisor.jsonl").read_text().splitlines())
        stepping = next(event["timestamp"] for event in events if event["event"] == "stepping")
    return datetime.fromisoformat(stepping).timestamp() - began, ended - began


def main() -> None:
    print_row("agent", "layout", "first step", "whole command")
    for agent in ("pole", "cartpole"):
        run(agent, "--layout", "inline", "--steps", 1)
        for layout in ("split", "packed", "inline"):
            times = [timed(agent, "--layout", layout, "--agents", 1_000) for _ in range(3)]
            print_row(agent, layout, *(f"{statistics.median(column):.2f}" for column in zip(*times, strict=True)))


if __name__ == "__main__":
    main()
