"""One seed gives one result, however the run is laid out, cut up or interrupted."""

import pytest

import icarus

DISTURBED = {"environment.options.disturbance": 0.05, "environment.options.cycles": 37}
RACE = """
[environment]
world = "trials:Race"
[sensors]
position = 0
[[states]]
name = "run"
action = "0.5 + position / 20"
"""


def outcome(result):
    summary = {key: value for key, value in result.summary().items() if key not in ("folder", "seconds", "actors")}
    return summary, result.episodes.to_dict("list")


@pytest.mark.parametrize(
    ("layout", "cohorts"),
    [("inline", 3), ("packed", 1), ("packed", 3), ("split", 1), ("split", 2)],
    indirect=["layout"],
)
def test_every_layout_and_cohort_count(run, layout, cohorts):
    options = {"agents": 50, "steps": 300, "seed": 4, "overrides": DISTURBED}
    result = run("pole", layout=layout, cohorts=cohorts, **options)
    assert outcome(result) == outcome(run("pole", **options))
    modules = [actor["module"] for actor in result.actors]
    assert sorted(modules) == sorted(["environment", "sensing", "motor"] * cohorts + ["supervisor"])
    processes = {"inline": 1, "packed": cohorts + 1, "split": 3 * cohorts + 1}[layout]
    assert len({actor["pid"] for actor in result.actors}) == processes
    assert {actor["messages"] for actor in result.actors if actor["module"] == "motor"} == {300}


def test_batches_larger_than_a_sockets_buffer_and_checkpoints_of_many_parts(run, shared_ray):
    first = run("pole", agents=400_000, steps=4, layout="split", cohorts=1)
    resumed = icarus.resume(first.folder, steps=8, layout="inline", cohorts=3)
    assert resumed.fingerprint == run("pole", agents=400_000, steps=8).fingerprint


@pytest.mark.parametrize("layout", ["packed"], indirect=True)
def test_resuming_in_another_layout_and_cohort_count(run, layout):
    options = {"agents": 20, "seed": 9, "overrides": DISTURBED}
    result = run("pole", steps=111, layout=layout, cohorts=2, **options)
    result = icarus.resume(result.folder, steps=160, layout="inline", cohorts=7)
    result = icarus.resume(result.folder, steps=250, layout="split", cohorts=1)
    assert outcome(result) == outcome(run("pole", steps=250, **options))


def test_timed_checkpoints_bring_drifting_cohorts_to_one_tick(run, layout):
    steps = 3_000 if layout == "split" else 30_000  # several times what passes before the supervisor's first look
    options = {"agents": 3, "steps": steps, "layout": layout, "cohorts": 2}
    result = run("pole", overrides={"checkpoint.seconds": 0.01}, **options)
    assert len(list((result.folder / "checkpoints").iterdir())) >= 2
    assert outcome(result) == outcome(run("pole", agents=3, steps=steps))


def test_the_fingerprint_answers_to_the_seed_the_reads_and_the_actions(run):
    changes = [{}, {"seed": 1}, {"overrides": {"sensing.policy": "full"}}, {"overrides": {"states.0.action": 0}}]
    assert len({run("pole", agents=5, steps=50, **change).fingerprint for change in changes}) == len(changes)
    spare = {"sensors.spare": 0}
    assert run("cartpole", steps=9).fingerprint != run("cartpole", steps=9, overrides=spare).fingerprint


def test_an_agent_does_not_depend_on_how_many_others_there_are(run):
    few, many = (run("pole", agents=count, episodes=3, overrides=DISTURBED).episodes for count in (2, 9))
    assert few.equals(many.head(len(few)))


def test_reading_on_request_gives_the_same_run_as_masking(run, write_agent, layout):
    path = write_agent("pole", environment='world = "trials:CostlyPole"')
    asked = run(path, agents=30, steps=400, layout=layout, overrides=DISTURBED)
    masked = run("pole", agents=30, steps=400, overrides=DISTURBED)
    assert asked.fingerprint == masked.fingerprint
    assert asked.metrics["true_reads"] == pytest.approx(3 * masked.sensing_rate)
    assert masked.sensing_rate < 0.8


def test_agents_that_share_a_world_and_see_objects(run, write_agent, layout):
    path = write_agent(RACE + '[modules]\nsensing = "trials:CountingSensing"')
    result = run(path, agents=12, episodes=3, layout=layout, cohorts=1 + (layout == "inline"))
    assert outcome(result) == outcome(run(path, agents=12, episodes=3))
    lengths = result.episodes.query("episode == 2").steps.tolist()
    assert lengths[0] > lengths[1] > lengths[2]
    assert result.finished_episodes == 36 and 0 < result.metrics["legs"] < 2


def test_a_shared_world_resumes_while_some_of_its_agents_wait(run, write_agent):
    path = write_agent(RACE)
    result = icarus.resume(run(path, agents=12, steps=7, cohorts=3).folder, steps=40, cohorts=2)
    assert outcome(result) == outcome(run(path, agents=12, steps=40))
    with pytest.raises(icarus.UsageError, match="multiple of 3"):
        run(path, agents=4)


@pytest.mark.parametrize("layout", ["inline", "packed"], indirect=True)
def test_a_users_function_in_place_of_an_expression(run, write_agent, layout):
    overrides = {"functions.lean": "trials:lean", "states.0.when": "lean(angle, spin) > 0"}
    result = run(write_agent("cartpole"), agents=3, steps=60, layout=layout, overrides=overrides)
    assert result.fingerprint == run("cartpole", agents=3, steps=60).fingerprint
