"""Simulators over real sockets: the example in JavaScript, and one in Python that misbehaves on demand."""

import json
import math
import os
import socket
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

import icarus
from icarus.environments.adapters.link import Link
from icarus.runtime.errors import SimulatorLost

TANK = Path(__file__).parents[1] / "examples/tank/tank.toml"
SIMULATOR = Path(__file__).parent / "support/simulator.py"
needs_node = pytest.mark.skipif(
    not (TANK.with_name("node_modules").exists() or os.environ.get("CI")), reason="needs npm, which `make test` uses"
)

PICKER = """
[sensors]
age = "age"
[recognition]
beliefs.good = { attribute = "taste", value = "good", default = 1 }
outcomes = [
  { attribute = "taste", value = "good", when = "reward > 0" },
  { attribute = "taste", value = "bad", when = "action == 1" },
]
[[states]]
name = "biting"
when = "age >= 0"
action = "good > 0.5 or not familiar"
"""
PLANNER = """
[planning]
domain = '''(define (domain fruit) (:predicates (shown ?c) (eaten ?c))
  (:action bite :parameters (?c) :precondition (shown ?c) :effect (eaten ?c)))'''
[[states]]
name = "biting"
step = "bite"
action = 1
[motor]
idle = 0
"""


@pytest.fixture
def simulated(write_agent, tmp_path):
    """Gives an agent file. Afterwards, no simulator may be left."""
    (log := tmp_path / "log").mkdir()

    def write(agent=PICKER, hello=None, **options):
        command = json.dumps([sys.executable, "-S", "-E", "-c", _BOOT, *([json.dumps(hello)] if hello else [])])
        path = write_agent(f"[environment]\ncommand = {command}\ntimeout = 0.5\n{agent}")
        return path, {"environment.options": {"log": str(log), **options}}

    write.frames = lambda: [json.loads(line) for path in log.iterdir() for line in path.read_text().splitlines()]
    yield write
    assert not [path for path in log.iterdir() if psutil.pid_exists(int(path.name))]


_BOOT = f"import sys; sys.path[:] = {sys.path!r}; exec(open({str(SIMULATOR)!r}).read())"


def tank_return(world, episode):
    luck, filling, total = abs(math.sin(1 + world + 1000 * episode)), None, 0
    level = 0.2 + 0.6 * luck
    for _ in range(200):
        filling = level < 0.6 if filling in (None, True) else level <= 0.4
        level += 0.01 * filling - (0.002 + 0.004 * luck)
        total += 1 - abs(level - 0.5)
    return total


@needs_node
def test_the_example_gives_the_returns_of_its_equations(run, layout):
    icarus.check(TANK)
    result = run(TANK, agents=4, episodes=2, seed=5, cohorts=2, layout=layout, overrides={"sensing.policy": "full"})
    expected = [tank_return(5 + world, episode) for world in range(4) for episode in range(2)]
    assert result.episodes["return"].tolist() == pytest.approx(expected)


@needs_node
def test_reading_on_request_changes_nothing(run):
    whole = run(TANK, agents=2, steps=600)
    on_request = run(TANK, agents=2, steps=600, overrides={"environment.options.gauge": 1e-3})
    assert on_request.fingerprint == whole.fingerprint and whole.sensing_rate < 0.5


@needs_node
def test_a_simulator_that_keeps_its_own_clock(shared_ray):
    result = icarus.run(TANK, agents=3, episodes=2, overrides={"environment.options": {"rate": 200, "steps": 30}})
    assert result.episodes.steps.tolist() == [30] * 6 and result.metrics["deadlines"] == 60
    assert result.mean_return > 20


