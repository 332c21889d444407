"""Agents that plan, and states with arguments."""

import json
from collections import deque
from itertools import permutations
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from support import towers
from support.planning_worlds import DOMAIN, LIGHTING, Market

import icarus
from icarus import Planner, UsageError

SHARED = {"memory.scope": "shared", "memory.epoch": 7}
WALKER = f'''
[environment]
world = "planning_worlds:Line"
[sensors]
position = 0
clock = 1
[planning]
domain = """{DOMAIN % ""}"""
learn = false
[motor]
idle = 0
[[states]]
name = "walking"
step = "(walk ?here ?there)"
action = "sign(there.x - position)"
[[states]]
name = "lighting"
when = "operator == 1"
action = 2
'''
SHOPPER = """
[environment]
world = "planning_worlds:Market"
[sensors]
money = 0
[[states]]
name = "buying"
over = "good"
when = ["good.kind == 'food'", "good.price < money"]
priority = "good.price"
action = "good"
[[states]]
name = "swapping"
over = ["dear", "cheap"]
when = "dear.kind != 'food'"
priority = "dear.price - cheap.price"
action = "100 + 10 * dear + cheap"
[[states]]
name = "saving"
when = "money > 0.8"
priority = 0.5
action = -1
[[states]]
name = "leaving"
priority = 0
action = -2
"""


def outcome(result):
    return result.fingerprint, result.metrics, result.episodes.to_dict("list")


def test_taxi_is_optimal(run):
    taxi = gymnasium.make("Taxi-v4")

    def best_return(start):
        queue, seen = deque([(start, [])]), {start}
        while True:
            state, actions = queue.popleft()
            for action, ((_, after, _, done),) in taxi.unwrapped.P[state].items():
                if done:
                    return sum(taxi.step(each)[1] for each in [*actions, action])
                if after not in seen:
                    seen.add(after)
                    queue.append((after, [*actions, action]))

    for agent, own in run("taxi", agents=3, episodes=150, seed=5).episodes.groupby("agent")["return"]:
        assert own.tolist() == [best_return(taxi.reset(seed=None if n else 5 + agent)[0]) for n in range(150)]


def test_blocks_finishes_every_problem_and_comes_to_recall(run):
    result = run("blocks", agents=8, episodes=16)
    metrics = result.metrics
    assert result.episodes.terminated.all() and not metrics["illegal"] and not metrics["problems_unsolved"]
    assert metrics["failed_steps"] / result.agent_steps == pytest.approx(0.2, abs=0.03)
    assert metrics["plans"] == 8 * 16 + metrics["failed_steps"] and metrics["plans_recalled"] > 0.9 * metrics["plans"]
    again = run("blocks", agents=11, episodes=1, memory=result.folder / "memory", overrides=SHARED).metrics
    assert again["plans_recalled"] == again["plans"]
    assert Planner(towers.DOMAIN, result.folder / "memory", agent=3).cases > 0


@pytest.mark.parametrize("overrides", [{}, SHARED], ids=["private", "shared"])
def test_cohorts_shards_and_resuming_change_nothing(run, overrides):
    options = {"agents": 12, "seed": 2, "overrides": overrides | {"planning.slice": 1}}
    whole, result = run("blocks", steps=60, **options), run("blocks", steps=1, cohorts=5, shards=2, **options)
    for steps, cohorts in ((4, 2), (23, 7), (60, 1)):
        result = icarus.resume(result.folder, steps=steps, cohorts=cohorts, shards=3)
    assert outcome(result) == outcome(whole) and whole.metrics["unmatched"] > 0
    assert (
        Planner(towers.DOMAIN, result.folder / "memory").cases == Planner(towers.DOMAIN, whole.folder / "memory").cases
    )


def test_a_process_for_each_module(run, shared_ray):
    options = {"agents": 10, "steps": 60, "overrides": SHARED}
    split = run("blocks", layout="split", **options)
    assert outcome(split) == outcome(run("blocks", **options))
    assert len({actor["pid"] for actor in split.actors}) == len(split.actors) == 6


