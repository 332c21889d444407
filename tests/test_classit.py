"""The concept-formation kernels, against the paper's example and against slow, obvious versions of them."""

import random
from collections import Counter

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from support.classit_oracle import Oracle, deviation, numbers_in
from support.generated import classes, depth, described, furniture, table, without_class

import icarus
from icarus.actors.memory.hungarian import assign
from icarus.actors.memory.pool import new_pool


def ball(size, colour, texture):
    return {"size": size, "colour": colour, "texture": texture}


def test_the_papers_balls():
    concepts = icarus.Concepts()
    basketball = ball("large", "orange", "dimpled")
    softball, tennis_ball = ball("medium", "white", "soft"), ball("medium", "green", "soft")
    for each in (basketball, softball, tennis_ball):
        concepts.learn_one(each)
    n2, n3 = concepts.root.children
    assert (n2.count, n2.children) == (1, []) and n2.prototype() == basketball
    assert [child.prototype() for child in n3.children] == [softball, tennis_ball]

    golf_ball = ball("small", "orange", "dimpled")
    concepts.learn_one(golf_ball)
    n2, n3 = concepts.root.children
    assert n2.values == {"colour": {"orange": 2}, "size": {"large": 1, "small": 1}, "texture": {"dimpled": 2}}
    assert [child.prototype() for child in n2.children] == [basketball, golf_ball] and n3.count == 2

    marble = ball("small", "clear", "smooth")
    concepts.learn_one(marble)
    assert [child.count for child in concepts.root.children] == [2, 2, 1]
    assert concepts.root.children[2].prototype() == marble
    assert concepts.root.values["size"] == {"medium": 2, "small": 2, "large": 1}


def summed_up(members):
    values, numbers = {}, {}
    for name in {name for member in members for name in member if isinstance(name, str)}:
        texts = [member[name] for member in members if isinstance(member.get(name), str | set)]
        if counts := Counter(value for each in texts for value in (each if isinstance(each, set) else [each])):
            values[name] = counts
        if found := numbers_in(members, name):
            numbers[name] = pytest.approx((len(found), np.mean(found), deviation(found)), abs=1e-7)
    return len(members), values, numbers


def assert_same(concept, node):
    assert (concept.count, concept.values, concept.numbers) == summed_up(node.members)
    roles, expected = [(role.count, role.values, role.numbers) for role in concept.roles], map(summed_up, node.roles)
    assert len(roles) == len(node.roles) and all(role in roles for role in expected)
    for child, other in zip(concept.children, node.children, strict=True):
        assert_same(child, other)


def compared(rows, **options):
    oracle, concepts = Oracle(**options), icarus.Concepts(**options).learn_many(rows)
    for row in rows:
        oracle.learn(row)
    assert_same(concepts.root, oracle.root)
    return oracle, concepts


def growing(seed):
    """Attributes and values that first appear mid-stream, and one that turns from text to numbers."""
    rows = table(seed, 40, nominal=2, numeric=0) + table(seed + 1, 60, nominal=5, numeric=2, kinds=7)
    return [row | {"both": "text" if number % 3 else float(number)} for number, row in enumerate(rows)]


def relational(seed):
    draw = random.Random(seed)
    facts = [f"on-{one}-{other}" for one in "abcd" for other in "abcd"]
    return [{"holds": set(draw.sample(facts, draw.randint(1, 5))), "op": draw.choice("xyz")} for _ in range(90)]


