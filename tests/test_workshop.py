"""A whole agent, and what it needs: tracked objects, and facts and beliefs about each."""

import numpy as np
import pytest

import icarus
from icarus import Concepts, UsageError
from icarus.environments.worlds.workshop import BLOCKS, Workshop


@pytest.mark.long
def test_it_learns_which_blocks_are_flawed_and_practice_pays(run):
    options = {"agents": 12, "episodes": 2, "overrides": {"environment.options": {"catalogue": 5, "length": 600}}}
    learner = run("workshop", **options)
    blind, clumsy = (
        run("workshop", **options | {"overrides": options["overrides"] | {key: False}}).episodes.query("episode == 1")
        for key in ("recognition.learn", "arm.learn")
    )
    late = learner.episodes.query("episode == 1")
    assert late["return"].mean() > max(1.5 * blind["return"].mean(), 1.05 * clumsy["return"].mean())
    assert late.reads_elbow.mean() < 500 and (clumsy.reads_elbow == 600).all() and learner.metrics["recognitions"] < 0.1
    released = (learner.metrics["rings"] + learner.metrics["thuds"]) * learner.agent_steps
    assert 0 < Concepts.load(learner.folder / "memory").count < released / 2
    assert len(learner.goals.query("source == 'fire' and event == 'achieved'")) > 10 and learner.metrics["slips"]


@pytest.mark.parametrize("scope", ["private", "shared"])
def test_cohorts_shards_and_resuming_change_nothing(run, scope):
    options = {"agents": 5, "overrides": {"memory.scope": scope, "time.lag": 1, "environment.options.length": 220}}
    whole, result = run("workshop", steps=300, **options), run("workshop", steps=1, cohorts=2, **options)
    for steps, cohorts in ((35, 5), (36, 1), (140, 3), (300, 2)):
        result = icarus.resume(result.folder, steps=steps, cohorts=cohorts, shards=cohorts)
    assert (result.fingerprint, result.metrics) == (whole.fingerprint, whole.metrics) and result.goals.equals(
        whole.goals
    )


def test_every_module_is_a_process(run, shared_ray):
    split, modules = (
        run("workshop", agents=3, steps=90, layout="split"),
        {"sensing", "recognition", "goals", "planning"},
    )
    assert split.fingerprint == run("workshop", agents=3, steps=90).fingerprint
    assert {actor["module"] for actor in split.actors if actor["messages"]} >= modules | {"motor", "memory"}
    assert len({actor["pid"] for actor in split.actors}) == len(split.actors)


def test_facts_over_objects_follow_their_attributes(run):
    facts = [{"over": "b", "fact": "(sound {b})", "when": "b.z > 0.2 and b.name != 'a'"}]
    drives = [{"name": "high", "match": "(sound ?b)", "goal": "(holding ?b)"}]
    changes = run("workshop", agents=20, steps=1, overrides={"facts": facts, "drives": drives, "generators": []}).goals
    (world := Workshop(range(20), 0)).reset(np.ones(20, bool))
    on_blocks = [
        (agent, f"(holding {fact[1]})")
        for agent, scene in enumerate(world.scenes())
        for fact in scene.facts
        if fact[0] == "on" and fact[1] != "a" and fact[2] in BLOCKS
    ]
    posted = changes[changes.event == "posted"]
    assert sorted(zip(posted.agent, posted.goal, strict=True)) == sorted(on_blocks) and on_blocks


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"recognition.track": "tags"}, "track.*did you mean 'tag'"),
        ({"recognition.track": "x"}, "track.*should be a whole number"),
        ({"recognition.focus": "sounds"}, "focus.*did you mean 'sound'"),
        ({"recognition.attention": True}, "cannot go with `track`"),
        ({"facts.0.fact": "(sound b{block})"}, "as a whole argument"),
        ({"facts.0.when": "block.helt"}, r"facts\[0\].*did you mean 'held'"),
    ],
)
def test_mistakes(run, overrides, message):
    with pytest.raises(UsageError, match=message):
        run("workshop", steps=1, overrides=overrides)
