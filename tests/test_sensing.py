"""The sensing module on scripted observations."""

import copy
import random

import numpy as np
import pytest
import structlog
from support.sensing_oracle import Oracle

from icarus import ActionSpace, Percepts, Sensing
from icarus.environments.binding import Binding
from icarus.environments.messages import Readings
from icarus.knowledge.agent import resolve
from icarus.knowledge.agent_file import AgentFile
from icarus.runtime.module import Cohort


def make_sensing(table, agents):
    table = {"environment": {"world": "unused"}, "motor": {"idle": 0}, **table}
    binding = Binding(resolve(AgentFile("test", None, table, ())), None, ActionSpace.box([-9], [9]), 1, False)
    return Sensing(Cohort(range(agents), range(agents), 0, structlog.get_logger()), binding)


def sense_whole(sensing, active, first, values):
    situation, reads = sensing.sense(Percepts(active, first, values, None))
    return situation.state.copy(), reads.mask.copy()


def sense_on_request(sensing, active, first, values):
    request = sensing.begin(Percepts(active, first, None, None))
    for _ in range(3):
        request = sensing.ask(Readings(np.where(request.mask, values, np.nan) if request.mask.any() else None))
    situation, reads = sensing.conclude(Readings(np.where(request.mask, values, np.nan)))
    return situation.state.copy(), reads.mask.copy()


def random_agent(seed):
    draw = random.Random(seed)
    sensors = [f"s{index}" for index in range(draw.choice([2, 4, 7, 70]))]

    def literals(counts):
        forms = ["{} > {:.2f}", "{} < {:.2f}", "{} + {other} > {:.2f}"]
        return [
            draw.choice(forms).format(draw.choice(sensors[-8:]), draw.uniform(-0.6, 0.6), other=draw.choice(sensors))
            for _ in range(draw.choice(counts))
        ]

    names = [f"state{index}" for index in range(draw.choice([1, 3, 6, 24]))]
    states = []
    for name in names:
        state = {"name": name, "when": literals([0, 1, 1, 2, 2, 3]), "effects": literals([0, 0, 1])}
        state |= {"priority": draw.choice([0, 0, 0, 1]), "action": draw.choice([0, 0, draw.choice(sensors)])}
        if draw.random() < 0.3:
            state["successors"] = [other for other in names if other != name and draw.random() < 0.4]
        states.append(state)
    learners = {f"learn_{what}": draw.random() < 0.8 for what in ("conditions", "durations", "successors")}
    policies = [{"policy": "full"}, {"policy": "every", "every": 3}, *[{"policy": "learned", **learners}] * 4]
    return {"sensors": {name: at for at, name in enumerate(sensors)}, "sensing": policies[seed % 6], "states": states}


def random_history(seed, sensors, steps=400, agents=3):
    """Slow waves, with resets, and with agents that sit out until their next episode."""
    draw = np.random.default_rng(seed)
    pace, phase = draw.uniform(0.02, 0.3, (2, agents, sensors))
    active = np.zeros(agents, bool)
    for step in range(steps):
        first = draw.random(agents) < np.where(active, 0.01, 0.3)
        active = first | (active & (draw.random(agents) > 0.005))
        yield active, first, np.sin(pace * step + 20 * phase)


@pytest.mark.parametrize("sense", [sense_whole, sense_on_request])
@pytest.mark.parametrize("seed", range(60))
def test_the_kernel_decides_and_reads_as_the_oracle_does(seed, sense):
    table = random_agent(seed)
    names = list(table["sensors"])
    sensing, oracles = make_sensing(table, 3), [Oracle(table) for _ in range(3)]
    for step, (active, first, values) in enumerate(random_history(seed, len(names))):
        states, reads = sense(sensing, active, first, values)
        assert not reads[~active].any()
        for agent in np.flatnonzero(active):
            state, read = oracles[agent].step(dict(zip(names, values[agent], strict=True)), first[agent])
            assert states[agent] == (-1 if state is None else state), step
            assert {names[column] for column in np.flatnonzero(reads[agent])} == read, step


@pytest.mark.parametrize("poison", [np.nan, 1e300, -1e300, "noise"])
def test_readings_that_were_not_asked_for_change_nothing(poison):
    noise, poisoned_count = np.random.default_rng(0), 0
    for seed in range(1, 24):
        table = random_agent(seed)
        clean, poisoned = make_sensing(table, 3), make_sensing(table, 3)
        for active, first, values in random_history(seed, len(table["sensors"])):
            states, reads = sense_whole(clean, active, first, values)
            junk = noise.normal(size=values.shape) if poison == "noise" else poison
            states_now, reads_now = sense_whole(poisoned, active, first, np.where(reads, values, junk))
            assert (states_now == states).all() and (reads_now == reads).all()
            poisoned_count += (~reads[active]).sum()
        np.testing.assert_equal(poisoned.save(), clean.save())
    assert poisoned_count > 100_000


