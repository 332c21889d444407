"""Tables 1 and 2 of Maynard and others (2013), and the same learner in another domain."""

import time
from functools import partial

import numpy as np
import pandas

from icarus.charts import OURS, THEIRS, new_axes
from icarus.experiments.findings import Findings
from icarus.experiments.scenarios import EIGHT, FOUR, arrangements, shipments
from icarus.goals.goal_tree import GoalTree
from icarus.intervals import interval
from icarus.sweeps.grid import SEED_SPACING

_TABLE_1 = {5: 0.59, 10: 0.68, 25: 0.88, 100: 1.0, 1_000: 1.0}
_PAPER_SD_AT_10 = 0.125
_TESTED = 400


def four_scenarios(findings: Findings, repeats: int) -> None:
    rows, draw = [], partial(arrangements, FOUR)
    for size, paper in _TABLE_1.items():
        seeds = range(size, repeats * SEED_SPACING, SEED_SPACING)
        mean, low, high = interval(np.array([GoalTree(draw(size, s)).accuracy(draw(_TESTED, s + 1)) for s in seeds]))
        rows.append({"corpus": size, "paper": paper, "accuracy": mean, "low": low, "high": high})
        least = {5: None, 10: paper - _PAPER_SD_AT_10}.get(size, paper)
        claim = f"Four scenarios, {size:,} examples: accuracy" + ("" if least is None else f" of at least {least:.3g}")
        findings.claim(claim, paper, mean, least and mean >= least)
    findings.table("four-scenarios", table := pandas.DataFrame(rows))
    axes = new_axes("Goal generation in four scenarios", "Examples in the corpus", "Accuracy on fresh states")
    axes.fill_between(table.corpus, table.low, table.high, color=OURS, alpha=0.2, linewidth=0)
    axes.semilogx(table.corpus, table.accuracy, "o-", color=OURS, label=f"ICARUS, mean of {repeats} with 95% interval")
    axes.semilogx(table.corpus, table.paper, "x--", color=THEIRS, label="The paper")
    axes.set_xticks(table.corpus, [f"{size:,}" for size in table.corpus])
    axes.legend(loc="lower right", frameon=False)
    findings.plot("four-scenarios", axes)


def eight_scenarios(findings: Findings, repeats: int) -> None:
    confusion, verdicts, slowest = np.zeros((len(EIGHT), len(EIGHT)), int), [], 0.0
    for seed in range(0, repeats * SEED_SPACING, 4 * SEED_SPACING):
        corpus, fresh = arrangements(EIGHT, 1_000, seed), arrangements(EIGHT, 4_000, seed + 1)
        began = time.perf_counter()
        tree, slowest = GoalTree(corpus), max(slowest, time.perf_counter() - began)
        for example, prediction in zip(fresh, tree.predict(fresh), strict=True):
            confusion[example["scenario"] - 1, int(prediction.scenario) - 1] += 1
            verdicts.append(bool(prediction.is_right))
    accuracy, names = float(np.mean(verdicts)), list(range(1, len(EIGHT) + 1))
    findings.claim("Eight scenarios: accuracy of at least 0.92 (0.9375 is the most)", 0.78, accuracy, accuracy >= 0.92)
    findings.claim("Eight scenarios: under 10 s to learn 1,000 examples, at worst", None, slowest, slowest < 10)
    findings.table("confusion", pandas.DataFrame(confusion, names, names).reset_index(names="actual \\ predicted"))
    (findings.folder / "eight-scenarios.txt").write_text(f"{tree}\n", encoding="utf-8")
    axes = new_axes("Eight scenarios: share of each that is classified as", "Predicted scenario", "Actual scenario")
    shares = confusion / confusion.sum(axis=1, keepdims=True)
    axes.imshow(shares, cmap="Blues", extent=(0.5, 8.5, 8.5, 0.5), aspect="auto")
    for row, column in np.argwhere(shares):
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column + 1, row + 1, f"{shares[row, column]:.2f}", ha="center", va="center", color=colour)
    findings.plot("confusion", axes)


def logistics(findings: Findings, repeats: int) -> None:
    seeds = range(0, repeats * SEED_SPACING, SEED_SPACING)
    accuracy = np.mean([GoalTree(shipments(100, seed)).accuracy(shipments(_TESTED, seed + 1)) for seed in seeds])
    findings.claim("Logistics, 100 examples: accuracy of at least 0.95", None, float(accuracy), accuracy >= 0.95)


PARTS = four_scenarios, eight_scenarios, logistics
