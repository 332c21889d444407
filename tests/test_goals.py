"""Drives, the queue, explanations and the meta level, in a house where the test says what happens."""

import pytest
from support import towers
from support.goal_worlds import HOUSE

import icarus
from icarus import UsageError
from icarus.actors.messages import ENDINGS

AGENT = f'''
[environment]
world = "goal_worlds:House"
[sensors]
clock = 0
[planning]
domain = """{HOUSE}"""
learn = false
patience = 1
[[states]]
name = "acting"
when = "operator >= 0"
action = ["operator", "argument_0", "argument_1"]
[motor]
idle = [-1, -1, -1]
'''
DIRT = {"name": "dirt", "match": "(dirty ?r)", "goal": "(not (dirty ?r))"}
DRAUGHT = {"name": "draught", "surprise": "(wet ?r)", "cause": "(open ?other)"}
LEAK = {"name": "leak", "surprise": "(wet ?r)", "cause": "(leaking ?r)"}
ALONE = {"meta": {"advise": False}}
QUICK = {"calibration": 12, "window": 4}
EVERYTHING = {
    "environment.options": {"chaos": 0.3, "length": 70, "goals": [[5, "(lit r2) (lit r7)"], [40, "(at r5)"]]},
    "goals": {"half_life": 1, "retry": 7, "repair": True, "given": [{"name": "a", "goal": "(lit r6)", "at": 9}]},
    "drives": [
        DIRT | {"priority": "r.size / 2", "deadline": 15},
        {"name": "home", "when": "clock % 20 > 12", "goal": "(at r0)", "priority": "clock / 20", "after": "a"},
        {"name": "dark", "match": "(at ?r)", "goal": "(lit ?r)", "parent": "dirt"},
    ],
    "explanations": [DRAUGHT | {"priority": 4}, {"name": "locks", "cause": "(shut ?r)"}],
    "anomalies": QUICK,
    "meta": {"failures": 1},
}


@pytest.fixture
def live(write_agent, run):
    def changes(steps=30, world=None, given=(), **sections):
        goals = {"given": [{"name": f"g{n}", **each} for n, each in enumerate(given)]} | sections.pop("goals", {})
        overrides = {"environment.options": world or {}, "goals": goals, **sections}
        return run(write_agent(AGENT), steps=steps, overrides=overrides).goals

    return changes


def story(changes, *events):
    rows = changes[changes.event.isin(events)] if events else changes
    return list(zip(rows.step, rows.source, rows.event, strict=True))


def test_an_urgent_goal_interrupts_and_the_other_is_taken_up_again(live):
    changes = live(given=[{"goal": "(at r6)"}], drives=[DIRT | {"priority": 2}], world={"events": [[3, "+dirty r1"]]})
    assert story(changes) == [
        *[(0, "g0", "posted"), (0, "g0", "pursued")],
        *[(3, "dirt", "posted"), (3, "g0", "interrupted"), (3, "dirt", "pursued")],
        *[(6, "dirt", "achieved"), (6, "g0", "resumed"), (11, "g0", "achieved")],
    ]
    assert changes.reason[2] == "the drive fires on (dirty r1)" and changes.reason[3] == "goal 1 is more urgent"
    assert changes.priority[6] == pytest.approx(0.5 ** (3 / 100))


def test_without_interruption_a_plan_runs_to_its_end(live):
    world, drives = {"events": [[3, "+dirty r1"]]}, [DIRT | {"priority": 2}]
    changes = live(given=[{"goal": "(at r6)"}], drives=drives, world=world, goals={"interrupt": False})
    assert story(changes, "achieved", "interrupted") == [(6, "g0", "achieved"), (12, "dirt", "achieved")]


@pytest.mark.parametrize(("margin", "thrashes"), [(0.2, False), (0, True)])
def test_near_equal_goals_do_not_thrash(live, margin, thrashes):
    drives = [
        {"name": "east", "goal": "(lit r6)", "priority": "1 + 0.1 * (clock % 2)"},
        {"name": "west", "goal": "(lit r5)", "priority": "1.1 - 0.1 * (clock % 2)"},
    ]
    changes = live(drives=drives, goals={"margin": margin})
    assert len(story(changes, "interrupted")) > 3 if thrashes else not story(changes, "interrupted")


def test_priorities_come_from_the_objects_in_sight(live):
    dirt = {"events": [[0, f"+dirty r{n}"] for n in (1, 4, 2, 3)]}
    changes = live(drives=[DIRT | {"priority": "r.size", "when": "r != 3"}], world=dirt)
    assert changes[changes.event == "achieved"].goal.tolist() == [f"(not (dirty r{n}))" for n in (4, 2, 1)]


