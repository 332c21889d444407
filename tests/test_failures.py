import json
from pathlib import Path

import pytest

import icarus


@pytest.mark.parametrize("layout", ["inline", "packed"], indirect=True)
def test_an_exception_in_the_environment_and_resuming_after_it(run, faulty, layout):
    fuse = Path("fuse")
    fuse.touch()
    options = {"agents": 4, "steps": 120, "cohorts": 2, "overrides": {"checkpoint.steps": 10}}
    path = faulty("raise", at=35, fuse="fuse")
    with pytest.raises(icarus.RunFailed, match="at step 34: environment") as error:
        run(path, layout=layout, out="out", **options)
    assert 'trials.py", line' in str(error.value) and "ZeroDivisionError: the simulator broke" in str(error.value)
    status = icarus.status("out")
    assert (status.state, status.checkpoint, status.message) == ("failed", 30, str(error.value))
    fuse.unlink()
    resumed, undisturbed = icarus.resume("out"), run(path, **options)
    assert resumed.fingerprint == undisturbed.fingerprint
    assert resumed.episodes.equals(undisturbed.episodes)


def test_a_run_that_fails_before_its_first_checkpoint_resumes_from_the_start(run, faulty):
    Path("fuse").touch()
    with pytest.raises(icarus.RunFailed):
        run(faulty("raise", fuse="fuse"), steps=60, out="out")
    Path("fuse").unlink()
    assert icarus.resume("out").finished_episodes == 1


def test_an_exception_in_a_module(run, write_agent, layout):
    with pytest.raises(icarus.RunFailed, match=r"(?s)motor \(cohort 0\) failed.*KeyError: 'the motor broke'"):
        run(write_agent("pole"), layout=layout, out="out", overrides={"modules.motor": "trials:FaultyMotor"})
    events = [json.loads(line) for line in Path("out/logs/motor-0.jsonl").read_text().splitlines()]
    assert any(event["event"] == "failed" and "KeyError" in event["error"] for event in events)


def test_an_environment_that_exits(run, faulty, shared_ray):
    with pytest.raises(icarus.RunFailed, match="SystemExit: 3"):
        run(faulty("exit"), layout="packed", out="out")
    assert icarus.status("out").state == "failed"


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("nan", r"at step 5: .*toml: sensors.angle: the environment gave agent 0 NaN at position 2"),
        ("old api", r"step\(\) must return \(observation, reward, terminated"),
        ("nan reward", "at step 4: the environment gave agent 0 a reward of nan"),
        ("shape", r"at step 4: the environment must give an observation of shape \(4,\)"),
    ],
)
def test_what_an_environment_must_not_give(run, faulty, fault, message):
    with pytest.raises(icarus.RunFailed, match=message):
        run(faulty(fault, max_episode_steps=-1))


def test_nan_in_a_part_of_the_observation_that_no_sensor_names(run, faulty):
    assert run(faulty("unnamed nan"), episodes=1).mean_return == 50


def test_a_computed_action_outside_the_space(run, layout):
    message = (
        r"at step 0: cartpole: states\['tipping-.*'\].action \(overridden\): for agent 0, .* is outside the action"
    )
    with pytest.raises(icarus.UsageError, match=message):
        run("cartpole", layout=layout, overrides={"states.0.action": "angle", "states.1.action": "angle"})


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"modules.motor": "trials:WildMotor"}, "the motor's action for agent 0: . is outside the action space"),
        ({"modules.motor": "trials:SloppyMotor"}, "motor.act must return Actions, not ndarray"),
        ({"functions.f": "trials:total", "states.0.when": "f(angle)"}, r"f\(\) must return one number for each"),
    ],
)
def test_users_code_that_breaks_its_contract(run, write_agent, overrides, message):
    with pytest.raises(icarus.RunFailed, match=message):
        run(write_agent("cartpole"), overrides=overrides)


@pytest.mark.parametrize(
    ("overrides", "rule"),
    [
        ({"modules.motor": "trials:ForgetfulMotor"}, r"save\(\) and restore\(\) must keep"),
        ({"functions.f": "trials:centred", "states.0.when": "f(angle) > 0", "states.1.when": []}, "other worlds"),
        ({"functions.f": "trials:total", "states.0.when": "f(angle)"}, "one number for each"),
    ],
)
def test_check_states_the_rule_that_a_module_or_function_breaks(write_agent, overrides, rule):
    with pytest.raises(icarus.IcarusError, match=rule):
        icarus.check(write_agent("cartpole"), overrides=overrides)


def test_an_environment_that_fails_to_close_fails_the_run_but_keeps_its_results(run, faulty, layout):
    with pytest.raises(icarus.RunFailed, match="the recording was lost") as error:
        run(faulty("close"), steps=9, layout=layout)
    assert (icarus.status(error.value.folder).state, icarus.load(error.value.folder).step) == ("failed", 9)


def test_a_slow_close_is_waited_for_and_output_is_kept(run, faulty, shared_ray):
    run(faulty("slow close"), steps=9, layout="packed")
    assert Path("closed").exists()
    folder = run(faulty("print"), steps=9, layout="packed").folder
    assert (folder / "logs/cohort-0.out").read_text().count("chatter") == 2


def test_when_no_state_matches(run):
    gap = {"states.1.when": "false"}
    with pytest.raises(icarus.UsageError, match=r"no state matches for agent \d, with angle = .*`idle`"):
        run("cartpole", agents=3, overrides=gap)
    idling = run("cartpole", agents=3, steps=200, overrides=gap | {"motor.idle": 0})
    assert idling.fingerprint == run("cartpole", agents=3, steps=200).fingerprint
    assert idling.metrics["unmatched"] == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize(
    ("world", "rule"),
    [
        ("trials:Race", None),
        ("pole", None),
        ("trials:Forgetful", r"after restore\(\)"),
        ("trials:SeededByBatch", "whatever its batch"),
        ("trials:Restless", "no active agent"),
        ("trials:Misreading", r"read\(mask\) must agree"),
        ("trials:Flat", "a row of observation_size numbers"),
        ("trials:Plain", "must return an icarus.Outcome"),
        ("trials:Clashing", "none of which the results have"),
        ("trials:Unsavable", "saves 'seen', but the type set cannot"),
        ("trials:Mute", "must derive from icarus.Environment"),
    ],
)
def test_check_states_the_rule_that_a_world_breaks(write_agent, world, rule):
    path = write_agent(f'[environment]\nworld = "{world}"\n[sensors]\nx = 0\n[[states]]\nname = "go"\naction = 1')
    if rule is None:
        assert icarus.check(path)["sensors"] == ["x"]
    else:
        with pytest.raises(icarus.IcarusError, match=rule):
            icarus.check(path)
