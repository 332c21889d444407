"""Reading PDDL as people write it, and refusing the rest by name and place."""

from pathlib import Path

import pytest

from icarus import Planner, UsageError

DOMAIN = """; a comment (with a parenthesis
(define (domain Rooms)
  (:types hall study - room  robot)
  (:constants Home - hall)
  (:predicates (at ?r - robot ?x - (either hall study)) (door ?x ?x - room) (tidy ?x))
  (:functions (total-cost) (length ?a ?b - room) - number)
  (:action GO
    :parameters (?r - robot ?a ?b -room)
    :precondition (and (at?r?a) (door ?a ?b))
    :effect (and (not (at ?r ?a)) (AT ?r ?b) (increase (total-cost) (length ?a ?b)))))
"""
PROBLEM = """(define (problem one) (:domain rooms)
  (:objects R - robot  den - study  way - hall)
  (:init (at r home) (door home den) (door home way) (door way den) (door den home) (not (tidy den))
    (= (length home den) 9) (= (length home way) 1) (= (length way den) 2.5) (= (total-cost) 0))
  (:goal (at r den))
  (:metric minimize (total-cost)))
"""


@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        lambda text: text.upper().encode(),
        lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode(),
        lambda text: text.replace("\n", "\r").replace("  ", "\t").encode(),
        lambda text: ('; café\n(in-package "PDDL")\n' + text).encode("latin-1"),
    ],
    ids=["clean", "capitals", "windows", "old mac", "old benchmark"],
)
def test_the_cheapest_plan_however_the_files_are_saved(save):
    Path("d.pddl").write_bytes(save(DOMAIN))
    Path("p.pddl").write_bytes(save(PROBLEM))
    plan = Planner("d.pddl").plan("p.pddl")
    assert (plan.steps, plan.cost) == (["(go r home way)", "(go r way den)"], 3.5)


def test_an_action_whose_cost_has_no_value_does_not_apply():
    back = PROBLEM.replace("(at r home)", "(at r den)").replace("(:goal (at r den))", "(:goal (at r home))")
    assert Planner(DOMAIN).plan(back).status == "unsolvable"


def test_an_unsolvable_problem_names_what_is_odd():
    reason = Planner(DOMAIN).plan(PROBLEM.replace("R - robot ", "").replace("way - hall", "way - hall r")).reason
    assert reason == "nothing leads to (at r den); in (at r den), 'r' is not of the type robot"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("(door ?a ?b))", "(dor ?a ?b))", "line 9, column 34: unknown predicate 'dor'; did you mean 'door'"),
        ("(door ?a ?b))", "(door ?a))", "line 9, column 33: 'door' takes 2 arguments, not 1"),
        ("(door ?a ?b))", "(door ?a ?c))", r"line 9, column 42: unknown variable \?c"),
        ("(door ?a ?b))", "(door ?a b))", r"line 9, column 42: 'b' is no constant.*is a '\?' missing"),
        ("?b -room", "?b - rooom", "line 8, column 37: unknown type 'rooom'; did you mean 'room'"),
        (":precondition", ":preconditions", "line 9, column 5: unknown key ':preconditions'"),
        ("(tidy ?x))", "(tidy ?x)", r"line 5, column 3: this '\(' is never closed"),
        ("(tidy ?x))", "(tidy ?x)))", r"line 10, column 86: this '\)' closes nothing"),
        ("(door ?a ?b))", "(door ?a ?b)", r"line 9, column 19: this '\(' is never closed"),
        ("(:action GO", "(:durative-action GO", "line 7, column 3: not supported: durative actions"),
        ("(door ?a ?b))", "(> (length ?a ?b) 2))", "line 9, column 33: not supported: numeric conditions"),
        ("(door ?a ?b))", "(= (length ?a ?b) 2))", "not supported: numeric conditions"),
        ("(increase (total-cost)", "(decrease (length ?a ?b)", "not supported: numeric effects"),
        ("(length ?a ?b))))", "(* 2 (length ?a ?b)))))", "not supported: arithmetic"),
        ("(AT ?r ?b)", "(oneof (at ?r ?b) (tidy ?b))", "not supported: nondeterminism"),
        ("(AT ?r ?b)", "(or (at ?r ?b))", "'or' cannot be an effect"),
        ("(:action", "(:derived (odd) (not (odd))) (:action", "'odd' depends on its own negation"),
        ("(door ?a ?b))", "(not " * 200 + "(tidy ?a)" + ")" * 201, "nested at most 100 deep"),
        ("(domain Rooms)", "(problem Rooms)", "expected a domain, not 'problem'"),
        (DOMAIN, "; nothing", r"line 1, column 1: expected 'define \(domain NAME\)"),
    ],
)
def test_mistakes_in_a_domain(old, new, message):
    Path("d.pddl").write_text(DOMAIN.replace(old, new))
    with pytest.raises(UsageError, match=rf"^d\.pddl: .*{message}"):
        Planner("d.pddl").plan(PROBLEM)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("(at r den)", "(at r dem)", "line 5, column 16: unknown object 'dem'; did you mean 'den'"),
        ("(:goal (at r den))", "", "has no :goal"),
        ("(at r home)", "(at 10 (tidy den))", "not supported: timed initial literals"),
        ("(at r home)", "(tidy den)", r"\(tidy den\) is also said to hold"),
        ("(at r den)", "(preference p (at r den))", "not supported: preferences"),
        ("(:metric", "(:constraints (always (tidy den))) (:metric", "not supported: trajectory constraints"),
        ("den - study", "den \N{EN DASH} study", "line 2, column 28: an object cannot be called"),
        ("minimize", "maximize", "not supported: any metric but"),
        (" 9)", " -9)", "a cost must be a number from 0"),
    ],
)
def test_mistakes_in_a_problem(old, new, message):
    Path("p.pddl").write_text(PROBLEM.replace(old, new))
    with pytest.raises(UsageError, match=rf"^p\.pddl: .*{message}"):
        Planner(DOMAIN).plan("p.pddl")


def test_no_damage_to_a_file_gives_anything_but_a_message_or_a_plan():
    words, refused = DOMAIN.replace("(", " ( ").replace(")", " ) ").partition("\n")[2].split(), 0
    for place in range(len(words)):
        for substitute in ("", "( )", "-", "?x", f"( {words[place]} )"):
            try:
                Planner(" ".join(["; damaged\n", *words[:place], substitute, *words[place + 1 :]])).plan(PROBLEM)
            except UsageError:
                refused += 1
    assert refused > 3 * len(words)
