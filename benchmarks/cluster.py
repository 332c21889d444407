"""Recovery, the cost of checkpoints, a long run and traffic. Run it as root, under `unshare --net`."""

import json
import statistics
import subprocess
import sys
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import psutil
from harness import print_row, run, started

import icarus

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.testbed import Testbed, finished, stepping, wait_for

SHARED, MINUTES = ("--set", "memory.scope=shared"), 20


def recovery() -> None:
    """From the fault until the status shows a step beyond the checkpoint."""
    print_row("agent", "layout", "lost", "seconds")
    with Testbed() as bed:
        for agent, layout in (("sorter", "split"), ("forager", "packed")):
            head, folder = bed.grow_to(3)[0], bed.shared / agent
            options = "--agents", 90, "--steps", 10**9, "--layout", layout, "--detach", "--out", folder
            finished(head.icarus("run", agent, *SHARED, *options))

            def actors(kind: str) -> list[psutil.Process]:
                return [each for node in bed.nodes for each in node.actors() if kind in each.name()]

            for name, fault in [
                *(("a host", lambda index=index: actors("Host")[index].kill()) for index in (0, 1, 2, -2, -1)),
                *[("the supervisor", lambda: actors("Supervisor")[0].kill())] * 2,
                ("a node", lambda: bed.destroy(bed.nodes[2])),
                ("the network to a node", lambda: bed.nodes[1].cut_off()),
            ]:
                time.sleep(3)
                generation, began = icarus.status(folder).generation, time.monotonic()
                fault()
                assert stepping(folder, generation + 1).state == "running"
                print_row(agent, layout, name, f"{time.monotonic() - began:.1f}")
            icarus.stop(folder)
            bed.destroy_cluster()


def checkpoints() -> None:
    """Of each run's first two timed checkpoints: the second's share of the time since the first ended."""
    print_row("agent", "agents", "seconds a checkpoint", "seconds between", "share")
    for agent, agents in (("forager", 1_000), ("pole", 1_000_000)):
        with started(agent, "--agents", agents, "--steps", 10**9, "--layout", "packed") as process:
            folder = process.args[-2]

            def saves(log: Path = folder / "logs/supervisor.jsonl") -> list[dict]:
                events = map(json.loads, log.read_text().splitlines() if log.exists() else [])
                return [event for event in events if event["event"] == "checkpoint"]

            wait_for(lambda: time.sleep(1) or len(saves()) >= 2, 1_000)
            first, second = saves()[:2]
            icarus.stop(folder)
            process.communicate()
        cycle = (
            datetime.fromisoformat(second["timestamp"]) - datetime.fromisoformat(first["timestamp"])
        ).total_seconds()
        print_row(agent, f"{agents:,}", second["seconds"], f"{cycle:.0f}", f"{second['seconds'] / cycle:.1%}")


def slow_shards() -> None:
    """The shards are suspended for nine tenths of the time. The poles' shared statistics have a fixed size."""
    print_row("minutes", "step", "most bytes queued", "MB, all processes")
    options = "--agents", 1_000, "--steps", 10**9, "--cohorts", 2, "--shards", 2
    with started("pole", *SHARED, *options) as process:
        folder, launcher = process.args[-2], psutil.Process(process.pid)
        shards = [psutil.Process(each["pid"]) for each in stepping(folder).actors if each["module"] == "memory"]
        for part in range(1, 6):
            end, queued, sizes = time.monotonic() + 60 * MINUTES / 5, 0, []
            while time.monotonic() < end:
                for action, seconds in ((psutil.Process.suspend, 0.9), (psutil.Process.resume, 0.1)):
                    list(map(action, shards))
                    time.sleep(seconds)
                queued = max(queued, sum(each["queued"] for each in icarus.status(folder).actors))
                if end - time.monotonic() < 10:
                    with suppress(psutil.Error):
                        sizes.append(sum(each.memory_full_info().pss for each in [launcher, *launcher.children(True)]))
            step = icarus.status(folder).step
            print_row(part * MINUTES // 5, f"{step:,}", f"{queued:,}", f"{statistics.median(sizes) / 1e6:,.0f}")
        icarus.stop(folder)
        process.communicate()


def traffic() -> None:
    """A hundred sorters a cohort, and two shards. Messages are those taken, and bytes those taken and sent."""
    print_row("cohorts", "ms a tick", "a shard: messages", "KB", "the supervisor: messages", "KB")
    for cohorts in (1, 2, 4, 8, 16):
        options = "--agents", 100 * cohorts, "--cohorts", cohorts, "--shards", 2, "--layout", "packed"
        summary = run("sorter", *SHARED, *options, "--steps", steps := 8_000 // cohorts)
        cells = []
        for module in ("memory", "supervisor"):
            busiest = max(
                (each for each in summary["actors"] if each["module"] == module), key=lambda each: each["bytes"]
            )
            cells += [f"{busiest['messages'] / steps:.2g}", f"{busiest['bytes'] / steps / 1e3:.3g}"]
        print_row(cohorts, f"{1e3 * summary['seconds'] / steps:.1f}", *cells)


if __name__ == "__main__":
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    for part in (checkpoints, traffic, slow_shards, recovery):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
