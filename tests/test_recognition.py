"""Agents that recognise objects, with private and shared memories."""

import json
from pathlib import Path

import numpy as np
import pandas
import pytest
from support.generated import described

import icarus
from icarus import Concepts, UsageError
from icarus.actors.memory import saved
from icarus.actors.memory.forest import Forest
from icarus.actors.memory.hierarchies import OBJECTS, PARTS
from icarus.actors.memory.instances import send_to
from icarus.actors.memory.records import RecordEncoder
from icarus.cli import app
from icarus.environments.worlds.conveyor import Conveyor

SHARED = {"memory.scope": "shared", "memory.epoch": 3}
CUT = SHARED | {"memory.cut": 150}
SCOPES = {"private": {"environment.options.kinds": 2}, "shared": SHARED, "cut": CUT}
PICKER = """
[environment]
world = "object_worlds:Orchard"
[recognition]
focus = "worth"
beliefs.worth = { attribute = "payoff", default = 5 }
outcomes = [{ attribute = "payoff", amount = "reward" }]
[[states]]
name = "picking"
action = "focus"
"""


def outcome(result):
    return result.fingerprint, result.metrics, result.episodes.to_dict("list")


def learned(result, agent=None):
    return described(Concepts.load(result.folder / "memory", agent=agent).root)


def by_episode(result, measure="correct"):
    return result.episodes.groupby("episode")[measure].mean().to_numpy()


def test_sharing_learns_in_a_tenth_of_the_steps(run):
    every_step = {"environment.options.length": 1}
    private = by_episode(run("sorter", agents=200, steps=160, overrides=every_step))
    shared = by_episode(run("sorter", agents=200, steps=20, overrides=every_step | {"memory.scope": "shared"}))
    assert 0.4 < private[0] == shared[0] < 0.6 and private[-20:].mean() > 0.95 and shared[-10:].mean() > 0.99
    assert 10 * (1 + (shared >= 0.95).argmax()) <= 1 + (private >= 0.95).argmax()


def test_a_read_sees_exactly_the_writes_of_earlier_epochs(run):
    overrides = {"environment.options.length": 1, "memory.scope": "shared", "memory.epoch": 7}
    correct = by_episode(run("sorter", agents=300, steps=9, overrides=overrides))
    assert correct[:7].max() < 0.6 and correct[7] > 0.98


@pytest.mark.parametrize("scope", ["private", "shared"])
def test_memory_holds_what_was_seen_in_order_of_tick_and_agent(run, scope):
    result = run("sorter", agents=6, steps=25, cohorts=2, overrides={"memory.scope": scope, "recognition.curiosity": 1})
    world, seen = Conveyor(range(6), 0), []
    for _ in range(25):
        attributes = world.objects()["attributes"]
        safe = world.step(np.ones((6, 1)), np.ones(6, bool)).reward > 0
        seen.append(pandas.DataFrame(attributes | {"verdict": np.where(safe, "safe", "harmful")}))
    seen = pandas.concat(seen).sort_index(axis=1)
    agent = 4 if scope == "private" else None
    assert learned(result, agent) == described(Concepts().fit(seen.loc[4] if agent else seen).root)


@pytest.mark.parametrize(
    ("layout", "scope"), [("split", "private"), ("packed", "cut"), ("inline", "shared")], indirect=["layout"]
)
def test_layouts_cohorts_and_shards_change_nothing(run, layout, scope):
    options = {"agents": 30, "steps": 70, "seed": 3, "overrides": SCOPES[scope]}
    plain, spread = run("sorter", **options), run("sorter", layout=layout, cohorts=2, shards=2, **options)
    assert outcome(spread) == outcome(plain) and learned(spread) == learned(plain)
    assert plain.metrics["attributes_read"] < 12
    shards = [actor["pid"] for actor in spread.actors if actor["module"] == "memory"]
    others = {actor["pid"] for actor in spread.actors if actor["module"] != "memory"}
    assert len(shards) == 2
    assert others.isdisjoint(shards) == (layout == "split" or (layout == "packed" and scope != "private"))


@pytest.mark.parametrize("scope", SCOPES)
def test_resuming_in_mid_epoch_with_other_cohorts_and_shards(run, scope):
    options = {"agents": 30, "seed": 1, "overrides": SCOPES[scope]}
    result = run("sorter", steps=4, cohorts=2, shards=4, **options)
    result = icarus.resume(result.folder, steps=32, cohorts=7, shards=3)
    result = icarus.resume(result.folder, steps=70, cohorts=1, shards=4)
    whole = run("sorter", steps=70, **options)
    assert outcome(result) == outcome(whole) and learned(result) == learned(whole)


