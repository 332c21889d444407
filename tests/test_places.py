"""Charts are held against the true maps, which no agent is told."""

import json

import numpy as np
import pytest
from scipy.sparse.csgraph import shortest_path

import icarus
from icarus import UsageError
from icarus.actors.memory import saved, saved_charts
from icarus.actors.memory.charts import Chart
from icarus.cli import app
from icarus.environments.worlds.rooms import COLOURS, DOOR, FOOD, FORMS, GRAINS, POST, lay_out

RING = """
[environment]
world = "object_worlds:Ring"

[recognition]
track = "tag"

[places]
exit = "thing.door > 0"
notes.wells = "thing.look == 'well'"

[[states]]
name = "exploring"
over = "way"
when = "way.door > 0"
priority = "way.untried + sin(way.tag * way.tag) / 3"
action = "way.door"
"""
GOING = '[[states]]\nname = "going"\nstep = "(go ?a ?b)"\npriority = 9\naction = "b.door"\n'
DOMAIN = """(define (domain ring) (:predicates (at ?p) (link ?p ?q) (watered ?p))
  (:action go :parameters (?p ?q) :precondition (and (at ?p) (link ?p ?q)) :effect (and (at ?q) (not (at ?p)))))"""


def charts_of(result):
    return [saved_charts.summary(each) for each in saved.read(result.folder / "memory").charts]


@pytest.mark.parametrize("layout", [400, 401, 402])
def test_a_shared_chart_is_the_true_map(run, layout):
    overrides = {
        "environment.options": {"layout": layout, "foragers": 2, "loops": 3, "overlook": 0.2},
        "memory.scope": "shared",
    }
    result, rooms = run("forager", agents=40, steps=500, overrides=overrides), lay_out(layout, 4, 3, 3, 6)
    (chart,), inside = charts_of(result), np.split(rooms.things, rooms.first[1:-1])
    posts = [{f"{COLOURS[b]} {FORMS[a]} {GRAINS[c]}" for a, b, c in own["look"][own["role"] == POST]} for own in inside]
    doors = [{COLOURS[door["look"][1]]: door["beyond"] for door in own[own["role"] == DOOR]} for own in inside]
    room_of = {}
    for place in Chart.load(saved.read(result.folder / "memory").charts[0]).places:
        if place.visits:
            fits = [posts[room] <= {*place.counts} and {*doors[room]} == {*place.exits} for room in range(12)]
            (room_of[place.name],) = np.flatnonzero(fits)
    assert sum(bool(posts[room_of[place["name"]]] & {*place["landmarks"]}) for place in chart) >= 10
    assert sorted(room_of.values()) == list(range(12))
    for place in chart:
        room = room_of[place["name"]]
        assert {look: room_of[name] for look, name in place["exits"].items()} == doors[room]
        assert place["notes"]["plants"] > 0 or FOOD not in inside[room]["role"]


@pytest.mark.parametrize("scope", ["private", "shared"])
def test_landmarks_tell_apart_places_whose_exits_are_alike(run, write_agent, scope):
    overrides = {"memory.scope": scope, "memory.epoch": 1, "environment.options.halls": 30}
    for chart in charts_of(run(write_agent(RING), agents=2, steps=900, overrides=overrides)):
        hall_of = {place["name"]: int(place["landmarks"][0].split()[1]) for place in chart}
        assert sorted(hall_of.values()) == list(range(30))
        for place in chart:
            hall = hall_of[place["name"]]
            assert place["landmarks"] == [f"fresco {hall}", f"statue {hall}"] + ["well"] * (hall == 0)
            assert [hall_of[place["exits"][way]] for way in ("North", "South")] == [(hall + 1) % 30, (hall + 2) % 30]
            assert place["notes"] == {"wells": hall == 0}


