"""Explanations, traces, sessions and animations."""

import json
import random
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from test_determinism import RACE

import icarus

CHECKPOINTS = {"checkpoint.steps": 45}
SWITCH = """
[environment]
world = "pole"
[sensors]
angle = 0
velocity = 1
[definitions]
lean = "angle + 0.1 * velocity"
[[states]]
name = "never"
when = ["lean > 5", "velocity < 100"]
action = 0
[[states]]
name = "right"
when = "lean > 0"
action = 1
[[states]]
name = "left"
action = -1
[[states]]
name = "spare"
action = 0
[[states]]
name = "lowly"
action = 0
priority = -1
"""


@pytest.mark.parametrize(
    ("agent", "overrides"),
    [
        *((name, {}) for name in ("pole", "flight", "mountain-car", "taxi", "firefighter", "workshop", "forager")),
        ("sorter", {"memory.scope": "shared"}),
        ("blocks", {"time.lag": 2}),
    ],
)
def test_a_replay_says_what_a_trace_recorded(run, agent, overrides):
    options = {"agents": 3, "steps": 120, "cohorts": 2, "overrides": CHECKPOINTS | overrides}
    plain, traced = run(agent, **options), run(agent, trace=[0, 2], **options)
    assert plain.fingerprint == traced.fingerprint
    for step in (0, 45, 119, random.Random(agent).randrange(120)):
        replayed, recorded = (icarus.explain(each.folder, agent=2, step=step) for each in (plain, traced))
        assert (replayed.source, recorded.source) == ("replay", "trace")
        same = [json.dumps(each.summary() | {"source": "", "text": ""}) for each in (replayed, recorded)]
        assert same[0] == same[1]


def test_what_is_explained_is_what_gymnasium_gave_and_got(run):
    import gymnasium

    folder, env = (
        run("cartpole", agents=2, steps=60, seed=5, overrides=CHECKPOINTS).folder,
        gymnasium.make("CartPole-v1"),
    )
    observation = env.reset(seed=6)[0]
    for step in range(60):
        action = int(3 * observation[2] + observation[3] > 0)
        if step % 12 == 0:
            found = icarus.explain(folder, agent=1, step=step)
            assert (found.action, found.state) == (action, ["tipping-left", "tipping-right"][action])
            assert found.sensors == {"angle": observation[2], "spin": observation[3]}
        observation = env.step(action)[0]


def test_the_command_line(run, cli):
    folder = run("pole", agents=2, steps=900).folder
    found = json.loads(cli("explain", folder, "--agent", 1, "--json").stdout)
    assert (found["step"], found["goal"], found["plan"], len(found["sensors"])) == (899, None, [], 3)
    assert "acceleration" not in found["read"]
    assert "It assumed that these were as last read: " in found["text"]
    refused = cli("explain", folder, "--step", 900)
    assert (refused.returncode, "count from 0 to 899" in refused.stderr) == (2, True)


def test_a_replay_that_does_not_match_gives_no_answer(run, write_agent):
    file = write_agent(
        SWITCH.replace("[definitions]", '[functions]\nf = "mine:f"\n[definitions]').replace("0.1 * v", "f(angle) * v")
    )
    (code := file.parent / "mine.py").write_text("def f(x):\n    return 0 * x + 0.1\n")
    folders = [run(file, steps=steps).folder for steps in (50, 250)]  # checked by a checkpoint, and by an episode
    assert all(icarus.explain(each, step=10).state for each in folders)
    code.write_text("def f(x):\n    return 0 * x + 0.25\n")
    for folder in folders:
        with pytest.raises(icarus.RunFailed, match="does not match"):
            icarus.explain(folder, step=10)


def test_a_run_from_a_memory_that_ends_by_episodes(run):
    result = run("truck", agents=3, episodes=2, memory=run("truck", episodes=5).folder / "memory")
    steps = result.episodes.groupby("agent")["steps"].sum()
    assert [icarus.explain(result.folder, agent=agent).step for agent in range(3)] == list(steps - 1)


def test_why_not_a_state(write_agent):
    with icarus.Session(write_agent(SWITCH)) as session:
        while session.explain().state != "left":
            session.step()
        angle, velocity = session.explain().sensors.values()
        answers = {name: session.explain(why_not=name).why_not for name in ("never", "left", "spare", "lowly")}
        with pytest.raises(icarus.UsageError, match="did you mean 'never'"):
            session.explain(why_not="nevr")
    (never,) = answers["never"]
    assert f"needs lean > 5, with lean = {angle + 0.1 * velocity:.7g}, angle = {angle:.7g}" in never
    assert "was active" in answers["left"][0]
    assert "comes earlier in the file" in answers["spare"][0]
    assert "'left' has a higher priority: 0 against -1" in answers["lowly"][0]


def test_goals_plans_drives_and_operators(run):
    overrides = {"environment.options.fire": 0.05}
    result = run("workshop", steps=300, overrides=overrides, trace=[0])
    lost = result.goals.query("event == 'interrupted' and reason.str.contains('more urgent')").iloc[0]
    found = icarus.explain(result.folder, step=int(lost.step), why_not="(put a platform)")
    assert f"It displaced {lost.goal} from {lost.source}." in str(found)
    assert "by 'fire': the drive fires on (burning " in str(found)
    assert f"would lack {found.goal}" in str(found) or len(found.plan) > 1
    assert found.why_not[0].startswith("(put a platform) ")
    before = icarus.explain(result.folder, step=0, why_not="fire")
    assert before.why_not == ["The source 'fire' needs (burning ?block), which held of nothing."]
    assert "needs (holding a)" in icarus.explain(result.folder, step=0, why_not="(scrap a)").why_not[0]
    assert len(before.objects) == 4
    assert set(before.objects[0]["recognised"]) == {"category", "familiar", "sound", "focus"}


