"""How fast 1,000 sorters learn and recognise, with private and shared memories, and what a cut costs."""

import tempfile

from harness import print_row, run

import icarus

AGENTS = 1_000
SHARED = {"memory.scope": "shared"}
HARD = SHARED | {"environment.options.kinds": 2_000, "environment.options.noise": 0.3}


def correct_by_step(steps: int, overrides: dict):
    with tempfile.TemporaryDirectory() as folder:
        overrides = overrides | {"environment.options.length": 1}
        result = icarus.run("sorter", agents=AGENTS, steps=steps, layout="inline", out=folder, overrides=overrides)
        return result.episodes.groupby("episode").correct.mean()


def main() -> None:
    print_row("memory", "first step with 95% correct", "correct in the last 50 of 300 steps")
    for scope in ("private", "shared"):
        correct = correct_by_step(300, {"memory.scope": scope})
        print_row(scope, 1 + (correct >= 0.95).idxmax(), f"{correct[-50:].mean():.4f}")
    print_row("memory", "layout", "shards", "recognitions a second", "attributes read of 12", "fingerprint")
    spreads = [("shared", "split", shards) for shards in (1, 2, 4)]
    for scope, layout, shards in [*spreads, ("shared", "packed", 2), ("shared", "inline", 1), ("private", "packed", 1)]:
        options = ["--agents", AGENTS, "--steps", 300, "--layout", layout, "--shards", shards]
        summary = run("sorter", *options, "--set", f"memory.scope={scope}")
        metrics, rate = summary["metrics"], summary["agent_steps"] / summary["seconds"]
        cells = f"{rate * metrics['recognitions']:,.0f}", f"{metrics['attributes_read']:.1f}"
        print_row(scope, layout, shards, *cells, summary["fingerprint"][:8])
    print_row("2,000 noisy kinds, cut at", "correct in the last 100 of 200 steps")
    for cut in (10**9, 100_000, 10_000):
        print_row(f"{cut:,}", f"{correct_by_step(200, HARD | {'memory.cut': cut})[-100:].mean():.4f}")


if __name__ == "__main__":
    main()