def test_a_variable_takes_the_narrowest_type_that_its_predicates_ask_for(live):
    changes = live(drives=[{"name": "dark", "match": "(not (open ?r))", "goal": "(lit ?r)"}], steps=1)
    assert changes[changes.event == "posted"].goal.tolist() == [f"(lit r{n})" for n in range(8)]


def test_a_waiting_goal_decays_until_it_is_forgotten_unless_its_drive_fires(live):
    given = [{"goal": "(lit r6) (at r2)", "priority": 9}, {"goal": "(lit r1)", "priority": 0.08}]
    drives = [
        {"name": name, "goal": "(lit r2)", "priority": 0.08, "when": f"clock < {n}"}
        for name, n in (("a", 2), ("b", 99))
    ]
    changes = live(given=given, drives=drives, goals={"half_life": 2})
    assert story(changes, "forgotten", "achieved") == [
        *[(6, "g1", "forgotten"), (8, "a", "forgotten"), (11, "g0", "achieved"), (12, "b", "achieved")]
    ]


def test_precedence_lends_urgency_and_children_go_with_their_parent(live):
    given = [
        {"goal": "(lit r1)", "priority": 5, "after": "g1"},
        {"goal": "(lit r2)", "priority": 0.1},
        {"goal": "(lit r3)", "priority": 2, "deadline": 7},
        {"goal": "(lit r6)", "priority": 0.1, "parent": "g2"},
        {"goal": "(lit r5)", "parent": "g2", "at": 9},
        {"goal": "(at r3)", "at": 20},
    ]
    assert story(live(given=given), "pursued", *ENDINGS) == [
        *[(0, "g1", "pursued"), (3, "g1", "achieved"), (3, "g0", "pursued"), (5, "g0", "achieved")],
        *[(5, "g3", "pursued"), (7, "g2", "expired"), (7, "g3", "dropped"), (9, "g4", "dropped")],
        (20, "g5", "achieved"),
    ]


def test_the_standing_goal_follows_the_scene_and_an_episode_empties_the_queue(live):
    changes = live(world={"goals": [[0, "(at r6)"], [2, "(LIT r5)"]], "length": 4}, steps=5)
    assert changes[changes.event.isin(ENDINGS)].reason.tolist() == [
        "it is no longer asked for",
        "the episode has ended",
    ]
    assert changes[changes.event == "pursued"].goal.tolist() == ["(at r6)", "(lit r5)", "(at r6)"]


def test_an_impossible_goal_leaves_time_for_useful_work(live):
    changes = live(steps=60, drives=[DIRT], world={"events": [[0, "+dirty r2"]], "goals": [[0, "(at r7)"]]}, **ALONE)
    assert story(changes, *ENDINGS) == [
        (1, "standing", "impossible"),
        (4, "dirt", "achieved"),
        (52, "standing", "impossible"),
    ]
    assert changes[changes.event == "impossible"].reason.str.contains("nothing leads to .at r7").all()


@pytest.mark.parametrize(
    ("goal", "reached"),
    [
        ("(lit r7) (lit r1) (at r7) (lit r2)", "(and (lit r1) (lit r2))"),
        ("(at r1) (at r2) (lit r3)", "(and (at r1) (lit r3))"),
        ("(at r1) (at r2) (at r3)", "(at r1)"),
        ("(at r1) (at r1) (at r2)", "(at r1)"),
        ("(forall (?r - room) (lit ?r))", f"(and {' '.join(f'(lit r{n})' for n in range(7))})"),
        ("(lit r7)", None),
    ],
)
def test_the_meta_level_weakens_a_goal_to_one_that_can_be_reached(live, goal, reached):
    last = live(60, given=[{"goal": goal}]).iloc[-1]
    assert (last.event, last.goal) == (("achieved", reached) if reached else ("abandoned", goal))


def test_the_meta_level_demotes_and_then_abandons_what_keeps_failing(live):
    options = {"given": [{"goal": "(lit r0)", "priority": 1.5}, {"goal": "(at r1)"}], "world": {"broken": [2]}}
    assert not story(live(**options, **ALONE), *ENDINGS)
    events = [each[1:] for each in story(live(**options), "reprioritised", *ENDINGS)]
    assert events == [("g0", "reprioritised"), ("g1", "achieved"), ("g0", "reprioritised"), ("g0", "abandoned")]


