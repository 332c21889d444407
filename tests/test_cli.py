import json
import subprocess
import sys
from pathlib import Path

import pytest

import icarus

KEYS = {
    "agents",
    "agent_steps",
    "episodes",
    "mean_return",
    "sensing_rate",
    "seconds",
    "fingerprint",
    "metrics",
    "actors",
}


def test_new_check_run_status_and_resume(cli):
    assert cli("new", "mine", "--from", "pole").returncode == 0
    assert "states: 6" in cli("check", "mine.toml").stdout
    every = ["--set", "sensing.policy=every", "--set", "sensing.every=4"]
    first = cli(
        "run", "mine.toml", "--agents", 3, "--steps", 100, "--layout", "inline", "--out", "out", *every, "--json"
    )
    summary = json.loads(first.stdout)
    assert summary.keys() >= KEYS and "100%" in first.stderr
    assert (summary["agent_steps"], summary["episodes"], summary["sensing_rate"]) == (300, 3, 0.25)
    status = json.loads(cli("status", "out", "--json").stdout)
    assert (status["state"], status["step"]) == ("finished", 100)
    assert status["actors"][0].keys() >= {"module", "pid", "node", "messages"}
    assert "supervisor" in cli("status", "out").stdout
    assert icarus.load("out").fingerprint == summary["fingerprint"]
    assert "600 in" in cli("resume", "out", "--steps", 200).stdout


def test_new_never_overwrites():
    assert icarus.new("pole") == Path("pole.toml")
    assert "fallen" in Path("pole.toml").read_text()
    with pytest.raises(icarus.UsageError, match="exists already"):
        icarus.new("pole.toml", template="cartpole")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "cartpol"], "did you mean 'cartpole'"),
        (["run", "pole", "--set", "sensing.polcy=full"], "did you mean 'policy'"),
        (["check", "pole", "--set", "policy"], "KEY=VALUE"),
        (["status", "nowhere"], "nowhere: no such run"),
        (["resume", "."], "not a run folder"),
    ],
)
def test_a_mistake_exits_with_2_and_one_line(cli, arguments, message):
    done = cli(*arguments)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert message in done.stderr


def test_a_failed_run_exits_with_1_and_the_traceback(cli, faulty):
    done = cli("run", faulty("raise"), "--layout", "inline", "--json")
    assert (done.returncode, done.stdout) == (1, "")
    assert "ZeroDivisionError: the simulator broke" in done.stderr and "icarus resume runs/" in done.stderr


def test_what_an_environment_prints_stays_out_of_the_json(cli, faulty):
    done = cli("run", faulty("print"), "--layout", "inline", "--steps", 9, "--json")
    assert json.loads(done.stdout)["agent_steps"] == 9
    assert done.stderr.count("chatter") == 2


def test_what_is_imported():
    program = """
import sys, icarus.cli
assert not {"numpy", "pydantic"} & set(sys.modules)
icarus.run("pole", layout="inline", steps=1)
icarus.run("firefighter", layout="inline", steps=20)  # its table of goals has text
assert not {"ray", "pandas"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_every_public_name_exists():
    assert all(getattr(icarus, name).__name__ == name for name in icarus.__all__)


@pytest.mark.parametrize("agent", ["pole", "sorter"])
def test_compiled_kernels_do_what_their_python_does(cli, monkeypatch, agent):
    arguments = "run", agent, "--agents", 3, "--steps", 20, "--layout", "inline", "--json"
    compiled = json.loads(cli(*arguments).stdout)
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    assert json.loads(cli(*arguments).stdout)["fingerprint"] == compiled["fingerprint"]


def test_a_users_file_that_is_left_open_is_written_out(cli):
    source = "from gymnasium.envs.classic_control import CartPoleEnv\n\nclass Noted(CartPoleEnv):\n"
    Path("noted.py").write_text(source + "    notes = open('notes.txt', 'w')\n    notes.write('kept')\n")
    assert not cli("check", "cartpole", "--set", "environment={ world = 'noted:Noted' }").returncode
    assert Path("notes.txt").read_text() == "kept"


def test_a_tilde_that_the_shell_has_left_is_the_home_folder(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(home := tmp_path / "home"))
    Path("things.csv").write_text("colour,size\nred,1\nblue,2\n")
    assert cli("concepts", "learn", "things.csv", "--memory=~/memory").returncode == 0
    assert cli("concepts", "show", "--memory=~/memory", "--picture=~/tree.svg").returncode == 0
    assert (home / "memory").exists() and (home / "tree.svg").exists() and not Path("~").exists()
