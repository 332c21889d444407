"""The policy `predictive`."""

import numpy as np
import pytest
from test_determinism import outcome
from test_sensing import make_sensing

import icarus
from icarus import Percepts
from icarus.actors.memory import saved
from icarus.actors.sensing import dynamics, kalman

PREDICTIVE = {"sensing.policy": "predictive"}
LONG = {"environment.options.cycles": 1_000}
ROUGH = {"environment.options.disturbance": 0.02, "environment.options.noise": 0.002}


def watch(values, when="s0 > 0", costs=(), **settings):
    """What one agent holds and reads of a script, which has a row for each step."""
    sensors = {f"s{at}": {"at": at, "cost": cost} for at, cost in enumerate(costs or [1.0] * values.shape[1])}
    states = [{"name": "on", "when": when, "action": "1 + 0 * s0"}, {"name": "off", "action": 0}]
    sensing = make_sensing({"sensors": sensors, "states": states, "sensing": {"policy": "predictive", **settings}}, 1)
    held, reads = [], []
    for step, row in enumerate(values):
        situation, mask = sensing.sense(Percepts(np.array([True]), np.array([step == 0]), row[None].copy(), None))
        held.append(situation.readings[0].copy())
        reads.append(mask.mask[0].copy())
    return np.array(held), np.array(reads)


def circle(steps, speed=0.05):
    return np.column_stack([np.sin(speed * np.arange(steps)), np.cos(speed * np.arange(steps))])


def test_the_regression_is_least_squares():
    random = np.random.default_rng(0)
    causes = random.normal(3, 1, (400, 5))
    changes = causes @ random.normal(size=(5, 5)) + 2 + random.normal(0, 0.01, (400, 5))
    model = dynamics.new_dynamics(1, 1, 5, 5)

    @icarus.runtime.kernels.numba.njit
    def teach(model, causes, lessons, table):
        for step in range(len(causes)):
            dynamics.learn(model, 0, 0, causes[step], lessons[step], 1.0)
        dynamics.fit(model, 0, 0, 5, table)

    teach(model, causes, np.hstack([causes, changes]), np.zeros((10, 10)))
    slopes = np.linalg.lstsq(rows := np.column_stack([causes, np.ones(400)]), changes)[0]
    assert model.slopes[0, 0] == pytest.approx(slopes.T, abs=1e-4)
    assert model.scatter[0, 0] == pytest.approx(np.cov((changes - rows @ slopes).T), abs=3e-6)


def test_a_reading_conditions_the_belief_as_for_any_gaussian():
    root = np.random.default_rng(1).normal(size=(4, 4))
    covariance, belief = root @ root.T, kalman.new_belief(1, 4, 4)
    belief.covariance[0], belief.age[:] = covariance, 3
    icarus.runtime.kernels.numba.njit(lambda belief: kalman.correct(belief, 0, 2, 1.5, 0.25))(belief)
    gain = covariance[:, 2] / (covariance[2, 2] + 0.25)
    assert belief.mean[0] == pytest.approx(1.5 * gain)
    assert belief.covariance[0] == pytest.approx(covariance - np.outer(gain, covariance[2]))


@pytest.mark.parametrize("gap", [20, 150])
def test_what_can_be_predicted_is_read_only_after_the_longest_gap(gap):
    held, reads = watch(values := circle(1_500), gap=gap)
    assert reads[:500].all()
    assert np.diff(np.flatnonzero(reads[520:, 0])).tolist()[-3:] == [gap] * 3
    assert np.abs(held - values).max() < 0.02


def test_a_reading_that_was_not_asked_for_changes_nothing():
    values = circle(900) + np.random.default_rng(2).normal(0, 0.01, (900, 2))
    held, reads = watch(values)
    assert 0 < reads[600:].mean() < 0.5
    again = watch(np.where(reads, values, np.nan))
    assert (again[0] == held).all()
    assert (again[1] == reads).all()


def test_it_reads_more_near_a_decision_than_far_from_one():
    walk = np.random.default_rng(3).normal(0, 0.05, (2_000, 1)).cumsum(axis=0)
    walk = np.abs((walk + 1) % 4 - 2) - 1
    reads = watch(walk)[1][600:, 0]
    near = np.abs(walk[600:, 0]) < 0.1
    assert reads[near].mean() > 3 * reads[~near].mean()


def test_a_surprise_makes_it_read_and_learn_anew():
    values = np.concatenate([circle(1_000), circle(1_000, 0.11)])
    held, reads = watch(values, gap=50)
    assert reads[1_000:1_200].mean() > 5 * reads[800:1_000].mean()
    assert reads[1_700:].mean() < 0.05
    assert np.abs(held - values)[1_700:].max() < 0.1


def test_filtering_is_nearer_the_truth_than_the_readings():
    truth = circle(1_500)
    values = truth + np.random.default_rng(4).normal(0, 0.05, truth.shape)
    held, reads = watch(values, gap=1)
    assert reads.all()
    assert (held - truth)[700:].std() < 0.6 * (values - truth).std()


@pytest.mark.parametrize("dear", [0, 1])
def test_the_dearer_of_two_like_sensors_is_read_less(dear):
    values = np.sin(np.random.default_rng(5).normal(0, 0.1, (2_500, 2)).cumsum(axis=0))
    rates = watch(values, "s0 + s1 > 0", [1.0 + 19 * (at == dear) for at in range(2)])[1][600:].mean(axis=0)
    assert rates[dear] < 0.5 * rates[1 - dear]