def test_a_goal_that_the_planner_labours_over_gives_way(run, tmp_path):
    (tmp_path / "p.pddl").write_text(towers.problem(0, 15, "(and (on b0 b1) (on b1 b0))"))
    overrides = {"environment.problems": "p.pddl", "environment.options.failure": 0, "planning.slice": 1}
    overrides |= {"environment.domain": towers.DOMAIN, "meta.patience": 3, "planning.learn": False}
    overrides |= {"goals": {"priority": 3, "given": [{"name": "work", "goal": "(holding b3)"}]}}
    events = story(run("blocks", steps=45, overrides=overrides).goals, "reprioritised", "achieved")
    assert events[:2] == [(2, "standing", "reprioritised"), (5, "standing", "reprioritised")]
    assert events[-1][1:] == ("work", "achieved")


def test_a_goal_whose_progress_another_undoes_is_promoted(live):
    drives = [{"name": "fear", "match": "(at r3)", "goal": "(at r0)", "priority": 2}]
    assert ("g0", "achieved") in [each[1:] for each in story(live(60, given=[{"goal": "(at r5)"}], drives=drives))]


def test_a_goal_that_holds_before_its_turn_is_kept(live):
    given = [{"goal": "(at r3)"}, {"goal": "(at r0)", "after": "g0"}, {"goal": "(at r0)", "after": "g1"}]
    assert story(live(given=given), *ENDINGS) == [(3, "g0", "achieved"), (6, "g1", "achieved"), (6, "g2", "achieved")]


def test_an_equal_goal_from_another_source_stands_alone(live):
    stuck = [{"goal": "(lit r7) (lit r3)"}, {"goal": "(lit r7) (lit r3)", "at": 1, "priority": 2}]
    assert len(story(live(given=stuck), "achieved")) == 2
    options = {"drives": [DIRT | {"when": "clock > 5"}], "world": {"events": [[0, "+dirty r6"]]}}
    assert (6, "dirt", "posted") in story(live(given=[{"goal": "(not (dirty r6))", "deadline": 5}], **options))


@pytest.mark.parametrize("priority", [5, "1 / (0 * clock)"])
def test_a_failing_plan_lets_go_even_without_interruption(live, priority):
    drives, world = [{"name": "d", "goal": "(lit r0)", "priority": priority}], {"broken": [2]}
    given = [{"goal": "(at r1)", "priority": 9, "at": 1}]
    changes = live(given=given, drives=drives, world=world, goals={"interrupt": False})
    assert story(changes, "achieved") == [(2 if priority == 5 else 11, "g0", "achieved")]


def test_a_long_lag_is_no_impasse(live):
    changes = live(60, given=[{"goal": "(lit r1)"}, {"goal": "(lit r2)"}], time={"lag": 25})
    assert story(changes, "achieved", "interrupted") == [(27, "g0", "achieved"), (54, "g1", "achieved")]


def test_a_failed_plan_posts_a_goal_to_repair_it(live):
    changes = live(given=[{"goal": "(at r4)"}], world={"events": [[2, "+shut r3"]]}, goals={"repair": True})
    assert story(changes, "failed", "achieved") == [
        (2, "g0", "failed"),
        (3, "repair", "achieved"),
        (5, "g0", "achieved"),
    ]


def test_the_response_that_worked_is_tried_first_even_in_a_later_run(write_agent, run):
    events = [[step, words] for step in (5, 60) for words in ("+open r1", "+leaking r4", "+leaking r2")]
    world = {"events": events, "causes": [["leaking r2", "wet r2"]]}
    options = {"steps": 70, "overrides": {"environment.options": world, "explanations": [DRAUGHT, LEAK]}}
    first = run(agent := write_agent(AGENT), **options)
    posted = first.goals[first.goals.event == "posted"]
    assert posted.goal.tolist() == ["(not (open r1))", "(not (leaking r2))", "(not (leaking r2))"]
    assert posted.reason.iloc[-1] == "(leaking r2) explains (wet r2), and this has worked before"
    assert set(run(agent, memory=first.folder / "memory", **options).goals.source) == {"leak"}


def test_each_type_of_anomaly_gets_the_response_that_worked_for_it(live):
    turns = [(20 + 50 * turn, f"r{1 + turn % 2}") for turn in range(4)]
    events = [[step, f"+open {room}"] for step, room in turns] + [[0, "+leaking r1"], [0, "+leaking r2"]]
    world = {"events": events, "causes": [["open r1", "wet r0"], ["open r2", "flicker r0"]]}
    patterns = [{"name": room, "cause": "(leaking r1)", "goal": f"(not (open {room}))"} for room in ("r1", "r2")]
    changes = live(steps=220, world=world, explanations=patterns, anomalies=QUICK)
    assert changes[changes.event == "posted"].source.tolist() == ["r1", "r2", "r1", "r2"]


