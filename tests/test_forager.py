"""The forager's world, held against its own geometry; and the agent, against its baselines."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

import icarus
from icarus.environments.worlds.forager import Forager
from icarus.environments.worlds.rooms import BOULDER, DOOR, POST, lay_out


def in_layout(layout, **options):
    return {f"environment.options.{name}": value for name, value in {"layout": layout, **options}.items()}


@pytest.mark.parametrize("layout", range(200, 210))
def test_doors_join_all_rooms_and_lie_in_their_walls(layout):
    columns, rows = 2 + layout % 5, 1 + layout % 3
    rooms = lay_out(layout, columns, rows, loops=0, kinds=4)
    room_of, joined = np.arange(columns * rows).repeat(np.diff(rooms.first)), np.zeros((columns * rows,) * 2)
    for room, door in zip(room_of, rooms.things, strict=True):
        if door["role"] == DOOR:
            joined[room, door["beyond"]] = 1
            assert np.isclose([door["x"], door["y"]] * 2, rooms.walls[room]).sum() == 1
    assert (joined == joined.T).all() and joined.sum() == 2 * len(joined) - 2 and connected_components(joined)[0] == 1


def test_nobody_passes_a_wall_or_an_obstacle_and_all_see_only_their_room():
    world, random = Forager(range(30), 1, layout=7, foragers=2, noise=0, overlook=0), np.random.default_rng(0)
    world.reset(np.ones(30, bool))
    rooms, bodies, crossings = world.rooms, world.life.bodies, 0
    for _ in range(300):
        before = bodies.copy()
        world.step(np.column_stack([random.normal(0, 0.3, 60), np.ones((60, 2))]), np.ones(60, bool))
        seen = world.objects()
        for row, (old, new) in enumerate(zip(before, bodies, strict=True)):
            things = rooms.things[rooms.first[new["room"]] : rooms.first[new["room"] + 1]]
            distances = np.hypot(things["x"] - new["x"], things["y"] - new["y"])
            assert np.hypot(new["x"] - old["x"], new["y"] - old["y"]) <= 0.4 + 1e-9 or old["visit"] != new["visit"]
            assert (distances > things["size"] + 0.249)[np.isin(things["role"], [POST, BOULDER])].all()
            if old["room"] != new["room"]:
                crossings += 1
                assert distances[things["beyond"] == old["room"]].min() < 0.8
            sizes, shown = (seen["attributes"][name][seen["owner"] == row] for name in ("size", "distance"))
            assert np.allclose(shown[sizes == 0], distances[things["role"] == DOOR])
            assert (sizes == 0.25).sum() == (bodies[row ^ 1]["room"] == new["room"])
    assert crossings > 30


def test_with_experience_it_beats_its_baselines(run):
    options = {"agents": 12, "overrides": in_layout(300)}
    learner = run("forager", episodes=5, **options)
    food = learner.episodes.groupby("episode")["return"].mean()
    reactive, walker = (run(each, episodes=2, **options) for each in ("reactive-forager", "random-walker"))
    assert food[3:].mean() > max(1.5 * reactive.mean_return, 3 * walker.mean_return, 1.2 * food[0])
    assert learner.metrics["poison"] < reactive.metrics["poison"] / 3
    assert learner.metrics["sensing_cost"] < reactive.metrics["sensing_cost"] / 1.5
    assert learner.metrics["plans_recalled"] > 0.9 * learner.metrics["plans"]
    assert set(learner.goals.query("event == 'achieved'").source) == {"hunger", "fatigue", "curiosity"}


def test_one_episode_of_a_shared_memory_serves_new_agents(run):
    shared = run("forager", agents=30, episodes=1, overrides=in_layout(300) | {"memory.scope": "shared"})
    options = {"agents": 12, "episodes": 1, "overrides": in_layout(300)}
    taught = run("forager", memory=shared.folder / "memory", **options)
    assert taught.mean_return > 1.3 * run("forager", **options).mean_return


@pytest.mark.parametrize("scope", ["private", "shared"])
def test_cohorts_shards_and_resuming_change_nothing(run, scope):
    overrides = in_layout(301, foragers=2, length=160, columns=3) | {"memory.scope": scope, "time.lag": 1}
    whole = run("forager", agents=8, steps=400, overrides=overrides)
    result = run("forager", agents=8, steps=1, cohorts=2, overrides=overrides)
    for steps, cohorts in ((15, 4), (97, 1), (160, 3), (233, 2), (400, 3)):
        result = icarus.resume(result.folder, steps=steps, cohorts=cohorts, shards=cohorts)
    assert (result.fingerprint, result.metrics) == (whole.fingerprint, whole.metrics) and whole.metrics["plans"] > 3
    assert result.goals.equals(whole.goals)


def test_every_module_is_a_process(run, shared_ray):
    options = {"agents": 4, "steps": 200, "overrides": {"memory.scope": "shared", "time.lag": 2}}
    split = run("forager", layout="split", shards=2, **options)
    assert split.fingerprint == run("forager", **options).fingerprint
    talking = {actor["module"] for actor in split.actors if actor["messages"]}
    assert talking >= {"sensing", "recognition", "goals", "planning", "motor", "memory"}
    assert len({actor["pid"] for actor in split.actors}) == len(split.actors)


def test_the_command_line_shows_the_return_by_episode(cli):
    arguments = "run", "reactive-forager", "--agents", 3, "--episodes", 3, "--layout", "inline", "--out", "run"
    lines = cli(*arguments).stdout.partition("mean return by episode\n")[2].splitlines()
    means = icarus.load("run").episodes.groupby("episode")["return"].mean()
    assert [float(line.split()[1]) for line in lines] == pytest.approx(means.tolist(), abs=0.001)


@pytest.mark.long
def test_the_experiment_reports_every_lesion(monkeypatch):
    from icarus.experiments import sharing, tracks, whole_agent

    smaller = {
        whole_agent: {"_GROUP": 2, "_LENGTH": 50},
        sharing: {"_SHARERS": 2, "_TESTED": 1, "_STEPS": (25,)},
        tracks: {"_AGENTS_A_REPEAT": 2, "_EPISODES": 2},
    }
    for module, values in smaller.items():
        for name, value in values.items():
            monkeypatch.setattr(module, name, value)
    findings = icarus.reproduce("whole-agent", repeats=1, out="found")
    assert sum("a lesion of" in each.claim for each in findings.claims) == 12
    json.dumps(findings.claims, allow_nan=False)
    for world in ("forager", "workshop"):
        table = findings.tables[f"{world}-lesions"].set_index("lesion")
        assert table.sensing_cost["sensing"] > table.sensing_cost["whole"]
    assert {path.stem for path in Path("found").glob("*.png")} == {
        "forager-curves",
        "workshop-curves",
        "sharing",
        "tracks",
    }
