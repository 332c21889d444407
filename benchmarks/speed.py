"""Agent-steps a second of `pole` with learning on, beside peers that balance the same pole."""

import argparse
import json
import shlex
import statistics
import subprocess

from harness import print_row, rate

CASES = [
    ("inline", 1, 50_000),
    ("inline", 1_000, 10_000),
    ("split", 100, 10_000),
    ("split", 1_000, 10_000),
    ("split", 10_000, 2_000),
    ("packed", 100_000, 1_000),
]
PEERS = ["soar", "mesa", "gymnasium"]
MOST_SOAR_AGENTS = 1_000


def peer_rates(command: str | None, agents: int) -> dict[str, float]:
    if command is None:
        return {}
    names = [name for name in PEERS if name != "soar" or agents <= MOST_SOAR_AGENTS]
    return json.loads(subprocess.check_output([*shlex.split(command), str(agents), *names]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", help="a command that takes AGENTS PEER... and prints each peer's rate as JSON")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print_row("layout", "agents", "ICARUS", *PEERS)
    for layout, agents, steps in CASES:
        ours, theirs = [], []
        for seed in range(options.repeats):
            ours.append(rate("pole", "--layout", layout, "--agents", agents, "--steps", steps, "--seed", seed))
            theirs.append(peer_rates(options.peers, agents))
        speed = statistics.median(ours)
        peers = {name: statistics.median(rates[name] for rates in theirs) for name in theirs[0]}
        cells = [f"{peers[name]:,.0f} ({speed / peers[name]:.2f}x)" if name in peers else "" for name in PEERS]
        print_row(layout, f"{agents:,}", f"{speed:,.0f}", *cells)


if __name__ == "__main__":
    main()
