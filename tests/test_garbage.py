"""What runs leave in the program that has started them."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import pytest
from gymnasium.envs.classic_control import CartPoleEnv

import icarus
from icarus.runtime.garbage import collecting_seldom

ALIVE = weakref.WeakSet()


class Entangled(CartPoleEnv):
    def __init__(self, fails=False):
        super().__init__()
        self.itself, self.fails = self, fails
        ALIVE.add(self)

    def step(self, action):
        assert not self.fails
        return super().step(action)


gymnasium.register("Entangled-v0", Entangled)
OPTIONS = {"agents": 3, "steps": 2, "overrides": {"environment.gymnasium": "Entangled-v0"}}


def overlap():
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(lambda _: icarus.run("cartpole", layout="inline", **OPTIONS), range(10)))


def fail():
    overrides = OPTIONS["overrides"] | {"environment.options.fails": True}
    for _ in range(10):
        with pytest.raises(icarus.RunFailed):
            icarus.run("cartpole", layout="inline", **OPTIONS | {"overrides": overrides})


@pytest.mark.parametrize(
    "work",
    [
        lambda: icarus.sweep("cartpole", repeats=10, workers=1, **OPTIONS),
        lambda: [icarus.run("cartpole", layout="inline", **OPTIONS) for _ in range(10)],
        overlap,
        fail,
    ],
    ids=["sweep", "runs", "overlapping", "failing"],
)
def test_the_environments_of_finished_runs_are_freed(work):
    gc.collect()
    with collecting_seldom():  # as under the command line
        work()
        assert len(ALIVE) < 6


def test_overlapping_runs_give_the_thresholds_back():
    usual, first, second = gc.get_threshold(), collecting_seldom(), collecting_seldom()
    first.__enter__(), second.__enter__()
    first.__exit__(None, None, None)
    assert gc.get_threshold() != usual
    second.__exit__(None, None, None)
    assert gc.get_threshold() == usual
