"""Nested spaces, sensors of every origin, wrappers, vector environments, plain classes and Ray actors."""

import os
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from support import outside

import icarus
from icarus.environments.worlds.pole import Pole

EXAMPLES = Path(__file__).parents[1] / "examples"
NESTED = """
[environment]
gymnasium = "outside:Nested-v0"
[sensors]
pixel = "image.29.3.1"
third = "pair.1.1"
first = "pair.0"
bit = "a.b.1"
counted = 7
fuel = { info = "fuel" }
letters = { function = "outside:letters" }
[[states]]
name = "echo"
action = ["pixel", "third", "counted + bit / 2", "letters - 2 * fuel", "first"]
"""
BALANCER = """
[environment]
gymnasium = "CartPole-v1"
options = { max_episode_steps = 30 }
[sensors]
angle = 2
[[states]]
name = "pushing"
action = "angle > 0"
"""
COUNTER = """
[environment]
world = "outside:Counter"
[sensors]
count = 0
[[states]]
name = "low"
when = "count < 12"
action = 1
[[states]]
name = "high"
action = 0
"""


def episodes_of(env, policy, seeds):
    for seed in seeds:
        (seen, info), rewards, over = env.reset(seed=seed), [], False
        while not over:
            seen, reward, terminated, truncated, info = env.step(policy(seen, info))
            rewards, over = [*rewards, float(reward)], terminated or truncated
        yield [len(rewards), sum(rewards)]


def returns(result):
    return result.episodes[["steps", "return"]].to_numpy().tolist()


def echo(seen, info):
    flat = np.concatenate([np.ravel(seen[key]) for key in outside.Nested.observation_space if key in ("a.b", "image")])
    lever = np.float32([flat[7] + seen["a.b"][1] / 2, len(seen["words"]) - info["fuel"]])
    return np.array([seen["image"][29, 3, 1], seen["pair"][1][1]]), {"lever": lever, "pick": int(seen["pair"][0])}


@pytest.mark.parametrize("vector", [False, True])
def test_nested_spaces_and_every_origin_give_a_plain_loops_returns(run, write_agent, vector):
    expected = [row for seed in (3, 4, 5) for row in episodes_of(outside.Nested(), echo, [seed, None])]
    result = run(write_agent(NESTED), agents=3, episodes=2, seed=3, overrides={"environment.vector": vector})
    assert returns(result) == expected


def test_nested_spaces_resume_on_ray(run, write_agent, shared_ray):
    path = write_agent(NESTED)
    icarus.check(path)
    resumed = icarus.resume(run(path, agents=2, steps=9).folder, steps=20, layout="packed")
    assert (resumed.fingerprint, resumed.metrics["interrupted_episodes"]) == (
        run(path, agents=2, steps=20).fingerprint,
        0,
    )


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("sensors.pixel", "imag.1.1.1", "no numbers at 'imag.1.1.1'; did you mean 'image'"),
        ("sensors.pixel", "image.30.0.0", "shape .30, 20, 3., so its last number is at 'image.29.19.2'"),
        ("sensors.pixel", "image", "its last number is at"),
        ("sensors.pixel", "image[1, 2, 0]", "as in 'image.1.2.0'"),
        ("sensors.pixel", {"function": "textwrap:dedent"}, "must take two arguments"),
        ("environment.wrappers", {"use": "gymnasium.wrappers:TimeLimit"}, "cannot be put on: .*max_episode_steps"),
        ("environment", {"world": "outside:Shifts"}, "its key is `pettingzoo`"),
        ("sensors.pixel", "words", "no numbers at 'words'"),
        ("sensors.pixel", {"at": 1, "info": "fuel"}, "exactly one of the keys"),
        ("sensors.pixel", {"info": "feul"}, "sensors.pixel.*`info` must have 'feul'.*did you mean 'fuel'"),
        ("sensors.pixel", {"function": "outside:wordy"}, "sensors.pixel.*must give one number, not 'far'"),
        ("sensors.pixel", {"method": "sonar"}, "sensors.pixel.*has no method 'sonar'"),
        ("states.0.action.4", 0.5, "its part 4 must be a whole number"),
        ("environment.timeout", 3, "'timeout' does not go with 'gymnasium'"),
        (
            "environment.wrappers",
            {"use": "gymnasium.wrappers:TimeLimit", "options": {"steps": 3}},
            "refuses its options",
        ),
        ("environment.objects", "outside:wordy", "environment.objects.*a list of dicts"),
        ("environment", {"world": "pole"}, "sensors.pixel: the environment has no sensor called"),
        ("environment", {"gymnasium": "absent:Thing-v0", "needs": "things[all]"}, r"pip install 'things\[all\]'$"),
        ("environment", {"actor": "arm"}, "give --address|Ray has no actor 'arm'"),
        ("environment", {"command": "no-such-program"}, "cannot start 'no-such-program'"),
    ],
)
def test_a_mistake_is_named(run, write_agent, key, value, cause):
    with pytest.raises(icarus.IcarusError, match=cause):
        run(write_agent(NESTED), steps=2, overrides={key: value})


