"""PettingZoo's parallel environments, against plain loops over them."""

from collections import Counter
from pathlib import Path

import numpy as np
import pettingzoo
import pytest
from support import outside

import icarus
from icarus.environments.adapters.journal import episode_seed

COOK = """
[sensors]
heat = 1
number = { info = "number" }
[sensing]
policy = "learned"
[[states]]
name = "cooking"
action = "1 + (heat > 0.3 + number / 2)"
[[states]]
name = "never"
when = "heat > 2"
action = 1
"""
WAITER = '[sensors]\ntip = "tip"\n[[states]]\nname = "waiting"\naction = "2 * tip"'


@pytest.fixture
def team(write_agent):
    cook, waiter = write_agent(COOK).name, write_agent(WAITER).name
    return write_agent(f'[environment]\npettingzoo = "outside:Shifts"\n[roles]\ncook = "{cook}"\nwaiter = "{waiter}"')


def stints(world, episodes, seed):
    """Each agent's returns, from when it joins until it leaves."""
    env, earned, ended = outside.Shifts(), Counter(), {}
    for episode in range(episodes):
        seen, _ = env.reset(seed=episode_seed(seed, world, episode))
        while acting := env.agents:
            actions = {name: 1 + int(seen[name][1] > 0.3 + int(name[-1]) / 2) for name in acting if name != "waiter"}
            actions |= {"waiter": 2 * seen["waiter"]["tip"][None]} if "waiter" in acting else {}
            seen, rewards, *_ = env.step(actions)
            earned.update(rewards)
            for name in set(acting) - set(env.agents):
                ended.setdefault(name, []).append(earned.pop(name))
    return ended


def test_agents_join_and_leave_in_their_roles(run, team, layout):
    result = run(team, agents=12, episodes=3, seed=7, cohorts=1 if layout == "split" else 3, layout=layout)
    expected = {}
    for world in range(3):
        names = {"cook_0": ("cook", 3 * world), "cook_1": ("cook", 3 * world + 1), "waiter": ("waiter", world)}
        expected |= {names[name]: returns for name, returns in stints(world, 3, 7).items()}
    assert result.episodes.groupby(["role", "agent"])["return"].agg(list).to_dict() == expected
    assert (result.agents, result.agent_steps, result.finished_episodes) == (12, 9 * (9 + 4 + 5), 9 * 4)
    assert result.metrics["mean_return@waiter"] == pytest.approx(
        np.mean([expected["waiter", each] for each in range(3)])
    )
    assert {"sensing@cook", "motor@waiter"} < {actor["module"] for actor in result.actors}


def test_resuming_at_any_step_changes_nothing(run, team):
    icarus.check(team)
    whole, result = run(team, agents=8, episodes=2), run(team, agents=8, episodes=2, steps=1)
    for file in team.parent.glob("*.toml"):  # the run has its own copies
        file.write_text(file.read_text().replace("2 * tip", "tip"))
    for steps in (3, 4, 8, 9, 12, 18, 30):
        result = icarus.resume(result.folder, steps=steps, cohorts=1 + steps % 2)
    assert (result.fingerprint, result.metrics) == (whole.fingerprint, whole.metrics)
    assert result.episodes.equals(whole.episodes)


def test_each_role_has_its_own_overrides_and_memory(run, team):
    first = run(team, steps=50, overrides={"roles.waiter.states.0.action": 0, "roles.cook.memory.scope": "shared"})
    assert first.metrics["mean_return@waiter"] == 12
    assert [path.name for path in first.folder.glob("memory*")] == ["memory@cook"]
    assert (run(team, steps=5, memory=first.folder / "memory").folder / "start.memory@cook").exists()
    for slip in (first.folder, first.folder / "memory@cook"):
        with pytest.raises(icarus.UsageError, match=r"did you mean .*/memory\?"):
            run(team, steps=5, memory=slip)


def test_a_team_in_real_time(team, run, shared_ray):
    result = icarus.run(team, episodes=2, overrides={"time.rate": 100})
    assert result.episodes.steps.tolist() == run(team, episodes=2).episodes.steps.tolist()
    assert result.metrics["deadlines"] == 18


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ({"roles": {"cook": "agent0.toml"}}, "none of the .roles. is for the agent 'waiter'"),
        ({"roles.cook.sensors.heat": 2}, "roles.cook: agent0.toml: sensors.heat .overridden.: 2 is beyond"),
        ({"roles.chef.sensing.policy": "full"}, "no such role"),
        ({"roles.waiter": "absent.toml"}, "roles.waiter.*No such file"),
        ({"environment.pettingzoo": "sisl/persuit"}, "should be an id such as"),
        ({"environment.pettingzoo": "pettingzoo.sisl.pursuit.pursuit:env"}, "needs PettingZoo's parallel API"),
        ({"environment": {"world": "pole"}}, "roles: needs a PettingZoo environment"),
    ],
)
def test_a_mistake_is_named(team, overrides, cause):
    with pytest.raises(icarus.UsageError, match=cause):
        icarus.check(team, overrides=overrides)


def test_one_file_cannot_serve_different_spaces(write_agent):
    with pytest.raises(icarus.UsageError, match="'cook_0' and 'waiter' have different spaces"):
        icarus.check(write_agent(f'[environment]\npettingzoo = "outside:Shifts"\n{COOK}'))


def test_the_castle_is_defended(run):
    castle = Path(__file__).parents[1] / "examples/castle/castle.toml"
    result = icarus.resume(run(castle, steps=60, episodes=1).folder, steps=400)
    assert result.metrics["mean_return@archer"] > 4 and not result.metrics["interrupted_episodes"]


def test_pursuers_score_three_times_what_random_ones_do(run):
    env, random, total = (
        pettingzoo.make("parallel", "sisl/pursuit", urgency_reward=0, max_cycles=150),
        np.random.default_rng(0),
        0,
    )
    env.reset(seed=0)
    while env.agents:
        total += np.mean([*env.step({name: int(random.integers(5)) for name in env.agents})[1].values()])
    assert run("pursuit", episodes=1, overrides={"environment.options.max_cycles": 150}).mean_return > 3 * total > 0