@needs_node
def test_listening_lets_in_only_the_token_and_only_on_loopback(run, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    overrides = {"environment": {"listen": port, "startup": 20}}
    with pytest.raises(icarus.UsageError, match="ICARUS_TOKEN"):
        run(TANK, overrides=overrides)
    monkeypatch.setenv("ICARUS_TOKEN", "open sesame")
    seen, simulators = {}, []

    def start(token):
        variables = os.environ | {"ICARUS_ADDRESS": f"127.0.0.1:{port}", "ICARUS_TOKEN": token}
        command = ["node", TANK.with_suffix(".js"), "--stay"]
        simulators.append(subprocess.Popen(command, env=variables, stderr=subprocess.PIPE, text=True))
        return simulators[-1]

    def knock():
        seen["stranger"] = start("open barley").communicate()[1]
        seen["hosts"] = {each.laddr.ip for each in psutil.Process().net_connections() if each.laddr.port == port}
        start("open sesame")

    (thread := threading.Thread(target=knock)).start()
    try:
        result = run(TANK, agents=2, steps=50, overrides=overrides)
        with pytest.raises(icarus.UsageError, match="only one"):
            run(TANK, agents=2, cohorts=2, overrides=overrides)
    finally:
        for simulator in simulators:
            simulator.kill()
            simulator.wait()
        thread.join()
    assert seen == {"stranger": "refused: its token is wrong\n", "hosts": {"127.0.0.1"}}
    assert result.fingerprint == run(TANK, agents=2, steps=50).fingerprint
    assert not [path for path in result.folder.rglob("*") if path.is_file() and b"sesame" in path.read_bytes()]


@pytest.mark.parametrize(("hello", "cause"), [({"token": "guess"}, "token is wrong"), ({"version": 2}, "version 2")])
def test_a_wrong_hello_is_refused(run, simulated, hello, cause):
    path, overrides = simulated(hello=hello)
    with pytest.raises(icarus.RunFailed, match=f"(?s)has not connected.*exited with code 4.*refused.*{cause}"):
        run(path, overrides=overrides)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("crash", "has disconnected; it has exited with code 3"),
        ("hang", "has not sent 'state' within 0.5 s"),
        ("disconnect", "has disconnected"),
        ("half", "has not sent all of 'state'"),
        ("malformed", "not one msgpack value"),
        ("deep", "not one msgpack value"),
        ("oversized", "2,130,706,432 bytes, and the limit is 16,777,216"),
        ("list", "must send a map whose `type` is 'state'"),
        ("error", "reports an error: the belt � has torn"),
        ("shape", r"`observation` as numbers in the shape \[2, 2\], but sent the shape \[1, 3\]"),
        ("ragged", "rows of different lengths"),
        ("text", "`reward` as numbers"),
        ("infinite", "a finite `reward`"),
        ("objects", "the attribute 'colour' must be a number in all"),
    ],
)
def test_a_fault_is_named_and_what_was_learned_is_kept(run, simulated, fault, cause):
    path, overrides = simulated(fault=fault, at=26)
    with pytest.raises(icarus.RunFailed, match=f"at step 25: the simulator `.*` .*{cause}") as failure:
        run(path, agents=2, steps=40, overrides=overrides)
    kept = icarus.load(failure.value.folder)
    assert (kept.state, kept.agent_steps) == ("failed", 50)
    assert (kept.folder / "memory").read_bytes() == _memory_after_25_steps(run, simulated)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("nan", "agent 0 got NaN for the sensor 'age'"),
        ("twice", "a 'state' that was not asked for"),
        ("empty fact", "a fact must be a tuple of str"),
        ("arity", "'shown' takes 1 arguments, not 0"),
        ("goal", "the scene's goal"),
    ],
)
def test_what_does_not_fit_the_agent_is_the_simulators_fault(run, simulated, fault, cause):
    path, overrides = simulated(f'{PLANNER}[sensors]\nage = "age"', fault=fault, at=26)
    with pytest.raises(icarus.RunFailed, match=f"at step 26: the simulator `.*` .*{cause}") as failure:
        run(path, agents=2, steps=40, overrides=overrides)
    assert icarus.load(failure.value.folder).agent_steps == 52