def test_wrappers_go_on_in_order(run, write_agent):
    wrappers = [
        {"use": "gymnasium.wrappers:ClipReward", "options": {"max_reward": 0.25}},
        {"use": "gymnasium.wrappers:MaxAndSkipObservation", "options": {"skip": 2}},
    ]
    env = gymnasium.wrappers.ClipReward(gymnasium.make("CartPole-v1", max_episode_steps=30), max_reward=0.25)
    expected = episodes_of(
        gymnasium.wrappers.MaxAndSkipObservation(env, 2), lambda seen, _: int(seen[2] > 0), [0, None]
    )
    assert returns(run(write_agent(BALANCER), episodes=2, overrides={"environment.wrappers": wrappers})) == [*expected]


@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
def test_each_autoreset_mode_gives_the_episodes_of_single_environments(run, write_agent, mode):
    path, options = write_agent(BALANCER), {"vectorization_mode": "sync", "vector_kwargs": {"autoreset_mode": mode}}
    overrides = {"environment.vector": True, **{f"environment.options.{key}": each for key, each in options.items()}}
    icarus.check(path, overrides=overrides)
    single, vector = run(path, agents=7, episodes=4), run(path, agents=7, episodes=4, cohorts=2, overrides=overrides)
    assert vector.fingerprint == single.fingerprint and len(set(single.episodes.steps)) > 1
    resumed = icarus.resume(run(path, agents=7, steps=5, overrides=overrides).folder, steps=40)
    assert resumed.metrics["interrupted_episodes"] == 7 and resumed.finished_episodes == 7


def test_a_native_vector_environment_gives_the_returns_of_its_own_loop(run, write_agent):
    env, totals, expected = (
        gymnasium.make_vec("CartPole-v1", 5, max_episode_steps=30),
        np.zeros(5),
        [[] for _ in range(5)],
    )
    seen, _ = env.reset(seed=9)
    for _ in range(100):
        seen, rewards, terminated, truncated, _ = env.step((seen[:, 2] > 0).astype(int))
        totals += rewards
        for row in np.flatnonzero(terminated | truncated):
            expected[row].append(totals[row])
            totals[row] = 0
    result = run(write_agent(BALANCER), agents=5, steps=100, seed=9, overrides={"environment.vector": True})
    assert result.episodes.groupby("agent")["return"].agg(list).tolist() == expected
    assert (result.episodes.steps == result.episodes["return"]).all()  # a reset is no step of an episode


def test_a_plain_class_resumes_and_its_method_is_called_once_for_each_read(run, write_agent, tmp_path):
    path, learned = write_agent(COUNTER), {"sensing.policy": "learned"}
    whole = run(path, agents=3, steps=300, overrides=learned)
    costly = learned | {"sensors.count": {"method": "gauge"}, "environment.options.log": str(tmp_path / "log")}
    result = icarus.resume(run(path, agents=3, steps=47, overrides=costly).folder, steps=300, cohorts=2)
    assert result.fingerprint == whole.fingerprint and whole.episodes["return"].nunique() > 40
    assert len((tmp_path / "log").read_text()) == round(900 * result.sensing_rate) < 800


@pytest.mark.parametrize(
    ("fault", "rule"),
    [
        ("outside", "an observation must lie in its space, but it is .*float64 and shape"),
        ("nan", "a finite reward"),
        ("unseeded", "a world must depend only on the seed"),
        ("shape", r"must give an observation of shape \(1,\)"),
        ("old", r"step\(\) must return \(observation, reward, terminated, truncated, info\)"),
    ],
)
def test_check_states_the_rule_that_a_class_breaks(write_agent, fault, rule):
    with pytest.raises(icarus.UsageError, match=f"environment.world: .*{rule}"):
        icarus.check(write_agent(COUNTER), overrides={"environment.options.fault": fault})