def test_cohorts_that_end_apart_and_are_paused_often_stop_together(run, write_agent, shared_ray):
    path = write_agent("pole")
    options = {"agents": 6, "episodes": 12, "seed": 2}
    overrides = SHARED | {"environment.options.disturbance": 0.3, "environment.options.tau": 0.02}
    spread = run(path, layout="packed", cohorts=3, overrides=overrides | {"checkpoint.seconds": 0.01}, **options)
    assert outcome(spread) == outcome(run(path, overrides=overrides, **options))
    assert spread.episodes.groupby("agent").steps.sum().nunique() > 1


def test_a_cut_loses_little(run):
    hard = SHARED | {"environment.options.kinds": 300, "environment.options.noise": 0.3, "recognition.attention": False}
    whole, cut = (run("sorter", agents=300, steps=60, overrides=hard | {"memory.cut": n}) for n in (10**6, 3_000))
    assert cut.fingerprint != whole.fingerprint
    assert by_episode(cut)[2:].mean() >= by_episode(whole)[2:].mean() - 0.01 > 0.9
    assert Concepts.load(cut.folder / "memory").count == 300 * 60


def test_what_attention_does_not_read_has_no_bearing(run):
    result = run("sorter", agents=300, steps=20, overrides=SHARED)
    forest = Concepts.load(result.folder / "memory")._learner.forest
    objects = pandas.DataFrame(Conveyor(range(300), 7).objects()["attributes"])

    def gaze(forest: Forest, frame):
        instances = RecordEncoder(forest.vocabulary, (), (), learning=False).encode(frame.to_dict("records"))
        asked = [forest.attribute_number("verdict", numeric=False)]
        return forest.attend(send_to(instances, OBJECTS, PARTS), asked, settle=True)

    first, others = gaze(forest, objects), objects[::-1].reset_index(drop=True)
    columns = [forest.attribute_number(name, numeric=name in forest.vocabulary.columns) for name in objects]
    second = gaze(forest, objects.where(first.read[:, columns], others))
    assert first.settled.mean() > 0.5 and not first.read[:, columns].all(axis=1)[first.settled].all()
    assert (first.at == second.at).all() and (first.read == second.read).all()


def test_agents_notice_that_the_world_has_changed(run, write_agent):
    turning = {"environment.world": "object_worlds:Turning", "environment.options.kinds": 6}
    correct = by_episode(run(write_agent("sorter"), agents=20, steps=400, overrides=SHARED | turning))
    assert correct[3] > 0.95 and correct[4] < 0.6 and correct[-5:].mean() > 0.9


@pytest.mark.parametrize("overrides", [{}, SHARED, SHARED | {"memory.cut": 60}], ids=SCOPES)
def test_choosing_among_composite_objects_by_a_predicted_number(run, write_agent, overrides):
    options = {"agents": 12, "steps": 100, "overrides": overrides}
    result = run(write_agent(PICKER), **options)
    assert by_episode(result, "best")[-1] > 0.95
    assert outcome(run(write_agent(PICKER), cohorts=5, shards=3, **options)) == outcome(result)
    red = {"parts": [{"colour": "red"}] * 2}
    assert Concepts.load(result.folder / "memory").predict_one(red, "payoff") == pytest.approx(2, abs=0.2)


def test_cohorts_change_nothing_in_a_cut_hierarchy_of_composites(run, write_agent):
    options = {"agents": 40, "steps": 20, "overrides": CUT | {"environment.world": "object_worlds:Kits"}}
    plain, spread = run(write_agent("sorter"), **options), run(write_agent("sorter"), cohorts=5, shards=2, **options)
    assert outcome(plain) == outcome(spread) and learned(plain) == learned(spread)


def test_the_standing_beliefs(run, write_agent):
    def share(test):
        overrides = {"states.0.action": "focus", "states.0.when": f"not ({test})", "motor.idle": "focus"}
        return run(write_agent(PICKER), agents=10, steps=100, overrides=overrides).metrics

    metrics = share("objects == 0 and focus == -1 and category == -1 and not familiar")
    assert metrics["unmatched"] == metrics["empty"] > 0.2
    assert 0.6 < share("familiar and category >= 0")["unmatched"] < 1 - metrics["empty"]


@pytest.mark.parametrize("before", SCOPES)
@pytest.mark.parametrize("after", ["private", "cut"])
def test_a_memory_starts_another_run(run, before, after):
    kinds = {"environment.options.kinds": 12}
    memory = run("sorter", agents=5, steps=100, overrides=SCOPES[before] | kinds).folder / "memory"
    content = memory.read_bytes()
    result = run("sorter", agents=12, steps=10, seed=5, shards=3, memory=memory, overrides=SCOPES[after] | kinds)
    assert result.metrics["correct"] > 0.95 and memory.read_bytes() == content
    memory.unlink()
    assert icarus.resume(result.folder, steps=20).metrics["correct"] > 0.95
    assert saved.read(result.folder / "memory").hierarchies == (12 if after == "private" else 1)