STREAMS = {
    "nominal": lambda seed: table(seed, 120, nominal=6, numeric=0, kinds=9),
    "numeric": lambda seed: without_class(table(seed, 120, nominal=0, numeric=3)),
    "mixed, with gaps": lambda seed: table(seed, 120, missing=0.3),
    "sorted": lambda seed: [{"n": float(seed + 1) * number**1.01} for number in range(120)],
    "wild": lambda seed: [row | {"n0": -999.0} if n % 25 == seed else row for n, row in enumerate(table(seed, 120))],
    "growing": growing,
    "relational": relational,
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("stream", STREAMS)
def test_decisions_equal_the_oracles(stream, seed):
    options = [{}, {"acuity": 0.1, "cutoff": 0.0}, {"cutoff": 0.2, "weights": {"a0": 3, "n0": 0.25, "holds": 0.5}}]
    compared(STREAMS[stream](seed), **options[seed])


def test_the_oracle_meets_every_operator():
    rare_kinds = [{"a": str(number // 3), "b": str(number // 3)} for number in range(60)]
    oracle, _ = compared(table(5, 100, nominal=3, numeric=0, kinds=6) + rare_kinds + [{"c": "x"}] * 5)
    more, _ = compared([{"a": str(number // 2), "b": "x"} for number in range(120)])
    assert set(oracle.used + more.used) == {"place", "create", "merge", "split", "absorb", "rebalance"}


@pytest.mark.parametrize("seed", range(3))
def test_composite_decisions_equal_the_oracles(seed):
    oracle, concepts = compared(furniture(seed, 22))
    assert_same(concepts.root_of_parts, oracle.parts.root)


callable_assign = numba.njit(lambda work, rows, columns: assign(work, rows, columns))


@given(st.integers(0, 7), st.integers(0, 7), st.integers(0, 2**32), st.booleans())
def test_the_hungarian_method_agrees_with_scipy(rows, columns, seed, ties):
    gains = np.random.default_rng(seed).normal(size=(rows, columns))
    gains = gains.round() if ties else gains
    work = new_pool(0.5, 0.0).work
    work[1 : rows + 1, 1 : columns + 1] = gains
    best = gains[linear_sum_assignment(gains, maximize=True)].sum()
    assert callable_assign(work, rows, columns) == pytest.approx(best)


def test_one_at_a_time_is_the_same_as_a_batch():
    rows, concepts = growing(0) + relational(0) + furniture(0, 20), icarus.Concepts()
    for row in rows:
        concepts.learn_one(row)
    assert described(concepts.root) == described(icarus.Concepts().learn_many(rows).root)


def test_units_and_origins_do_not_matter():
    rows = table(0, 300)
    rescaled = [row | {"n0": 1024 * row["n0"], "n1": row["n1"] + 1e6} for row in rows]
    one, other = (icarus.Concepts().fit(each).predict_proba(each) for each in (rows, rescaled))
    assert one == pytest.approx(other, abs=1e-6)


@pytest.mark.parametrize(
    "rows",
    [
        sorted(table(0, 5_000, kinds=30), key=lambda row: (row["class"], row["n0"])),
        [{"n": float(number)} for number in range(5_000)],
        [{"n": 1.01**number} for number in range(5_000)],
        table(0, 50) * 100,
        [row | {"id": str(number)} for number, row in enumerate(table(0, 5_000))],
        [{"id": str(number)} for number in range(5_000)],
        [{"id": str(number // 5), "again": str(number // 5)} for number in range(5_000)],
    ],
    ids=["sorted", "rising", "exploding", "duplicates", "with an id", "only an id", "sorted groups"],
)
def test_the_tree_does_not_degenerate(rows):
    assert depth(icarus.Concepts().learn_many(rows).root) < 30


def test_an_identifier_costs_no_accuracy():
    rows = table(1, 1_500, kinds=8, noise=0.3)
    named = [row | {"id": f"no. {number}"} for number, row in enumerate(rows)]
    plain, with_id = (
        icarus.Concepts().fit(each[:1000]).score(each[1000:], classes(each[1000:])) for each in (rows, named)
    )
    assert with_id > plain - 0.02 > 0.8


def test_the_cutoff_and_acuity_bound_the_detail():
    def leaves(concept):
        return sum(map(leaves, concept.children)) or 1

    rows = table(0, 500, nominal=0)
    exact, usual, coarse = (leaves(icarus.Concepts(cutoff=cutoff).fit(rows).root) for cutoff in (0, 0.03, 0.3))
    assert 500 == exact > usual > coarse >= 4
    assert leaves(icarus.Concepts(acuity=0.05).fit(rows).root) > usual
    assert leaves(icarus.Concepts(cutoff=0).fit(rows[:7] * 20).root) == 7
