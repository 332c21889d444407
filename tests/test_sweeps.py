"""Sweeps."""

import csv
import json
import signal
import subprocess
import time
from pathlib import Path

import gymnasium
import pytest
from scipy import stats

import icarus

GRID = {"sensing.policy": ["full", "learned"], "environment.options.cycles": [20, 30]}


def test_each_row_is_the_run_that_it_stands_for(run):
    found = icarus.sweep("pole", GRID, agents=4, steps=90, repeats=3, seed=7, metric="error")
    assert (len(found.table), sorted(set(found.table["seed"]))) == (12, [7, 1_000_007, 2_000_007])
    row = found.table.iloc[10]
    same = run("pole", agents=4, steps=90, seed=row["seed"], overrides={key: row[key] for key in GRID})
    assert (row["fingerprint"], row["error"], row["episodes"]) == (same.fingerprint, same.metrics["error"], 12)
    assert found.episodes[same.episodes.columns].iloc[-24:-12].reset_index(drop=True).equals(same.episodes)
    low, high = stats.ttest_1samp(found.table["error"][:3], 0).confidence_interval()
    assert tuple(found.compare().loc[0, ["low", "high"]]) == pytest.approx((low, high))
    assert (found.folder / "comparison.png").stat().st_size


def test_the_table_does_not_depend_on_the_workers(run, write_agent, shared_ray):
    file, memory = (
        write_agent("pole", environment='world = "trials:CostlyPole"'),
        run("pole", steps=500).folder / "memory",
    )
    options = {"agents": 2, "steps": 60, "repeats": 3, "memory": memory, "lesions": ["memory"]}
    alone, together = (icarus.sweep(file, workers=workers, **options) for workers in (1, 2))
    assert (alone.folder / "table.csv").read_bytes() == (together.folder / "table.csv").read_bytes()
    assert alone.table["sensing_rate"].max() < 0.9


def test_workers_get_what_only_the_launcher_knows(shared_ray):
    gymnasium.register("OnlyHere-v0", "gymnasium.envs.classic_control:CartPoleEnv", max_episode_steps=7)
    found = icarus.sweep("cartpole", overrides={"environment.gymnasium": "OnlyHere-v0"}, episodes=1, workers=2)
    assert list(found.table["mean_return"]) == [7] * 5


def test_a_combination_that_fails_does_not_hold_up_the_others():
    grid = {"states.0.action": ["1", "1 / (angle - angle)", "0"]}
    with pytest.raises(icarus.UsageError, match=r"1 of 3 combinations failed; .* with states.0.action = 1 / "):
        icarus.sweep("cartpole", grid, steps=50, repeats=2, workers=1, out="some")
    assert list(icarus.Sweep("some").table["states.0.action"]) == ["1", "1", "0", "0"]
    assert Path("some/table.csv").exists()


def test_a_lesion_hurts():
    whole, lesioned = (
        icarus.sweep("sorter", lesions="recognition", agents=5, steps=200, repeats=3).compare().itertuples()
    )
    assert (whole.lesion, lesioned.lesion, whole.low > lesioned.high) == ("none", "recognition", True)


@pytest.mark.long
def test_it_goes_on_after_ctrl_c_and_redoes_what_is_damaged(cli):
    options = ["--vary", "sensing.policy=full,learned", "--steps", 8_000, "--repeats", 6, "--workers", 2]
    with subprocess.Popen([*cli.program, "sweep", "pole", *map(str, options), "--out", "cut"]) as process:
        while process.poll() is None and not list(Path("cut").glob("runs/*.parquet")):
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
    first, *others = sorted(Path("cut").glob("runs/*.parquet"))
    assert (process.returncode, icarus.status("cut").state, len(others) < 11) == (130, "stopped", True)
    first.write_bytes(b"torn")
    times = [each.stat().st_mtime_ns for each in others]
    runs = json.loads(cli("resume", "cut", "--json").stdout)["runs"]
    whole = icarus.sweep("pole", {"sensing.policy": ["full", "learned"]}, steps=8_000, repeats=6, workers=1)
    assert [each["fingerprint"] for each in runs] == list(whole.table["fingerprint"])
    assert times == [each.stat().st_mtime_ns for each in others]
    with pytest.raises(icarus.UsageError, match="holds another sweep"):
        icarus.sweep("pole", steps=5, out="cut")


def test_text_stays_text_in_the_table():
    names = ["=1+1", '@a,"b"', "-x", "<b>"]
    found = icarus.sweep("cartpole", {"states.0.name": names, "states.0.priority": [-1]}, steps=3, repeats=1)
    with (found.folder / "table.csv").open(newline="") as file:
        rows = list(csv.reader(file))[1:]
    assert [row[:2] for row in rows] == [["'=1+1", "-1"], ['\'@a,"b"', "-1"], ["'-x", "-1"], ["<b>", "-1"]]
    assert list(found.table["states.0.name"]) == names


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"vary": {"sensing.policy": ["full", "lerned"]}}, "with sensing.policy = lerned: pole: sensing.policy"),
        ({"vary": {"sensing.policy": []}}, "at least 1 item"),
        ({"lesions": ["planning"]}, "nothing that a lesion of planning would change"),
        ({"lesions": ["sensin"]}, "did you mean 'sensing'"),
        ({"repeats": 100_001}, "at most 100,000 runs"),
        ({"workers": 0}, "at least 1"),
        ({"metric": "eror"}, "did you mean 'error'"),
    ],
)
def test_mistakes_are_found_before_anything_is_run(options, message):
    with pytest.raises(icarus.UsageError, match=message):
        icarus.sweep("pole", out="sweep", **options)
    assert not Path("sweep").exists()


def test_a_baseline_needs_no_use_for_the_memory(run):
    memory = Path(run("pole", agents=20, episodes=10).folder) / "memory"
    options = {"agents": 4, "steps": 50, "repeats": 1, "memory": memory}
    rates = icarus.sweep("pole", lesions=["sensing"], **options).table["sensing_rate"]
    assert rates[0] == run("pole", agents=4, steps=50, memory=memory).sensing_rate < rates[1] == 1
    with pytest.raises(icarus.UsageError, match="holds nothing that this agent uses"):
        icarus.sweep("pole", {"sensing.policy": ["full", "predictive"]}, **options)