def test_a_folder_of_problems_and_a_hard_one_that_stalls_nobody(run):
    Path("set").mkdir()
    Path("set/1.pddl").write_text(towers.problem(0, 15, "(and (on b0 b1) (on b1 b0))"))
    Path("set/2.pddl").write_text(towers.problem(0, 5))
    overrides = {"environment.problems": "set", "environment.options": {"length": 40}, "planning.slice": 1}
    result = run("blocks", agents=2, episodes=1, overrides=overrides | {"planning.budget": 30})
    assert result.episodes.terminated.tolist() == [False, True] and result.episodes.steps[1] < 20
    assert result.metrics["problems_unsolved"] == 1
    halves = icarus.resume(
        run("blocks", agents=2, steps=9, episodes=1, overrides=overrides | {"planning.budget": 30}).folder, steps=99
    )
    assert outcome(halves) == outcome(result)


def test_a_memory_from_the_planner_serves_an_agent(run):
    planner = Planner(towers.DOMAIN)
    for seed in range(12):
        planner.plan(towers.problem(seed, 3 + seed // 2), learn=True)
    planner.save("m")
    metrics = run("blocks", agents=8, episodes=1, memory="m", overrides={"planning.learn": False}).metrics
    assert metrics["plans_recalled"] == metrics["plans"] > 8


@pytest.mark.parametrize("policy", ["full", "learned"])
def test_steps_that_take_time_while_objects_goals_and_operators_appear(run, write_agent, policy):
    overrides = {"sensing.policy": policy}
    result = run(write_agent(WALKER), agents=2, episodes=1, overrides=overrides)
    positions = [min(step, 8) for step in range(1, 11)] + [min(step, 12) for step in range(9, 49)]
    assert result.metrics["position"] == pytest.approx(np.mean(positions)) and result.metrics["lit"] == 10 / 50
    assert [result.metrics[name] for name in ("plans", "failed_steps", "problems_unsolved")] == [6, 0, 2]
    costly = overrides | {"environment.world": "planning_worlds:CostlyLine"}
    halves = icarus.resume(run(write_agent(WALKER), agents=2, steps=6, episodes=1, overrides=costly).folder, steps=50)
    assert outcome(halves) == outcome(result)


def test_a_step_that_never_ends_is_a_failure(run, write_agent):
    overrides = {"environment.options.stuck": True, "planning.patience": 3}
    assert run(write_agent(WALKER), steps=10, overrides=overrides).metrics["failed_steps"] == 3


def test_a_slip_to_another_place_is_a_failure_at_once(run):
    result = run("taxi", agents=3, episodes=30, overrides={"environment.options.is_rainy": True})
    assert result.episodes.terminated.all() and result.metrics["failed_steps"] > 50 and result.mean_return > 2


def test_a_hierarchical_domain_in_an_agent(run, write_agent):
    methods = """(:task go :parameters (?p)) (:method stay :parameters (?p) :task (go ?p) :precondition (at ?p))
        (:method on :parameters (?a ?b ?p) :task (go ?p) :ordered-subtasks (and (walk ?a ?b) (go ?p)))"""
    overrides = {
        "planning.domain": DOMAIN % (LIGHTING + methods),
        "planning.problem": "(define (problem p) (:objects p1) (:htn :tasks (go p1)))",
        "planning.goal": "(and)",
    }
    assert run(write_agent(WALKER), steps=8, overrides=overrides).metrics["position"] == np.mean(
        [1, 2, 3, 4, 4, 4, 4, 4]
    )


@pytest.mark.parametrize("world", ["Market", "CostlyMarket"])
def test_the_instantiation_with_the_highest_priority_acts(run, write_agent, world):
    market, expected = Market(range(30), 0), np.zeros(30)
    for _ in range(20):
        for agent, (money, goods) in enumerate(market.goods()):
            options = [(price, n) for n, (price, kind) in enumerate(goods) if kind == "food" and price < money]
            pairs = permutations(enumerate(goods), 2)
            options += [(one[0] - other[0], 100 + 10 * m + n) for (m, one), (n, other) in pairs if one[1] != "food"]
            expected[agent] += max([*options, *[(0.5, -1)] * int(money > 0.8), (0, -2)], key=lambda each: each[0])[1]
        market.steps += 1
    result = run(
        write_agent(SHOPPER),
        agents=30,
        episodes=1,
        cohorts=4,
        overrides={"environment.world": f"planning_worlds:{world}"},
    )
    assert result.episodes["return"].tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ({"states.0.step": "(drve ?a ?b)"}, r"states\['driving'\]\.step.*did you mean 'drive'"),
        ({"states.0.step": "(drive ?a)"}, "'drive' has 2 parameters"),
        ({"states.0.step": "(drive ?from ?b)"}, "could not use 'from'"),
        ({"states.0.step": "(drive ?code ?b)"}, "'code' is already the name"),
        ({"states.0.action": "c.x"}, "'c' is not one of the variables"),
        ({"states.0.over": "thing"}, "shows no objects"),
        ({"facts.0.fact": "(att c{code})"}, r"facts\[0\]\.fact.*did you mean 'at'"),
        ({"facts.0.fact": "(at c{cod})"}, "did you mean 'code'"),
        ({"facts.0.fact": "(at c1 c2)"}, "'at' takes 1 arguments, not 2"),
        ({"facts.0.fact": "(at cell{code})"}, r"has no plan.*nothing leads to \(delivered\).*Its facts: \(at cell"),
        ({"states.picking-up.step": "drop-off"}, "none carries out the action 'pick-up'"),
        ({"planning.problem": "(define (problem p) (:init (aboard)))"}, r"actions delete \(aboard\)"),
        ({"facts": []}, r"needs \[\[facts\]\]"),
        ({"planning.goal": "(delivred)"}, r"planning\.goal.*did you mean 'delivered'"),
        ({"planning.domain": "nowhere.pddl"}, r"planning\.domain.*nowhere\.pddl: No such file"),
        ({"states.0.action": "b.row"}, "neither the environment nor .* gives c.* the attribute 'row'"),
    ],
)
def test_mistakes_are_found_by_check(overrides, cause):
    with pytest.raises(UsageError, match=cause):
        icarus.check("taxi", overrides=overrides)


