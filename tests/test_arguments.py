"""Slips in the arguments of the Python API."""

import numpy as np
import pytest

import icarus


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return icarus.run("pole", agents=2, steps=5, layout="inline", out=tmp_path_factory.mktemp("run") / "run").folder


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda run: icarus.run("pole", trace=0),
            "trace: should be a list in which each item is a whole number, not 0",
        ),
        (lambda run: icarus.run("pole", overrides=["sensing.policy=full"]), "overrides: should be a dict in which"),
        (lambda run: icarus.run("pole", overrides={1: 2}), "overrides: should be a dict in which each key is text"),
        (lambda run: icarus.run("pole", memory=icarus.load(run).memory), "memory: .* not a Memory; .* file `memory`"),
        (lambda run: icarus.run("pole", on_start=3), "on_start: should be a function, not 3"),
        (lambda run: icarus.run(None), "agent: should be text, or a path, not None"),
        (lambda run: icarus.explain(run, step=3.0), "step: should be a whole number, not 3.0"),
        (
            lambda run: icarus.explain(icarus.load(run)),
            "run: should be .* not a Result; .* `result.folder`",
        ),
        (lambda run: icarus.resume(icarus.load(run)), r"not a Result; .*`result\.folder`"),
        (lambda run: icarus.Skills([1]), "arm: should be a dict"),
        (lambda run: icarus.Planner(3), "domain: should be text, or a path, not 3"),
        (lambda run: icarus.send(run, "(on a b)", priority="1"), "priority: should be a number"),
        (lambda run: icarus.report(run, agents=1), "agents: should be a list"),
        (lambda run: icarus.report(run, agents="0"), "agents: should be a list"),
        (lambda run: icarus.render(run, "a.gif", steps="3"), "steps: should be a whole number, not '3'"),
        (lambda run: icarus.send(run, ("on", "a", "b")), "goal: should be text"),
        (lambda run: icarus.sweep("pole", ["seed"]), "vary: should be a dict"),
        (lambda run: icarus.sweep("pole", workers=True), "workers: should be a whole number, not True"),
        (lambda run: icarus.Memory(run / "memory", depth=None), "depth: should be a whole number, not None"),
        (lambda run: icarus.Session("pole").step(1.5), "count: should be a whole number, not 1.5"),
    ],
)
def test_an_argument_of_the_wrong_kind_is_named(folder, call, message):
    with pytest.raises(icarus.UsageError, match=message):
        call(folder)


def test_numpy_numbers_and_iterators_serve(tmp_path):
    options = {"agents": np.int64(3), "steps": 4, "layout": "inline"}
    for name, trace in {"array": np.arange(2), "iterator": iter([0, 1])}.items():
        run = icarus.run("pole", trace=trace, out=tmp_path / name, **options).folder
        assert icarus.explain(run, agent=np.int32(1), step=np.int64(2)).source == "trace"
