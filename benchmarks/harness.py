"""Runs the command line as a user would."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil


@contextmanager
def started(*arguments: object) -> Iterator[subprocess.Popen[str]]:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "icarus", "run", *map(str, arguments), "--out", Path(folder) / "run", "--json"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
            yield process
        if process.returncode:
            sys.exit(f"failed with code {process.returncode}: icarus run {' '.join(map(str, arguments))}")


def run(*arguments: object) -> dict:
    with started(*arguments) as process:
        output = process.communicate()[0]
    return json.loads(output)


def rate(*arguments: object) -> float:
    summary = run(*arguments)
    return summary["agent_steps"] / summary["seconds"]


def sizes(process: subprocess.Popen, seconds: float) -> list[int]:
    """Until it ends, the proportional set size of it and its descendants."""
    found, parent = [], psutil.Process(process.pid)
    while process.poll() is None:
        with suppress(psutil.Error):
            found.append(sum(each.memory_full_info().pss for each in [parent, *parent.children(True)]))
        with suppress(subprocess.TimeoutExpired):
            process.wait(seconds)
    return found


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