def _memory_after_25_steps(run, simulated, known=[]):  # noqa: B006
    path, overrides = simulated()
    known[:] = known or [(run(path, agents=2, steps=25, overrides=overrides).folder / "memory").read_bytes()]
    return known[0]


@pytest.mark.parametrize("options", [{}, {"ready": {"read": True}}], ids=["in a step", "in a read"])
def test_resuming_after_a_fault_sends_no_action_twice(run, simulated, options):
    path, overrides = simulated(fault="crash", at=26, **options)
    with pytest.raises(icarus.RunFailed) as failure:
        run(path, agents=2, steps=46, overrides=overrides)
    result, frames = icarus.resume(failure.value.folder), simulated.frames()
    assert result.episodes.query("agent == 0").interrupted.tolist()[:4] == [False, False, True, False]
    assert result.episodes.query("episode == 3")["return"].tolist() == [5, 5]  # it bites no green one to find out
    assert sum(frame["type"] == "step" for frame in frames) == 46 - bool(options)
    assert max(frame["episodes"][0] for frame in frames if frame["type"] == "reset") >= 4


def test_one_lost_simulator_ends_all_cohorts_at_a_checkpoint(shared_ray, simulated):
    path, overrides = simulated(fault="crash", at=26)
    with pytest.raises(icarus.RunFailed, match="exited with code 3") as failure:
        icarus.run(path, agents=2, cohorts=2, layout="packed", overrides=overrides | {"memory.scope": "shared"})
    assert icarus.load(failure.value.folder).agent_steps == 50 and (failure.value.folder / "memory").exists()


def test_only_the_sensors_that_are_asked_for_are_read(run, simulated):
    path, overrides = simulated(
        '[sensors]\ncolour = 1\n[[states]]\nname = "s"\naction = "colour"', ready={"read": True}
    )
    result = run(path, agents=3, steps=20, overrides=overrides | {"sensing": {"policy": "every", "every": 5}})
    asked = [position for frame in simulated.frames() if frame["type"] == "read" for position in frame["positions"]]
    assert asked == [1] * 12 and result.sensing_rate == 0.2


def test_an_agent_plans_in_a_simulators_scenes(run, simulated):
    path, overrides = simulated(PLANNER)
    assert run(path, agents=2, episodes=1, overrides=overrides).mean_return == 5


@pytest.mark.parametrize(
    ("options", "rule"),
    [
        ({"restless": True}, "a world with no active agent as it is"),
        ({"fault": "shape", "at": 3}, r"`observation` as numbers in the shape \[1, 2\]"),
        ({"ready": {"actions": [{"low": 0}]}}, "a wrong 'ready': actions: 0: high: Field required"),
        ({"ready": {"actions": [{"low": 1, "high": 0}]}}, "no greater than `high`"),
        ({"ready": {"observation": 10**6, "agents_per_world": 10**6}}, "over 16,777,216 numbers"),
        ({"ready": {"observation": ["colour", "colour"]}}, "a different name for each"),
        ({"ready": {"observation": ["aged", "colour"]}}, "sensors.age: .* did you mean 'aged'"),
    ],
)
def test_check_states_the_rule_that_a_simulator_breaks(simulated, options, rule):
    path, overrides = simulated(**options)
    with pytest.raises(icarus.IcarusError, match=rule):
        icarus.check(path, overrides=overrides)


@given(st.lists(st.binary(max_size=12), max_size=4), st.binary(max_size=6))
def test_any_bytes_give_a_frame_or_a_fault(bodies, rest):
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.create_connection(listener.getsockname()) as peer:
        link = Link(listener.accept()[0], "it")
        frames = [b"\x81\xa4type\xa1x", *bodies]
        peer.sendall(b"".join(len(body).to_bytes(4) + body for body in frames) + rest)
        peer.shutdown(socket.SHUT_WR)
        assert link.receive("x", 5) == {"type": "x"}
        with link.connection, pytest.raises(SimulatorLost, match=r"^it "):
            link.receive("x", 5)
