"""The truck, the flight slalom, states over groups, and the experiments of the paper that they come from."""

import math

import numpy as np
import pytest
from support.agents import agent_of

import icarus
from icarus.actors.memory import saved
from icarus.environments.worlds.flight import Flight
from icarus.environments.worlds.truck import Truck

ONE = np.ones(1, bool)


def test_a_truck_with_fixed_wheels_turns_as_the_equations_say():
    """The cab turns at a constant rate; the hitch h then follows dh = that + cos(u) sin(h) / 14."""
    world = Truck(range(1), 0)
    world.reset(ONE)
    x, _, trailer, hitch, _ = world.observe()[0]
    for push in [1] + [0] * 9:
        world.step(np.array([[float(push)]]), ONE)
    after = world.observe()[0]
    assert after[2] + after[3] - trailer - hitch == pytest.approx(
        10 * math.degrees(math.asin(math.sin(math.radians(10)) / 20))
    )
    assert 0.85 * 10 < x - after[0] < 10
    assert (after[3] > hitch or hitch < -3, after[4]) == (True, 10)


def test_a_plane_that_flies_straight_sees_and_misses_the_gates_as_geometry_says():
    world, everyone = Flight(range(300), 0), np.ones(300, bool)
    world.reset(everyone)
    view = world.observe()[:, 4:].reshape(300, 2, 5).copy()
    sides = np.tan(np.radians(view[..., :4])) * view[..., 4:]
    assert sides[..., 1] - sides[..., 0] == pytest.approx(60)
    assert sides[..., 2] - sides[..., 3] == pytest.approx(40)
    rewards = sum((outcome := world.step(np.zeros((300, 2)), everyone)).reward.copy() for _ in range(64))
    inside = (sides[..., 0] * sides[..., 1] < 0) & (sides[..., 2] * sides[..., 3] < 0)
    assert (rewards == inside.sum(axis=1)).all()
    assert outcome.terminated.all()
    misses = np.hypot(sides[..., :2].mean(axis=2), sides[..., 2:].mean(axis=2)).mean(axis=1)
    assert outcome.measures[:, 0] / 64 == pytest.approx(misses)


@pytest.mark.parametrize("agent", ["truck", "flight"])
def test_the_worlds_keep_the_rules(agent):
    assert icarus.check(agent)["states"]


def test_sensing_falls_while_the_truck_docks_and_the_plane_passes_its_gates(run):
    for agent, is_good in (("truck", "error < 3"), ("flight", "`return` == 2")):
        episodes = run(agent, agents=50, episodes=11).episodes
        costs = episodes.groupby("episode")["sensing_cost"].mean()
        assert costs[10] < 0.95 * costs[0]
        assert episodes.eval(is_good).mean() > 0.99


@pytest.mark.parametrize(("policy", "practice"), [("learned", 100), ("predictive", 10)])
def test_on_the_way_to_the_first_gate_it_reads_the_second_less(run, policy, practice):
    overrides = {"sensing.policy": policy}
    memory = run("flight", agents=10, episodes=practice, overrides=overrides).folder / "memory"
    metrics = run("flight", agents=100, steps=25, seed=1, memory=memory, overrides=overrides).metrics
    assert metrics["sensing_rate_second_left"] < 0.7 * metrics["sensing_rate_first_left"]


def test_a_test_run_uses_the_memory_and_adds_nothing(run):
    memory = run("truck", agents=3, episodes=5).folder / "memory"
    tested = run("truck", agents=3, episodes=5, memory=memory, overrides={"sensing.learn": False})
    assert tested.sensing_rate < 0.95
    assert (saved.read(tested.folder / "memory").sensing.counts == saved.read(memory).sensing.counts).all()


def test_states_over_a_group_go_member_by_member():
    successors = {"states.cruising.successors": ["cruising", "pulling-up"]}
    states = agent_of("flight", successors).states
    assert [states[index].name for index in (0, 8, 9)] == ["pulling-up(first)", "cruising(first)", "pulling-up(second)"]
    assert states[8].successors == (0, 9, 17)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"states.cruising.when": "gate.lft > 0"}, r"cruising\(first\).*\(overridden\).*did you mean 'first_left'"),
        ({"groups.gate": ["first", "third"]}, "third_distance"),
        ({"groups.gate": []}, "groups.gate"),
        ({"groups.gate": [f"g{each}" for each in range(200)]}, "over 1,000"),
        ({"states.0.over": ["gate", "thing"]}, "nothing else"),
    ],
)
def test_mistakes_with_groups(overrides, message):
    with pytest.raises(icarus.UsageError, match=message):
        icarus.check("flight", overrides=overrides)


@pytest.mark.long
def test_the_reproduction(monkeypatch):
    from icarus.experiments import learned_sensing, practice

    monkeypatch.setattr(learned_sensing, "_RUNS", 2)
    monkeypatch.setattr(practice, "PERIODS", (2, 15))
    findings = icarus.reproduce("selective-sensing", out="found", repeats=3)
    holds = {claim.claim: claim.holds for claim in findings.claims}
    assert holds["pole: ten runs lower the chance of a read, by"]
    assert holds["clean pole: predictive stays up and reads at most 0.01"]
    assert not holds["pole: with a shorter one it reads less, by"]
    assert len(list(findings.folder.glob("figure-*.png"))) == 9
