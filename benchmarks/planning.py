"""Coverage, plan length and time of `icarus plan`, untrained and trained, on a folder of competition problems.

The folder has `classical/DOMAIN/`, `htn/DOMAIN/`, `learning/DOMAIN/{train,test}/` and `learning/best_known.tsv`.
If `up-fast-downward` is installed, its `lama-first` runs beside ours. `--validate` has every plan
checked as the tests do, which takes some minutes.
"""

import argparse
import importlib.util
import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from harness import print_row

LIMIT = 5


def ours(domain: Path, problems: list[Path], *options: object) -> dict[Path, dict]:
    command = [sys.executable, "-m", "icarus", "plan", domain, *problems, "--time-limit", LIMIT, "--json", *options]
    lines = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, check=True).stdout.splitlines()
    return {Path(each["problem"]): each | {"domain": str(domain)} for each in map(json.loads, lines)}


def lama(domain: Path, problem: Path, driver: Path) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        command, began = [sys.executable, driver, "--alias", "lama-first", domain, problem], time.perf_counter()
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, start_new_session=True) as process:
            try:
                process.wait(LIMIT)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
        seconds, found = time.perf_counter() - began, Path(folder) / "sas_plan"
        if not found.exists():
            return {"status": "out-of-budget"}
        return {"status": "solved", "seconds": seconds, "plan": found.read_text().splitlines()[:-1]}


def solved(results: dict[Path, dict], prefix: str = "") -> dict[Path, dict]:
    return {path: each for path, each in results.items() if each["status"] == "solved" and path.name.startswith(prefix)}


def total(results: dict[Path, dict], key: str, paths) -> float:
    return sum(results[path][key] for path in paths)


def validate(results: list[dict]) -> None:
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    from support.validators import verdict

    verdicts = Counter(verdict(each["domain"], each["problem"], each["plan"], each.get("trace")) for each in results)
    print("plans:", dict(verdicts))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--validate", action="store_true")
    options = parser.parse_args()
    folder, untrained, trained, classical, hierarchical = options.folder.resolve(), {}, {}, {}, {}
    with tempfile.TemporaryDirectory() as scratch:
        for domain in sorted(folder.glob("learning/*/domain.pddl")):
            memory = ("--memory", Path(scratch) / "memory")
            ours(domain, [domain.parent / "train"], *memory, "--learn")
            untrained |= ours(domain, [domain.parent / "test"])
            trained |= ours(domain, [domain.parent / "test"], *memory)
    for domain in sorted(folder.glob("classical/*/domain.pddl")):
        classical |= ours(domain, [domain.parent])
    for domain in sorted(folder.glob("htn/*/domain.hddl")):
        hierarchical |= ours(domain, [domain.parent], "--trace")
    planners = {"untrained": untrained | classical, "trained": trained}
    if peer := importlib.util.find_spec("up_fast_downward"):
        driver = Path(peer.origin).parent / "downward" / "fast-downward.py"
        planners["lama-first"] = {
            path: lama(each["domain"], path, driver) for path, each in planners["untrained"].items()
        }
    rows = (line.split() for line in (folder / "learning/best_known.tsv").read_text().splitlines()[1:])
    best = {folder / name: int(cost) for name, cost in rows}
    print_row(
        "planner", "easy", "medium", "classical", "easy length / best known", "seconds, where both solve: own; peer's"
    )
    for name, results in planners.items():
        easy, both = solved(results, "easy"), solved(results).keys() & solved(planners.get("lama-first", {}))
        times = "; ".join(f"{total(each, 'seconds', both):.1f}" for each in (results, planners.get("lama-first", {})))
        length = statistics.mean(len(each["plan"]) / best[path] for path, each in easy.items())
        counts = len(easy), len(solved(results, "medium")), len(solved(results).keys() & classical)
        print_row(name, *counts, f"{length:.3f}", times)
    recalled = [each for each in solved(trained, "easy").values() if each["stage"] == "recall"]
    print(
        "easy by recall, at most 3 states a step:", sum(each["expanded"] <= 3 * len(each["plan"]) for each in recalled)
    )
    medium = [path for path in trained if path.name.startswith("medium")]
    for title, paths in (("all", medium), ("that both solve", solved(untrained, "medium").keys() & solved(trained))):
        print(
            f"states on medium problems, {title}:",
            *(f"{total(each, 'expanded', paths):,}" for each in (trained, untrained)),
        )
    print(
        "hierarchical:",
        len(solved(hierarchical)),
        "in seconds:",
        round(total(hierarchical, "seconds", hierarchical), 1),
    )
    if options.validate:
        validate([each for group in (untrained, trained, classical, hierarchical) for each in solved(group).values()])


if __name__ == "__main__":
    main()