def test_a_budget_is_never_exceeded_and_goes_to_what_matters():
    walks = np.sin(np.random.default_rng(6).normal(0, 0.1, (4_000, 3)).cumsum(axis=0))
    reads = watch(walks, budget=1)[1]
    assert reads.sum(axis=1).max() == 1
    assert reads[2_000:, 0].mean() > 3 * reads[2_000:, 1:].mean()


def test_whole_numbers_stay_whole_and_infinity_is_survived():
    values = np.column_stack([circle(1_400)[:, 0], np.arange(1_400) // 7 % 3])
    values[490:560, 0] = np.inf
    held, reads = watch(values, "s0 > 0 and s1 == 1")
    assert set(held[:, 1]) == {0, 1, 2}
    assert reads[490:560].all()
    assert np.isfinite(held[561:]).all()


def test_a_counter_is_predicted_beyond_what_it_has_read():
    assert (watch(values := np.arange(900.0)[:, None], "s0 >= 700")[0] == values).all()


def test_what_often_jumps_is_often_read():
    values = (np.arange(3_000.0) // 40 % 2)[:, None]
    assert (watch(values)[0] == values)[1_000:].mean() > 0.8


def test_a_prediction_that_matches_no_state_is_checked_before_it_is_an_error(run):
    """MountainCar stops dead at its left wall, which a model of its motion overshoots."""
    states = [
        {"name": "left", "when": ["position >= -1.2001", "velocity <= 0"], "action": 0},
        {"name": "right", "when": ["position >= -1.2001", "velocity > 0"], "action": 2},
    ]
    result = run("mountain-car", agents=10, episodes=10, overrides=PREDICTIVE | {"states": states})
    assert (result.mean_return > -140, result.metrics["unmatched"]) == (True, 0)


def test_the_damped_pole_stays_up_on_a_hundredth_of_the_reads(run):
    memory = run("damped-pole", agents=5, episodes=10).folder / "memory"
    result = run("damped-pole", agents=200, episodes=1, seed=1, memory=memory, overrides=LONG)
    assert (result.mean_return, result.sensing_rate < 0.01, result.metrics["error"] < 0.005) == (1_000, True, True)
    assert saved.read(memory).know_how["models"].sensors == ["angle", "velocity"]


def test_cartpole_is_learned_under_a_budget_of_one_read(run):
    episodes = run("cartpole", agents=3, episodes=10, overrides=PREDICTIVE | {"sensing.budget": 1}).episodes
    assert (episodes["sensing_cost"] <= episodes["steps"]).all()
    assert episodes.query("episode == 9")["return"].mean() > 475


def test_a_formula_is_a_cause(run):
    states = [{"name": "steer", "action": "clip(-20 * angle - 4 * spin, -2, 2)"}]
    sensors, world = {"angle": 1, "spin": 2}, {"gymnasium": "Pendulum-v1"}
    overrides = PREDICTIVE | {"states": states, "sensors": sensors, "environment": world}
    slopes = saved.read(run("cartpole", steps=500, overrides=overrides).folder / "memory").know_how["models"]
    assert slopes.arrays["slopes"][0, 0, 1, [0, 2]] == pytest.approx([0.75, 0.15], abs=0.04)  # Gymnasium's equation


@pytest.mark.parametrize("settings", [{}, {"sensing.budget": 2, "sensing.learn_priorities": True}])
def test_one_result_in_any_cohorts_read_on_request_and_after_a_resume(run, write_agent, shared_ray, settings):
    options = {"agents": 7, "overrides": PREDICTIVE | ROUGH | settings}
    whole = run("pole", steps=1_300, **options)
    first = run("pole", steps=1_150, cohorts=3, **options)
    assert outcome(icarus.resume(first.folder, steps=1_300, layout="split", cohorts=1)) == outcome(whole)
    costly = run(write_agent("pole", environment='world = "trials:CostlyPole"'), steps=1_300, **options)
    assert costly.fingerprint == whole.fingerprint
    assert costly.metrics["true_reads"] == pytest.approx(3 * whole.sensing_rate)


def test_agents_that_plan_still_read_what_their_facts_need(run):
    results = [run("taxi", agents=3, steps=600, overrides=each) for each in ({}, PREDICTIVE)]
    assert results[0].mean_return == results[1].mean_return


@pytest.mark.parametrize(
    ("agent", "overrides", "message"),
    [
        ("pole", {"sensing.budget": 1}, "sensing: a budget needs the policy 'predictive'"),
        ("sorter", PREDICTIVE, "needs from 1 to 100 sensors, and there are 0"),
        ("forager", PREDICTIVE | {"sensing.budget": 1}, r"budget \(overridden\): should be at least"),
    ],
)
def test_mistakes(agent, overrides, message):
    with pytest.raises(icarus.UsageError, match=message):
        icarus.check(agent, overrides=overrides)


def test_models_of_other_sensors_are_refused(run):
    memory = run("damped-pole", steps=20).folder / "memory"
    with pytest.raises(
        icarus.UsageError, match=r"its models are for an agent with the states .* and the sensors angle, velocity"
    ):
        run("cartpole", steps=1, memory=memory, overrides=PREDICTIVE)
