"""The fire world, its agent, the noting of anomalies, and the experiment."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from support.agents import agent_of

import icarus
from icarus import GoalTree, UsageError
from icarus.actors.goals.a_distance import Streams
from icarus.actors.goals.neural_gas import adapt, new_gas
from icarus.cli import app
from icarus.environments.worlds.fire import Fire
from icarus.knowledge.inference import Situation, Universe
from icarus.knowledge.schema import AnomaliesSection

EARLY = {"environment.options.quiet": 45, "anomalies.calibration": 40, "environment.options.sentence": 20}


def test_the_world_does_what_the_agents_domain_says():
    base, random = agent_of("firefighter").planning.base, np.random.default_rng(0)
    world, everyone, legal = Fire(range(200), 0, squares=4, quiet=0, spell=1), np.ones(200, bool), set()
    world.reset(everyone)
    for step in range(60):
        world._chance = 0.5 * (step < 5)
        before, actions = world.scenes(), random.integers([6, 7, 7], size=(200, 3))
        world.step(actions.astype(float), everyone)
        for old, new, (number, *places) in zip(before, world.scenes(), actions, strict=True) if step >= 5 else ():
            objects, operator = {name: (kind,) for name, kind in old.objects.items()}, [*base.domain.operators][number]
            universe = Universe(base._replace(objects=objects, facts=old.facts))
            atom = (operator, *[[*objects][each] for each in places][: len(base.domain.operators[operator].parameters)])
            situation = Situation(universe, universe.start)
            legal |= {operator} if situation.allows(atom) else set()
            assert new.facts == (situation.after(atom) | universe.static.facts if situation.allows(atom) else old.facts)
    assert len(legal) == 6


@pytest.mark.parametrize(("squares", "score"), [(3, 5 * (4 + 3)), (5, None)])
def test_its_learned_goals_are_a_builders(run, squares, score):
    world = {"environment.options": {"squares": squares, "length": 60, "chance": 0}}
    ordered = world | {"generators": [], "environment.options.orders": True}
    own, given = (run("firefighter", agents=5, steps=60, overrides=each) for each in (world, ordered))
    assert own.fingerprint == given.fingerprint and own.mean_return == (score or own.mean_return) > 30


def test_it_learns_who_the_arsonist_is(run):
    overrides = EARLY | {"environment.options.suspects": 4, "explanations.arson.watch": 15}
    changes = run("firefighter", agents=12, steps=300, overrides=overrides).goals.query("source == 'arson'")
    late = changes.query("event == 'posted' and step > 150").groupby("agent").goal
    assert (late.nunique() == 1).all() and (late.size() > 3).all() and late.first().nunique() > 2


def test_one_result_on_every_layout(run, shared_ray):
    options = {"agents": 10, "steps": 90, "overrides": EARLY}
    inline, split = run("firefighter", **options), run("firefighter", layout="split", **options)
    packed = icarus.resume(run("firefighter", **options | {"steps": 50}).folder, steps=90, layout="packed", cohorts=2)
    for other in (split, packed):
        assert other.fingerprint == inline.fingerprint and other.goals.equals(inline.goals)
    assert {"goals", "meta"} < {actor["module"] for actor in split.actors}
    assert len({actor["pid"] for actor in split.actors}) == len(split.actors)


def test_trees_and_calibration_come_from_a_memory(run):
    quiet = run("firefighter", agents=2, steps=101, overrides={"environment.options.chance": 0}).folder / "memory"
    assert "(holding ?a)" in str(GoalTree.load(quiet, "build"))
    options = {"agents": 3, "overrides": {"generators.build.examples": [], "environment.options.quiet": 0}}
    resumed = icarus.resume(run("firefighter", steps=3, memory=quiet, **options).folder, steps=30)
    assert resumed.anomalies.agent.tolist() == [0, 1, 2] and len(resumed.goals.query("source == 'build' and step > 9"))
    with pytest.raises(UsageError, match="calibrated with another window"):
        run("firefighter", memory=quiet, overrides={"anomalies.window": 10})


@pytest.mark.parametrize("seed", range(3))
def test_a_distance_equals_its_definition(seed):
    random, window, calibration = np.random.default_rng(seed), 5, 30
    moves = random.integers(-2, 3, (90, 2)) * (random.random((90, 2)) < np.linspace(0.05, 0.9, 90)[:, None])
    streams, bins = Streams(AnomaliesSection(window=window, calibration=calibration), 1, 2), np.sign(moves)

    def distance(predicate, end, value):
        p, q = (np.mean(part[:, predicate] == value) for part in (bins[end - window : end], bins[:calibration]))
        return abs(p - q) / math.sqrt(min((p + q) / 2, 1 - (p + q) / 2)) if p != q else 0

    ends, alarms = range(window, calibration + 1), 0
    thresholds = [1.25 * max(distance(each, end, value) for end in ends for value in (-1, 0, 1)) for each in (0, 1)]
    for end, counts in enumerate(moves.cumsum(axis=0), 1):
        rows, found, limits = streams.step(counts[None], np.ones(1, bool))
        expected = [
            (distance(each, end, v), thresholds[each]) for each in (0, 1) for v in (-1, 0, 1) if end > calibration
        ]
        assert np.abs(found)[np.abs(found) > limits].sum() == pytest.approx(
            sum(each for each, threshold in expected if each > threshold)
        )
        alarms += len(rows)
    assert alarms


def test_the_gas_gives_each_cluster_a_node_and_grows_along_a_ring():
    random, gas, rows = np.random.default_rng(0), new_gas(2, 12, 3), np.arange(2)
    met, winners = set(), np.zeros(2, int)
    for _ in range(3_000):
        kind, angle = random.integers(3), random.uniform(0, 2 * np.pi)
        adapt(
            gas,
            rows,
            np.array([np.eye(3)[kind] + random.normal(0, 0.05, 3), [np.cos(angle), np.sin(angle), 0]]),
            winners,
        )
        met.add((kind, winners[0]))
    assert len(met) == gas.sizes[0] == 3 and gas.sizes[1] >= 5
    assert np.linalg.norm(gas.nodes[1, : gas.sizes[1]], axis=1).min() > 0.85


@pytest.mark.long
def test_reproduce(capsys):
    assert not app(["reproduce", "goal-generation", "--repeats", "1", "--out", "out", "--json"], standalone_mode=False)
    claims = json.loads(capsys.readouterr().out)["claims"]
    assert len(claims) == 17 and all(each.keys() == {"claim", "paper", "measured", "holds"} for each in claims)
    assert all(each["holds"] is not False for each in claims[3:] if " s to learn" not in each["claim"])
    assert {"claims.csv", "confusion.png", "scores.png"} < {path.name for path in Path("out").iterdir()}
    with pytest.raises(UsageError, match="did you mean 'goal-generation'"):
        icarus.reproduce("goal-generating")
