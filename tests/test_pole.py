"""The paper's pole, and its basic learning result."""

import numpy as np
import pytest
from gymnasium.envs.classic_control import CartPoleEnv

from icarus.environments.worlds.pole import Pole


def test_the_physics_is_gymnasiums_with_the_papers_step():
    pole, reference, everyone = Pole(range(1), 3, cycles=10_000), CartPoleEnv(), np.ones(1, bool)
    pole.reset(everyone)
    reference.tau, reference.kinematics_integrator = 0.005, "semi-implicit"
    reference.theta_threshold_radians, reference.x_threshold = 1.571, np.inf
    reference.state = np.array([0, 0, pole.observe()[0, 0], 0])
    for push in np.random.default_rng(0).integers(0, 2, 2_000):
        fallen = reference.step(int(push))[2]
        outcome = pole.step(np.array([[2.0 * push - 1]]), everyone)
        assert pole.observe()[0, :2] == pytest.approx(reference.state[2:], rel=1e-9, abs=1e-12)
        assert (outcome.terminated[0], outcome.reward[0]) == (fallen, not fallen)
        if fallen:
            break
    assert fallen


def test_starts_are_uniform_and_outside_forces_come_as_often_as_asked():
    count = 20_000
    pole, everyone = Pole(range(count), 0, disturbance=0.2), np.ones(count, bool)
    pole.reset(everyone)
    assert np.histogram(pole.observe()[:, 0], 4, (-0.1, 0.1))[0] / count == pytest.approx([0.25] * 4, abs=0.01)
    pole.step(np.zeros((count, 1)), everyone)
    shoves = np.histogram(pole.observe()[:, 2], [-35, -25, 25, 35])[0] / count
    assert shoves == pytest.approx([0.1, 0.8, 0.1], abs=0.01)


def curve(run, agents=500, **overrides):
    episodes = run("pole", agents=agents, episodes=10, overrides=overrides).episodes
    assert (episodes.steps == 100).all()
    return episodes.groupby("episode").mean()


def test_sensing_falls_below_two_thirds_in_ten_episodes_with_little_more_error(run):
    learned, full = curve(run, 20_000), curve(run, 20_000, **{"sensing.policy": "full"})
    for sensor in ("reads_angle", "reads_velocity"):
        assert learned[sensor][0] > 95
        assert learned[sensor][9] < 200 / 3
    assert learned.reads_acceleration[2] < 20
    assert (learned.error < 1.1 * full.error).all()
    assert learned.error[9] < 1.1 * learned.error[0]


@pytest.mark.parametrize("learner", ["conditions", "durations"])
def test_there_is_no_gain_without_this_learner(run, learner):
    assert curve(run, **{f"sensing.learn_{learner}": False}).reads_velocity[9] == 100


def test_successor_learning_spares_the_sensors_of_states_that_never_follow(run):
    overrides = {"states.4.when": ["acceleration > 100"]}
    with_it, without = curve(run, **overrides), curve(run, **overrides, **{"sensing.learn_successors": False})
    assert with_it.reads_acceleration[9] < 0.7 * without.reads_acceleration[9]


def test_no_pole_falls_in_long_episodes(run):
    result = run("pole", agents=200, episodes=2, overrides={"environment.options.cycles": 1_000})
    assert result.mean_return == 1_000