def test_concepts_from_a_file_serve_an_agent(run):
    world = Conveyor(range(500), 9)
    frame = pandas.DataFrame(world.objects()["attributes"])
    safe = world.step(np.ones((500, 1)), np.ones(500, bool)).reward > 0
    Concepts("verdict", acuity=0.2).fit(frame, np.where(safe, "safe", "harmful")).save("m")
    result = run("sorter", agents=20, steps=20, memory="m", overrides=SHARED | {"recognition.learn": False})
    assert result.metrics["correct"] > 0.98 and Concepts.load(result.folder / "memory").count == 500
    assert Concepts.load(icarus.resume(result.folder, steps=21).folder / "memory").acuity == 0.2


def test_sensing_statistics_are_saved(run, capsys):
    trained = run("pole", agents=20, episodes=10)
    for agents, overrides in ((50, {}), (3, SHARED)):
        assert (
            run("pole", agents=agents, episodes=1, memory=trained.folder / "memory", overrides=overrides).sensing_rate
            < 0.6
        )
    assert run("pole", agents=50, episodes=1).sensing_rate > 0.7
    app(["concepts", "show", "--memory", str(trained.folder / "memory"), "--json"], standalone_mode=False)
    states = json.loads(capsys.readouterr().out)["sensing"]
    assert 0.5 < sum(state["steps"] for state in states.values()) / trained.agent_steps <= 1


def test_inherited_statistics_count_once(run):
    def stays(result):
        stored = saved.read(result.folder / "memory").sensing
        return sum(int(count) for key, count in zip(stored.keys, stored.total[0], strict=True) if key[0] == "stays")

    first = run("pole", agents=20, steps=300, overrides=SHARED)
    second = run("pole", agents=100, steps=60, memory=first.folder / "memory")
    assert 0 < stays(second) - stays(first) <= second.agent_steps


@pytest.mark.parametrize("layout", ["inline", "packed"], indirect=True)
def test_sensing_statistics_are_shared(run, layout):
    options = {"agents": 40, "overrides": SHARED}
    shared = run("pole", steps=200, **options)
    assert shared.sensing_rate < run("pole", agents=40, steps=200).sensing_rate - 0.1
    first = run("pole", steps=50, layout=layout, cohorts=2, shards=2, **options)
    resumed = icarus.resume(first.folder, steps=200, layout="inline", cohorts=3, shards=4)
    assert outcome(resumed) == outcome(shared)
    assert (resumed.folder / "memory").read_bytes() == (shared.folder / "memory").read_bytes()


def test_a_users_own_recognition(run, write_agent):
    overrides = {"modules.recognition": "object_worlds:Trusting"}
    icarus.check(write_agent("sorter"), overrides=overrides)
    keeping = run("sorter", agents=4, steps=30, overrides={"states.keeping.when": True})
    assert run(write_agent("sorter"), agents=4, steps=30, overrides=overrides).fingerprint == keeping.fingerprint


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ({"states.0.when": "saef > 0.5"}, "did you mean 'safe'"),
        ({"recognition.focus": "save"}, r"recognition\.focus.*did you mean 'safe'"),
        ({"recognition.outcomes.0.when": "rewad > 0"}, r"outcomes.*did you mean 'reward'"),
        ({"recognition.beliefs.category": "x"}, r"beliefs\.category"),
        ({"recognition.beliefs.safe.value": 3}, "should be text"),
        ({"recognition.beliefs.safe.value": "Safe"}, "no outcome teaches 'Safe'; did you mean 'safe'"),
        ({"recognition.beliefs.safe.attribute": "verdic"}, "did you mean 'verdict'"),
        ({"recognition.beliefs.safe": "verdict"}, "needs a value"),
        ({"memory.scope": "public"}, r"memory\.scope"),
    ],
)
def test_mistakes_in_the_agent_file(overrides, cause):
    with pytest.raises(UsageError, match=cause):
        icarus.check("sorter", overrides=overrides)


def test_mistakes_at_run_time(run, write_agent):
    with pytest.raises(icarus.RunFailed, match="'weight', for agent 2: a number must be finite"):
        run(write_agent("sorter"), agents=3, overrides={"environment.world": "object_worlds:Overflowing"})
    Concepts().fit([{"a": "x"}]).save("m")
    with pytest.raises(UsageError, match="m: holds nothing that this agent uses"):
        run("cartpole", memory="m", out="never")
    assert not Path("never").exists()