def test_mistakes_at_run_time(run, write_agent):
    with pytest.raises(icarus.RunFailed, match=r"agent 0: the fact \('att', 'p0'\).*did you mean 'at'"):
        run(write_agent(WALKER), overrides={"environment.world": "planning_worlds:Misspelt"})
    with pytest.raises(UsageError, match=r"no state matches.*the plan step \(pick-up s"):
        run("taxi", overrides={"states.picking-up.when": "code < 0"})
    with pytest.raises(UsageError, match="did you mean 'price'"):
        run(write_agent(SHOPPER), overrides={"states.0.priority": "good.prise"})


def test_with_a_lag_planning_overlaps_acting_and_the_layout_changes_nothing(run, shared_ray):
    options = {"agents": 40, "overrides": {"time.lag": 3, "planning.learn": False}}
    split = run("blocks", layout="split", steps=50, **options)

    def calls(module, phase):
        events = map(json.loads, (split.folder / f"logs/{module}-0.jsonl").read_text().splitlines())
        return [event for event in events if event.get("phase") == phase]

    thoughts, acts = calls("planning", "think"), calls("environment", "act")
    assert any(
        act["began"] < thought["ended"] and act["step"] >= thought["step"] for thought in thoughts for act in acts
    )
    assert all(acts[thought["step"] + 3]["began"] > thought["ended"] for thought in thoughts[:-3])
    resumed, whole = (
        icarus.resume(split.folder, steps=90, layout="inline", cohorts=3),
        run("blocks", steps=90, **options),
    )
    assert outcome(resumed) == outcome(whole) and whole.finished_episodes and not whole.metrics["illegal"]


def test_each_plan_comes_as_many_steps_later_as_the_lag(run):
    overrides = {"environment.options.failure": 0, "planning.learn": False, "planning.slice": 1_000}
    prompt, late = (run("blocks", episodes=4, overrides=overrides | {"time.lag": lag}).episodes for lag in (0, 5))
    assert (late.steps - prompt.steps).tolist() == [5] * 4


def test_a_small_problem_with_a_deep_goal_is_grounded_from_its_own_facts(run):
    """With every link true, its goal would have 20 ** 5 instances."""
    facts = ["(at p0)", *(f"(link p{each} p{each + 1})" for each in range(19))]
    planning = {
        "domain": """(define (domain chain) (:predicates (at ?p) (link ?p ?q)) (:action go :parameters (?p ?q)
            :precondition (and (at ?p) (link ?p ?q)) :effect (and (at ?q) (not (at ?p)) (not (link ?p ?q)))))""",
        "goal": """(exists (?a ?b ?c ?d ?e)
            (and (at ?a) (link ?a ?b) (link ?b ?c) (link ?c ?d) (link ?d ?e) (not (= ?a p0))))""",
        "memory_limit": 20,
    }
    states = [{"name": "going", "step": "go", "action": 0}]
    metrics = run(
        "pole", steps=3, overrides={"planning": planning, "facts": facts, "states": states, "motor.idle": 0}
    ).metrics
    assert (metrics["plans"], metrics["problems_unsolved"]) == (1, 0)