def test_a_planner_of_ones_own(run, write_agent):
    path, given = (
        write_agent((EXAMPLES / "caretaker.toml").read_text()),
        [{"name": "lamp", "goal": "(lit porch)", "priority": 9}],
    )
    result = run(path, steps=5, overrides={"modules.planning": "outside:Lamplighter", "goals.given": given})
    assert result.goals.query("event == 'achieved'").source.tolist() == ["lamp"]
    with pytest.raises(icarus.RunFailed, match=r"planning gave a step 'lite'.*did you mean 'light'"):
        run(path, steps=5, overrides={"modules.planning": "outside:Lamplitter"})


@pytest.fixture
def start_actor(shared_ray):
    actors = []

    def start(kind, name, *arguments, **options):
        shared_ray.cloudpickle.register_pickle_by_value(outside)
        remote = shared_ray.remote(num_cpus=0.1)(kind).options(name=name, namespace="lab")
        actors.append(remote.remote(*arguments, **options))
        return actors[-1]

    yield start
    for actor in actors:
        shared_ray.kill(actor)


def test_named_actors_are_worlds_and_are_left_running(run, write_agent, start_actor, shared_ray, cli):
    actors, path = [start_actor(outside.Counter, name) for name in ("left", "right")], write_agent(COUNTER)
    overrides = {"environment": {"actor": ["lab/left", "lab/right"]}}
    icarus.check(path, overrides=overrides)
    assert run(path, episodes=2, overrides=overrides).fingerprint == run(path, agents=2, episodes=2).fingerprint
    address, chosen = shared_ray.get_runtime_context().gcs_address, "environment={ actor = 'lab/left' }"
    printed = cli("run", path, "--set", chosen, "--address", address, "--steps", 30, "--layout", "packed")
    assert run(path, steps=30).fingerprint in printed.stdout, printed.stderr
    assert shared_ray.get(actors[0].step.remote(0))[0] > 11
    with pytest.raises(icarus.UsageError, match="has room for 2, not 3"):
        run(path, agents=3, overrides=overrides)
    with pytest.raises(icarus.UsageError, match="did you mean 'lab/left'"):
        run(path, overrides={"environment": {"actor": "left"}})


def test_an_actor_that_holds_a_batch(run, start_actor):
    start_actor(Pole, "poles", range(5), 0)
    result = run("pole", steps=120, overrides={"environment": {"actor": "lab/poles"}})
    assert result.fingerprint == run("pole", agents=5, steps=120).fingerprint
    assert icarus.resume(result.folder, steps=130).metrics["interrupted_episodes"] == 5


@pytest.mark.parametrize(
    ("fault", "cause"), [("hang", r"has not answered step\(\) within 1 s"), ("die", "has died"), ("raise", "ZeroDiv")]
)
def test_an_actor_that_fails_is_named_and_the_run_is_saved(run, write_agent, start_actor, shared_ray, fault, cause):
    shared_ray.get(start_actor(outside.Counter, fault, fault=fault).reset.remote(0))
    overrides = {"environment": {"actor": f"lab/{fault}", "timeout": 1}, "sensing.policy": "learned"}
    with pytest.raises(icarus.RunFailed, match=f"(?s)at step 6: the actor 'lab/{fault}' .*{cause}") as failure:
        run(write_agent(COUNTER), overrides=overrides)
    assert icarus.load(failure.value.folder).agent_steps == 6 and (failure.value.folder / "memory").exists()


def test_the_example_of_an_actor(shared_ray):
    variables = os.environ | {"RAY_ADDRESS": shared_ray.get_runtime_context().gcs_address}
    command = [sys.executable, EXAMPLES / "rover_actor.py"]
    printed = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=120)
    assert float(printed.stdout.split()[0]) > 30 and "still there" in printed.stdout, printed.stderr


@pytest.mark.parametrize(("agent", "threshold"), [("lander", 200), ("acrobot", -100), ("mountain-car", -110)])
def test_built_in_agents_reach_gymnasiums_thresholds(run, agent, threshold):
    assert run(agent, agents=100, episodes=1).mean_return >= threshold


def test_doorkey_leaves_through_drives_and_plans(run):
    result = icarus.resume(run("doorkey", agents=20, episodes=2, steps=25).folder, steps=1_000)
    assert result.episodes.terminated.tolist() == [True] * 40 and result.mean_return > 0.95
    pursued = result.goals.query("event == 'pursued'").groupby("source").size()
    assert pursued["collect"] == pursued["open"] == pursued["leave"] == 40 and pursued["curiosity"] > 10