def test_a_users_function_never_sees_a_reading_that_was_not_asked_for(monkeypatch):
    seen = set()
    monkeypatch.setattr(np, "spy", lambda values: seen.update(values.tolist()) or values, raising=False)
    table = one_state({"test": "spy(x) >= 0", "holds": 0.8}) | {"functions": {"spy": "numpy:spy"}}
    assert read_steps(table, range(13)) == [0, 4, 8, 12]
    assert seen == {0, 4, 8, 12}


def one_state(condition, **sensing):
    settings = {"policy": "learned", "learn_conditions": False, **sensing}
    return {"sensors": {"x": 0}, "sensing": settings, "states": [{"name": "only", "when": [condition]}]}


def play(table, values, resets=(0,)):
    sensing = make_sensing(table, 1)
    steps = [
        sense_whole(sensing, np.ones(1, bool), np.array([step in resets]), np.array([[value]], float))
        for step, value in enumerate(values)
    ]
    return sensing, [int(states[0]) for states, _ in steps], [bool(reads.any()) for _, reads in steps]


def read_steps(table, values, resets=(0,)):
    return np.flatnonzero(play(table, values, resets)[2]).tolist()


def test_the_papers_example_of_when_to_sense():
    """A probability of 0.4 means every cycle, and 0.8 every fourth, since 0.8^4 < 0.5 < 0.8^3."""
    assert read_steps(one_state("x > 0"), [1] * 5) == [0, 1, 2, 3, 4]
    assert read_steps(one_state({"test": "x > 0", "holds": 0.8}), [1] * 13) == [0, 4, 8, 12]


def test_every_counts_from_the_start_of_each_episode():
    assert read_steps(one_state("x > 0", policy="every", every=3), [1] * 12, resets=(0, 7)) == [0, 3, 6, 7, 10]


def test_successors_are_checked_from_one_deviation_before_the_mean():
    table = one_state({"test": "x > 0", "holds": 1.0})
    table["states"][0]["duration"] = {"mean": 10, "sd": 3}
    table["states"].append({"name": "next", "when": "x < 0"})
    assert read_steps(table, [1] * 10) == [0, 8, 9]


def test_nothing_is_learned_across_a_reset():
    table = {
        "sensors": {"x": 0},
        "sensing": {"policy": "learned"},
        "states": [{"name": "up", "when": "x > 0"}, {"name": "down", "when": "x < 0"}],
    }
    values = [1, 1, -1, -1, 1, 1, -1]
    learned = play(table, values, resets=(0, 2, 4, 6))[0].save()
    assert not learned["durations"].any() and not learned["successors"].any()
    assert learned["conditions"][0].tolist() == [[2 + 2, 5 + 2], [2 + 1, 5 + 1]]
    assert play(table, values)[0].save()["successors"].any()


def two_states(first, second):
    states = [{"name": "a", "when": "x > 0", **first}, {"name": "b", **second}]
    return {"sensors": {"x": 0}, "states": states}


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ({}, {}, "aabaa"),  # ties go to the earlier state, without flapping
        ({}, {"when": "x > 1", "priority": 1}, "ab-ab"),
        ({"successors": ["b"]}, {"when": "x > 1", "successors": []}, "ab-ab"),  # a declared successor takes over
        ({"successors": []}, {"when": "x > 1", "priority": 1}, "aa-aa"),  # an undeclared one does not interrupt
        ({"effects": "x < 2"}, {"priority": -1}, "abbab"),
    ],
)
def test_which_state_is_active(first, second, expected):
    states = play(two_states(first, second), [1, 2, -1, 1, 2])[1]
    assert "".join("ab-"[state] for state in states) == expected


@pytest.mark.parametrize("policy", ["full", "learned"])
def test_a_successor_that_was_only_learned_does_not_interrupt(policy):
    table = two_states({"when": "x < 3", "successors": []}, {"when": "x > 1", "successors": []})
    table["sensing"] = {"policy": policy, "learn_conditions": False}
    states = play(table, [1, 2, 3, 2] * 5)[1]
    assert "".join("ab"[state] for state in states) == "aabb" * 5


@pytest.mark.parametrize("policy", ["full", "learned"])
def test_declared_successors_stay_first_whatever_has_followed_before(policy):
    table = two_states({"when": "x == 0", "successors": ["c"]}, {"when": "x > 0", "successors": ["a"]})
    table["states"].append({"name": "c", "when": "x > 1"})
    table["sensing"] = {"policy": policy, "learn_conditions": False}
    assert "".join("abc"[state] for state in play(table, [0, 1, 0, 2])[1]) == "abac"


def test_a_cohort_of_several_blocks_gives_each_agent_its_own_result():
    table = random_agent(2)
    small, large = make_sensing(table, 3), make_sensing(copy.deepcopy(table), 2_400)
    for active, first, values in random_history(2, len(table["sensors"]), steps=100):
        states, reads = sense_whole(small, active, first, values)
        many = sense_whole(large, np.tile(active, 800), np.tile(first, 800), np.tile(values, (800, 1)))
        assert (many[0] == np.tile(states, 800)).all() and (many[1] == np.tile(reads, (800, 1))).all()
