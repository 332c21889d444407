"""The Gymnasium adapter, against plain loops over the same environments."""

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.classic_control import CartPoleEnv

import icarus

WOBBLY = """
[environment]
gymnasium = "CartPole-v1"
options = { max_episode_steps = 40 }
[sensors]
angle = 2
[[states]]
name = "right"
when = ["angle > 0"]
action = 1
[[states]]
name = "left"
when = ["angle <= 0"]
action = 0
"""
PENDULUM = """
[environment]
gymnasium = "Pendulum-v1"
[sensors]
cos = 0
sin = 1
spin = 2
[[states]]
name = "hold"
when = ["cos > 0.85"]
action = ["clip(-10 * sin - 2 * spin, -2, 2)"]
[[states]]
name = "swing"
when = ["cos <= 0.85"]
action = ["0.7 if spin > 0 else -2"]
"""
BLACKJACK = """
[environment]
gymnasium = "Blackjack-v1"
[sensors]
hand = 0
[[states]]
name = "play"
action = "hand < 17"
"""
LAKE = """
[environment]
gymnasium = "FrozenLake-v1"
[sensors]
cell = 0
[[states]]
name = "down"
when = "cell in (2, 6, 10)"
action = 1
[[states]]
name = "right"
action = 2
"""


def pendulum(seen):
    cos, sin, spin = seen.tolist()
    return np.float32([min(max(-10 * sin - 2 * spin, -2), 2) if cos > 0.85 else 0.7 if spin > 0 else -2])


CASES = {
    "discrete": (WOBBLY, "CartPole-v1", {"max_episode_steps": 40}, lambda seen: int(seen[2] > 0)),
    "box": (PENDULUM, "Pendulum-v1", {}, pendulum),
    "tuple": (BLACKJACK, "Blackjack-v1", {}, lambda seen: int(seen[0] < 17)),
    "random steps": (LAKE, "FrozenLake-v1", {}, lambda cell: 1 if cell in (2, 6, 10) else 2),
}


def plain_loop(name, options, policy, seed, agents, episodes):
    for agent in range(agents):
        env = gymnasium.make(name, **options)
        for episode in range(episodes):
            seen, _ = env.reset(seed=None if episode else seed + agent)
            steps, total, terminated, truncated = 0, 0.0, False, False
            while not (terminated or truncated):
                seen, reward, terminated, truncated, _ = env.step(policy(seen))
                steps, total = steps + 1, total + float(reward)
            yield [agent, episode, steps, total, terminated, truncated]


def rows(result):
    return result.episodes[["agent", "episode", "steps", "return", "terminated", "truncated"]].to_numpy().tolist()


@pytest.mark.parametrize("case", CASES)
def test_returns_are_exactly_those_of_a_plain_loop(run, write_agent, case):
    text, *plain = CASES[case]
    expected = list(plain_loop(*plain, seed=11, agents=6, episodes=4))
    result = run(write_agent(text), agents=6, episodes=4, seed=11, cohorts=2)
    assert rows(result) == expected
    assert result.agent_steps == sum(row[2] for row in expected)
    assert result.mean_return == pytest.approx(np.mean([row[3] for row in expected]))
    if case == "discrete":
        assert {(True, False), (False, True)} <= {(row[4], row[5]) for row in expected}


@pytest.mark.parametrize("case", CASES)
def test_resuming_replays_the_episode_under_way(run, write_agent, case):
    path = write_agent(CASES[case][0])
    whole, result = run(path, agents=5, steps=450), run(path, agents=5, steps=3)
    for steps, cohorts in ((200, 2), (333, 5), (450, 1)):
        result = icarus.resume(result.folder, steps=steps, cohorts=cohorts)
    assert (result.fingerprint, result.metrics) == (whole.fingerprint, whole.metrics)
    assert rows(result) == rows(whole)


def test_a_world_that_does_not_replay_has_its_episode_interrupted(run, write_agent, cli):
    path = write_agent("cartpole", environment='gymnasium = "trials:Unrepeatable-v0"')
    folder = run(path, agents=2, steps=70).folder
    assert "2 episodes were interrupted" in cli("resume", folder, "--steps", 120).stderr
    result = icarus.load(folder)
    episodes = result.episodes.query("agent == 1")
    assert episodes[["episode", "steps", "interrupted"]].to_numpy().tolist() == [[0, 50, 0], [1, 20, 1], [2, 50, 0]]
    assert (result.finished_episodes, result.mean_return, result.agent_steps) == (4, 50, 240)


def test_an_environment_with_another_kind_of_generator_runs_and_resumes(run, write_agent):
    path = write_agent("cartpole", environment='gymnasium = "trials:OldGenerator-v0"')
    first = run(path, steps=120)
    assert first.finished_episodes == 2
    assert icarus.resume(first.folder, steps=130).fingerprint == run(path, steps=130).fingerprint


def test_agents_that_have_finished_are_not_taken_for_lost(run, write_agent):
    first = run(write_agent(WOBBLY), agents=8, episodes=1, steps=39)
    assert 0 < first.finished_episodes < 8
    assert icarus.resume(first.folder, steps=50).finished_episodes == 8
    assert "warning" not in (first.folder / "logs/environment-0.jsonl").read_text()


def test_cartpole_scores_500(run):
    result = run("cartpole", agents=50, episodes=2)
    assert (result.mean_return, result.finished_episodes, result.sensing_rate) == (500, 100, 1)
    assert result.episodes.truncated.all() and not result.episodes.terminated.any()


def test_a_discrete_space_that_starts_elsewhere(run, write_agent):
    path = write_agent(BLACKJACK, environment='gymnasium = "trials:Echo-v0"')
    assert run(path, steps=3, overrides={"states.0.action": 6}).mean_return == 6
    with pytest.raises(icarus.UsageError, match="from 4 to 6"):
        run(path, overrides={"states.0.action": 0})


def test_an_environment_registered_by_the_calling_program(run, write_agent, layout, monkeypatch):
    class Generous(CartPoleEnv):
        def step(self, action):
            observation, _, *rest = super().step(action)
            return observation, 3.0, *rest

    spec = gymnasium.envs.registration.EnvSpec("Generous-v0", Generous, max_episode_steps=5)
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    path = write_agent("cartpole", environment='gymnasium = "Generous-v0"')
    assert run(path, episodes=1, layout=layout).mean_return == 15