def test_an_anomaly_interrupts_the_plan(live):
    world = {"events": [[15, "+wet r0"]]}
    changes = live(given=[{"goal": "(at r6)", "at": 13}], world=world, anomalies=QUICK)
    assert story(changes)[2:] == [(15, "g0", "interrupted"), (15, "g0", "resumed"), (19, "g0", "achieved")]
    assert changes.reason[2] == "an anomaly of type 0 shows in wet"


def test_every_goal_has_a_whole_story_and_resuming_changes_nothing(write_agent, run):
    agent, options = write_agent(AGENT), {"agents": 6, "seed": 3, "overrides": EVERYTHING}
    whole, result = run(agent, steps=150, **options), run(agent, steps=1, cohorts=4, **options)
    for number, steps in enumerate((9, 10, 23, 41, 58, 70, 71, 97, 124, 150)):
        result = icarus.resume(result.folder, steps=steps, cohorts=1 + number % 3)
    assert result.goals.equals(whole.goals) and result.anomalies.equals(whole.anomalies) and len(whole.anomalies)
    assert (result.fingerprint, result.metrics) == (whole.fingerprint, whole.metrics)
    assert set(whole.goals.event) >= ENDINGS - {"impossible"} | {"weakened", "resumed"} and all(whole.goals.reason)
    for _, changes in whole.goals.groupby("agent"):
        alive, pursued = set(), None
        for number, event in zip(changes.number, changes.event, strict=True):
            assert (number in alive) != (event == "posted") or event == "achieved"
            assert event not in ("pursued", "resumed") or pursued is None
            assert event not in ("interrupted", "failed", "stuck") or pursued == number
            alive = alive - {number} if event in ENDINGS else alive | {number}
            pursued = number if event in ("pursued", "resumed") else pursued
            pursued = None if event == "interrupted" or pursued not in alive else pursued
    assert whole.metrics["goals_dropped"] == whole.goals.event.isin(ENDINGS - {"achieved", "closed"}).sum()


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"drives": [DIRT | {"match": "(dirti ?r)"}]}, r"drives\['dirt'\].match.*column 2.*did you mean 'dirty'"),
        ({"drives": [DIRT | {"goal": "(lit ?x)"}]}, r"goal.*unknown variable \?x"),
        ({"drives": [DIRT | {"match": "(exists (?r) (dirty ?r))"}]}, r"goal.*nothing binds \?r"),
        ({"drives": [DIRT | {"priority": "clok"}]}, "priority.*did you mean 'clock'"),
        ({"drives": [DIRT | {"goal": "(lit r11)"}]}, "knows no object 'r11'; did you mean 'r1'"),
        ({"drives": [DIRT | {"goal": ""}]}, "goal.*is empty"),
        ({"drives": [DIRT, DIRT]}, "another source of goals has this name"),
        ({"drives": [DIRT | {"after": "dirth"}]}, "after.*did you mean 'dirt'"),
        ({"drives": [DIRT, DIRT | {"name": "b", "parent": "dirt", "after": "dirt"}]}, "wait for ever: .* waits for"),
        ({"explanations": [{"name": "x", "cause": "(open ?r)"}]}, r"needs a `surprise`, or else .* \[anomalies\]"),
        ({"explanations": [LEAK | {"surprise": "(wet ?r) (lit ?r)"}]}, "surprise.*should be one fact"),
        ({"generators": [{"name": "g"}]}, "needs `examples`, or else a --memory"),
        ({"generators": [{"name": "g", "examples": [{"state": "(at a)", "goal": "(lid a)"}]}]}, "examples.*mean 'lit'"),
        ({"anomalies": {"window": 300}}, "at least two windows"),
        ({"meta": {}, "motor": {}, "states.acting.step": "go"}, "needs `idle`"),
    ],
)
def test_mistakes(write_agent, run, overrides, message):
    with pytest.raises(UsageError, match=message):
        run(write_agent(AGENT), steps=1, overrides=overrides)


def test_goals_need_planning():
    with pytest.raises(UsageError, match=r"drives.*needs a \[planning\] section"):
        icarus.check("pole", overrides={"drives": [DIRT]})