def test_every_name_of_the_forager_has_an_answer():
    with icarus.Session("forager", seed=2) as session:
        names = [*icarus.check("forager")["states"], "hunger", "fatigue", "curiosity", "go"]
        for _ in range(15):
            session.step(70)
            assert all(session.explain(why_not=name).why_not for name in names)


def test_a_weakened_goal_and_other_sources_than_drives(run):
    folder = run(Path(__file__).parents[1] / "examples/caretaker.toml", steps=30).folder
    assert "weakened from (and (lit hall) (lit cellar)), since " in str(icarus.explain(folder, step=13))
    assert "gives its goal at step" in icarus.explain(folder, step=0, why_not="delivery").why_not[0]


def test_the_last_step_of_an_agent_that_ends_before_its_world(run, write_agent):
    result = run(write_agent(RACE), episodes=1)
    steps = result.episodes["steps"]
    assert steps.nunique() > 1
    assert [icarus.explain(result.folder, agent=agent).step for agent in range(3)] == list(steps - 1)


@pytest.mark.parametrize("tick", [0, 20])
def test_a_goal_that_was_sent_is_replayed(run, monkeypatch, tick):
    """The checkpoint that holds the order may have been thinned away."""
    from icarus.runtime.supervisor import _Supervisor
    from icarus.runtime.watch import Watch

    def send(folder):
        order = {"format": 1, "module": "goals", "goal": "(holding a)", "agents": None, "priority": 50}
        (folder / "orders").mkdir()
        (folder / "orders/new-1.json").write_text(json.dumps(order))

    cuts = iter([tick])
    monkeypatch.setattr(_Supervisor, "_next_cut", lambda *_: next(cuts, 40))
    monkeypatch.setattr(Watch, "_is_asked_to_pause", lambda _: False)  # a slow machine would deliver it sooner
    folder = run("firefighter", steps=40, on_start=send, overrides={"checkpoint.seconds": 600}).folder
    assert "by a message from outside" in str(icarus.explain(folder, step=tick))
    shutil.rmtree(folder / "checkpoints" / f"{tick:012}")
    assert "by a message from outside" in str(icarus.explain(folder, step=tick))


def test_real_time_needs_a_trace(run, shared_ray):
    folder = run("pole", agents=2, steps=30, layout="split", overrides={"time.rate": 200}, trace=[1]).folder
    assert icarus.explain(folder, agent=1, step=0, why_not="no-push-when-fallen-left").why_not[0].count("angle") == 2
    with pytest.raises(icarus.UsageError, match="icarus run --trace 0"):
        icarus.explain(folder)


def test_a_session_gives_the_episodes_of_a_run(run):
    with icarus.Session("sorter", agents=3, seed=4) as session:
        session.step().step(24)
        assert (session.tick, session.modules["recognition"].save()["recognitions"].tolist()) == (25, [26] * 3)
        assert session.episodes.equals(run("sorter", agents=3, steps=25, seed=4).episodes)
    with pytest.raises(icarus.UsageError, match="closed"):
        session.step()


@pytest.mark.parametrize(
    "agent",
    ["pole", "truck", "flight", "sorter", "firefighter", "workshop", "forager", "blocks", "cartpole", "pursuit"],
)
def test_an_animation_moves(run, agent):
    run(agent, steps=8, render="moves.png")
    with Image.open("moves.png") as animation:
        assert animation.n_frames == 8
        first = np.array(animation)[:-64]
        animation.seek(7)
        assert (np.array(animation)[:-64] != first).any()


def test_a_bad_name_for_an_animation_is_refused_before_the_run(run):
    with pytest.raises(icarus.UsageError, match=r"should end in \.gif"):
        run("pole", render="film.mp4", out="run")
    assert not Path("run").exists()


CONTRARY = """
import icarus, numpy as np

class Motor(icarus.Module):
    def act(self, situation):
        return icarus.Actions(np.where(situation.readings[:, :1] > 0, -1.0, 0.0))

class Sensing(icarus.Sensing):
    def sense(self, percepts):
        situation, reads = super().sense(percepts)
        return situation._replace(state=np.zeros_like(situation.state)), icarus.Reads(reads.mask & [True, False])
"""


@pytest.mark.parametrize("trace", [[], [1]])
def test_users_modules_are_explained_by_what_they_sent(trace):
    Path("contrary.py").write_text(CONTRARY)
    Path("own.toml").write_text(SWITCH + '[modules]\nmotor = "contrary:Motor"\nsensing = "contrary:Sensing"\n')
    folder = icarus.run("own.toml", agents=2, steps=30, layout="inline", trace=trace).folder
    for step in (0, 29):
        now = icarus.explain(folder, agent=1, step=step)
        assert (now.state, now.read, now.action) == ("never", ["angle"], -(now.sensors["angle"] > 0))
        assert "Its own sensing module put it in the state 'never'" in str(now)
