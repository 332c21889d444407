"""Memory of `pole`: the proportional set size of all of a run's processes, checkpoints included. Linux only."""

import harness
from harness import print_row, started

MANY = 1_000_000


def samples(*arguments: object) -> list[int]:
    with started("pole", *arguments) as process:
        return harness.sizes(process, 0.05)


def main() -> None:
    print_row("layout", "peak MB, 2 agents", f"peak MB, {MANY:,} agents", "bytes an agent")
    for layout in ("split", "packed", "inline"):
        options = ("--layout", layout, "--cohorts", 1 if layout == "inline" else 2, "--steps", 250)
        fixed, large = max(samples(*options, "--agents", 2)), max(samples(*options, "--agents", MANY))
        print_row(layout, f"{fixed / 1e6:,.0f}", f"{large / 1e6:,.0f}", f"{(large - fixed) / MANY:,.0f}")
    sizes = samples("--layout", "packed", "--agents", 100_000, "--steps", 30_000, "--set", "checkpoint.seconds=10")
    fifths = [max(sizes[len(sizes) * part // 5 : len(sizes) * (part + 1) // 5]) for part in range(5)]
    print("peak MB in each fifth of 30,000 steps of 100,000 agents:", *(f"{size / 1e6:,.0f}" for size in fifths))


if __name__ == "__main__":
    main()
