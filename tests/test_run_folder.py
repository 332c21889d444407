import json
import shutil
from pathlib import Path

import numpy as np
import pandas
import pytest

import icarus


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize("layout", ["inline", "packed"], indirect=True)
def test_what_a_run_leaves(run, layout):
    result = run(
        "pole", agents=4, steps=250, layout=layout, cohorts=2, overrides={"sensors.angle": {"at": 0, "cost": 5}}
    )
    assert result.folder.parent == Path("runs").absolute()
    actors = ["supervisor", *(f"{name}-{index}" for name in ("environment", "sensing", "motor") for index in (0, 1))]
    for actor in actors:
        events = [json.loads(line) for line in (result.folder / "logs" / f"{actor}.jsonl").read_text().splitlines()]
        assert events[0]["event"] == "started" and {event["actor"] for event in events} == {actor}
    stored = pandas.read_parquet(result.folder / "episodes").sort_values(["agent", "episode"], ignore_index=True)
    assert stored.drop(columns="hash").equals(result.episodes) and len(stored) == result.finished_episodes == 8
    assert (stored.sensing_cost == 5 * stored.reads_angle + stored.reads_velocity + stored.reads_acceleration).all()
    assert icarus.load(result.folder) == result
    status = icarus.status(result.folder)
    assert (status.state, status.step, status.checkpoint, status.progress) == ("finished", 250, 250, 1)


def test_an_agent_stops_at_the_first_limit(run):
    assert run("pole", agents=2, steps=150, episodes=3).agent_steps == 300
    assert run("pole", agents=2, steps=1_500, episodes=3).agent_steps == 600
    assert run("pole").agent_steps == 1_000


def test_a_run_with_no_finished_episode(run):
    result = run("pole", agents=np.int64(2), steps=5)
    assert result.mean_return is None and result.episodes.empty and "return" in result.episodes


def test_more_episodes_than_are_held_in_memory(run):
    result = run("pole", agents=100, steps=1_500, overrides={"environment.options.cycles": 1})
    assert result.episodes.episode.tolist() == list(range(1_500)) * 100


def test_an_existing_folder_is_never_overwritten(run):
    run("pole", steps=5, out="out")
    Path("notes").mkdir()
    Path("notes/mine.txt").write_text("mine")
    before = contents(".")
    for taken in ("out", "notes", "notes/mine.txt"):
        with pytest.raises(icarus.UsageError, match="exists already"):
            run("pole", steps=9, out=taken)
    assert contents(".") == before
    assert len({run("pole", steps=1).folder for _ in range(3)}) == 3


def test_resuming_a_finished_run_changes_nothing(run):
    result = run("pole", steps=120)
    before = contents(result.folder)
    assert icarus.resume(result.folder) == icarus.resume(result.folder, steps=120) == result
    with pytest.raises(icarus.UsageError, match="has taken 120 already"):
        icarus.resume(result.folder, steps=50)
    assert contents(result.folder) == before


def test_a_run_needs_neither_its_first_place_nor_the_original_agent_file(run, write_agent):
    path = write_agent("pole")
    run(path, steps=50, out="here")
    shutil.rmtree(path.parent)
    Path("here").rename("there")
    assert icarus.resume("there", steps=90).fingerprint == run("pole", steps=90).fingerprint


def test_a_project_can_be_moved_with_its_runs(run, faulty, monkeypatch):
    run(faulty("none"), steps=5, out="project/runs/first")
    Path("project").rename("moved")
    result = icarus.resume("moved/runs/first", steps=50)
    monkeypatch.chdir("moved")
    assert result.episodes.steps.tolist() == [50]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("agent.toml", "# edited", "has been changed"),
        ("settings.json", "{", "damaged"),
        ("settings.json", '{"format": 1}', "settings.json: agent"),
        ("status.json", '{"format": 99}', "has format 99"),
    ],
)
def test_a_spoilt_file_is_named(run, name, content, message):
    folder = run("pole", steps=5).folder
    (folder / name).write_text(content)
    with pytest.raises(icarus.UsageError, match=message):
        icarus.resume(folder, steps=9)


def test_a_run_that_cannot_fit_in_memory_is_refused(run):
    states = [{"name": str(number), "action": 0} for number in range(300)]
    with pytest.raises(icarus.UsageError, match=r"need over 7\d,\d+ GB"):
        run("pole", agents=100_000_000, overrides={"states": states})


@pytest.mark.parametrize(
    "option", [{"agents": 0}, {"agents": 10**12}, {"steps": -1}, {"seed": -1}, {"layout": "spilt"}, {"cohorts": 1.5}]
)
def test_a_bad_option_is_named(run, option):
    with pytest.raises(icarus.UsageError, match=f"^{next(iter(option))}: should be"):
        run("pole", **option)


@pytest.mark.parametrize("name", ["résultats 結果", "~no-such-user"])
def test_a_folder_may_have_any_name(cli, name):
    done = cli("run", "pole", "--steps", 5, "--layout", "packed", "--out", name)
    assert done.returncode == 0, done.stderr
    assert icarus.load(Path.cwd() / name).agent_steps == 5
