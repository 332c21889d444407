"""Learning the priorities of states from reward."""

import json

import pytest

import icarus
from icarus.actors.memory import saved
from icarus.experiments.future_sensing import recovery
from icarus.experiments.practice import FULL, new_pupils

LEARNING = {"sensing.learn_priorities": True}


def test_a_shuffled_agent_with_useless_states_recovers():
    with new_pupils("truck", FULL) as pupils:
        _, original, shuffled, learned = recovery(pupils, [("true", 1), ("hitch < 0", 0)], 10, 150, 100)
    assert shuffled < 0.8 * original
    assert learned > 0.95 * original


def test_trials_divide_an_endless_episode_and_the_ranking_is_shown(run, cli):
    """MountainCarContinuous charges for the square of the action."""
    states = [{"name": f"push-{force}", "action": force} for force in (0.2, 0.1, 0.0, 0.15)]
    world = {"gymnasium": "MountainCarContinuous-v0", "options": {"max_episode_steps": 10**6}}
    overrides = LEARNING | {"environment": world, "states": states, "sensing.trial": 3}
    memory = run("mountain-car", agents=4, steps=600, overrides=overrides).folder / "memory"
    assert json.loads(cli("concepts", "show", "--memory", memory, "--json").stdout)["ranking"][0] == "push-0.0"


def test_a_runs_last_episode_counts(run):
    memory = run("truck", episodes=2, overrides=LEARNING).folder / "memory"
    assert saved.read(memory).know_how["priorities"].arrays["returns"][0, 0] == 2


def test_computed_priorities_are_not_learned():
    with pytest.raises(icarus.UsageError, match="cannot go with a computed priority"):
        icarus.check(
            "pole",
            overrides=LEARNING
            | {"states.0.priority": "angle", "states.4.successors": None, "states.5.successors": None},
        )