def test_routes_are_shortest(run, write_agent):
    halls = {"environment.options.halls": 9}
    memory = run(write_agent(RING), steps=300, overrides=halls).folder / "memory"
    planning = {"domain": DOMAIN, "goal": "(exists (?p) (and (at ?p) (watered ?p)))"}
    overrides = halls | {"planning": planning, "places.facts.watered": "place.wells > 0"}
    result = run(write_agent(RING + GOING), steps=1_000, memory=memory, overrides=overrides | {"motor.idle": 0})
    lap = 1 + shortest_path(sum(np.roll(np.eye(9), step, axis=1) for step in (1, 2)))[1, 0]
    assert result.metrics["failed_steps"] == 0 and result.metrics["plans_recalled"] > 0
    assert result.metrics["plans"] == pytest.approx(1_000 / 2 / lap, abs=1)


def test_an_action_may_say_which_exit_is_taken(run, write_agent):
    overrides = {"environment.options.instant": True}
    in_doubt = run(write_agent(RING), steps=80, overrides=overrides)
    assert in_doubt.metrics["exits_in_doubt"] == 79
    assert {name for place in charts_of(in_doubt)[0] for name in place["exits"].values()} == {None}
    (chart,) = charts_of(
        run(write_agent(RING), steps=80, overrides=overrides | {"places.taken": "action == thing.door"})
    )
    hall_of = {place["name"]: int(place["landmarks"][0].split()[1]) for place in chart}
    assert [(hall_of[place["exits"]["South"]] - hall_of[place["name"]]) % 5 for place in chart] == [2] * 5


def test_a_wrong_guess_of_the_way_back_is_mended_whenever_the_run_stops(run, write_agent):
    overrides = {"places.two_way": True, "places.facts.watered": "place.wells > 0", "motor.idle": 0}
    overrides |= {"planning": {"domain": DOMAIN, "goal": "(exists (?p) (and (at ?p) (watered ?p)))"}}
    overrides |= {"environment.options.misleading": True}
    agent = write_agent(RING + GOING)
    whole, result = run(agent, steps=30, overrides=overrides), run(agent, steps=1, overrides=overrides)
    for steps in range(2, 31):
        result = icarus.resume(result.folder, steps=steps)
    assert (result.fingerprint, result.metrics) == (whole.fingerprint, whole.metrics) and whole.metrics["failed_steps"]


def test_a_chart_is_shown_and_a_damaged_one_refused(run, write_agent, capsys):
    path = run(write_agent(RING), agents=2, steps=60).folder / "memory"
    app(["concepts", "show", "--memory", str(path), "--agent", "1", "--json"], standalone_mode=False)
    assert json.loads(capsys.readouterr().out)["places"][0]["landmarks"] == ["fresco 0", "statue 0", "well"]
    (memory := saved.read(path)).charts[0]["places"][0][2]["North"] = 99
    saved.write(path, memory)
    with pytest.raises(UsageError, match="damaged: its places make no sense"):
        run(write_agent(RING), memory=path)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"recognition": {}}, "places: needs `track`"),
        ({"places.exit": "thing.sise == 0"}, "places.*did you mean 'size'"),
        ({"places.exit": "thing.size == hunger"}, r"places\.exit.*no sensor"),
        ({"places.distance": "distanse"}, r"places\.distance.*did you mean 'distance'"),
        ({"places.taken": "actoin_0 > 1"}, r"places\.taken.*did you mean 'action_0'"),
        ({"places.exit": "thing.size >= 0", "recognition.ignore": ["colour", "form", "grain"]}, "no text attribute"),
        ({"places.notes.hunger": "thing.size"}, "the belief 'hunger'"),
        ({"places.notes.since": "thing.size"}, r"notes\.since.*take another"),
        ({"places.facts.warm": "place.bed > 0"}, r"facts\.warm.*did you mean 'beds'"),
        ({"places.facts.warn": "place.beds > 0"}, "did you mean 'warm'"),
        ({"places.facts.link": "place.here"}, "takes 2 arguments"),
        ({"environment.options.columns": 1}, "'columns' must be a whole number from 2"),
    ],
)
def test_mistakes(run, overrides, message):
    with pytest.raises(UsageError, match=message):
        run("forager", steps=1, overrides=overrides)
