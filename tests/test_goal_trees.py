"""Tilde, FOIL, and the files and commands around them."""

import json
from itertools import product
from pathlib import Path
from random import Random

import numpy as np
import pytest

from icarus import GoalTree, UsageError
from icarus.actors.goals.bindings import ANY, Corpus, Table
from icarus.actors.goals.foil import foil_gain
from icarus.actors.goals.tilde import information_gain
from icarus.actors.memory import saved
from icarus.cli import app
from icarus.experiments.scenarios import EIGHT, FOUR, arrangements, shipments
from icarus.knowledge.examples import read_examples

ROOF = {"state": "(roof t) (top a) (top b) (on a c)", "goal": "(on t a)"}


def write(examples, name="towers.jsonl"):
    Path(name).write_text("".join(json.dumps(each) + "\n" for each in examples))
    return name


@pytest.mark.parametrize("seed", range(6))
def test_tables_of_bindings_agree_with_trying_every_object(seed):
    random, arities = Random(seed), {"p": 0, "q": 1, "r": 2, "s": 3}
    atoms = [(name, *objects) for name, arity in arities.items() for objects in product("abc", repeat=arity)]
    states = [{atom for atom in atoms if random.random() < 0.4} | {("t", each) for each in "abc"} for _ in range(4)]
    corpus = Corpus(
        read_examples([{"state": [f"({' '.join(a)})" for a in each]} for each in states], needs_goals=False)
    )

    def holds(test, state, objects):
        choices = product(*("abc" if variable == ANY else objects[variable - 1] for variable in test.variables))
        equal = {("=", each, each) for each in "abc"}
        return any((test.predicate, *each) in state | equal for each in choices) == test.positive

    table = start = Table(np.arange(4)[:, None], np.arange(4))
    tests = ()
    for _ in range(4):
        refinements = [each for each in corpus.refinements(table, 10**6) if len(each.rows)]
        for each in random.sample(refinements, min(12, len(refinements))):
            refined, longer = each.of(table), tests + each.tests
            expected = [
                [number, *(3 * number + "abc".index(name) for name in objects)]
                for number, state in enumerate(states)
                for objects in product("abc", repeat=refined.cells.shape[1] - 1)
                if all(holds(test, state, objects) for test in longer)
            ]
            assert sorted(refined.cells.tolist()) == sorted(corpus.matched(start, longer).cells.tolist()) == expected
        if refined.cells.shape[1] < 5:
            table, tests = refined, longer


def test_gains():
    # Quinlan's (1986) split of 14 days by humidity; and a literal that takes one right tuple from 1 in 16 to 1 in 4.
    assert information_gain(np.array([9, 5]), np.array([3, 4])) / 14 == pytest.approx(0.151, abs=0.001)
    assert foil_gain(np.array([1, 15]), np.array([1, 3])) == 2


def test_the_eight_scenarios_with_shuffled_names():
    assert GoalTree(arrangements(EIGHT, 600, 1)).accuracy(arrangements(EIGHT, 1_500, 2)) > 0.915


def test_mistaken_labels_do_little_harm():
    examples, others = arrangements(FOUR, 150, 1), Random(0)
    for example in examples[::15]:
        example["scenario"] = others.randint(1, 4)
    assert GoalTree(examples).accuracy(arrangements(FOUR, 200, 2)) > 0.97


def test_another_domain_without_scenarios_and_with_states_that_have_no_goal():
    predictions = GoalTree(shipments(100, 1)).predict(shipments(200, 2))
    assert np.mean([each.is_right for each in predictions]) > 0.95 and any(each.goal is None for each in predictions)


def test_a_goal_of_three_objects_among_many():
    def example(seed):
        names = [f"n{each}" for each in Random(seed).sample(range(30), 30)]
        facts = [f"(wants {a} {b}) (has {c} {b})" for a, b, c in zip(names[::3], names[1::3], names[2::3], strict=True)]
        return {"state": [*facts, f"(rich {names[0]})"], "goal": f"(not (withheld {names[2]} {names[1]} {names[0]}))"}

    assert GoalTree(map(example, range(20))).accuracy(map(example, range(20, 60))) == 1


def test_the_commands(capsys):
    def output(*arguments):
        assert not app(["goals", *arguments, "--memory", "m"], standalone_mode=False)
        return capsys.readouterr().out

    learned = json.loads(output("learn", write(arrangements(FOUR, 60, 0)), "--json"))
    assert learned["accuracy"] == 1 and "├─ yes: " in learned["tree"] and "\n  (on ?a ?b) if (" in learned["tree"]
    assert "saved in m as 'roof'" in output("learn", write([ROOF]), "--name", "roof")
    assert learned["tree"] in output("show") and "roof:" in output("show")
    fresh = arrangements(FOUR, 30, 1)
    predicted = json.loads(output("predict", write({"state": e["state"]} for e in fresh), "--name", "towers", "--json"))
    assert predicted["goals"] == [each["goal"] for each in fresh] and predicted["accuracy"] is None
    with pytest.raises(UsageError, match="line 1: 'top' has 2 arguments here, and 1"):
        GoalTree.load("m", "roof").predict(write([{"state": "(top a b)"}]))
    for name, message in ((None, "several goal trees"), ("rof", "did you mean 'roof'")):
        with pytest.raises(UsageError, match=message):
            GoalTree.load("m", name)


def test_a_file_as_people_save_it():
    shouted = json.dumps({key.upper(): value.upper() for key, value in ROOF.items()})
    Path("a.jsonl").write_bytes(f"\ufeff\r\n{shouted}\r\n  \r\n".encode())
    assert str(GoalTree("a.jsonl")) == str(GoalTree([ROOF]))


@pytest.mark.parametrize(
    ("example", "message"),
    [
        ({"state": "(on a b"}, "the key 'goal' is missing"),
        (ROOF | {"state": "(on a b"}, "state: line 1, column 1: this '.' is never closed"),
        (ROOF | {"goals": []}, "did you mean 'goal'"),
        (ROOF | {"state": "(on a) (roof t)"}, "'on' has . arguments here, and 2 elsewhere"),
        (ROOF | {"state": "(on ?x b)"}, "no variables"),
        (ROOF | {"state": "(not (on a b))"}, "only what holds"),
        (ROOF | {"goal": "(and (on a b) (on b c))"}, "a single fact"),
        (ROOF | {"goal": "(on a b) (on b c)"}, "give a list"),
        (ROOF | {"state": [["on", "a"]]}, "should be text"),
        (ROOF | {"goal": "(on t home)"}, "names 'home', but no rule could pick that out"),
        ([], "should be like"),
    ],
)
def test_mistakes_name_the_line(example, message):
    with pytest.raises(UsageError, match=f"^towers.jsonl: line 2: .*{message}"):
        GoalTree(write([ROOF, example]))


def test_a_tree_that_would_loop_is_refused():
    GoalTree(arrangements(FOUR, 10, 0)).save("m", "t")
    memory = saved.read(Path("m"))
    memory.goals["t"][0][0][5] = [0, 0]
    saved.write(Path("m"), memory)
    with pytest.raises(UsageError, match="m: damaged: a goal tree makes no sense"):
        GoalTree.load("m")
