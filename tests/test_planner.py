"""The planner, against a slow model of random domains and against outside validators."""

import json
import math
import re
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest
from support import towers
from support.random_domains import Model
from support.validators import is_valid

from icarus import Concepts, Planner, UsageError
from icarus.actors.memory import saved
from icarus.actors.memory.cases import Library, fullest
from icarus.actors.planning.budget import SLICE, Room
from icarus.actors.planning.daedalus import Experience
from icarus.actors.planning.job import Job
from icarus.actors.planning.solver import Solver
from icarus.knowledge.inference import Situation, Universe
from icarus.knowledge.pddl.domains import read_domain
from icarus.knowledge.pddl.problems import read_problem
from icarus.knowledge.pddl.syntax import Text

PUBLIC_DATA = Path(__file__).parents[2] / "shared" / "data" / "planning"
needs_public_data = pytest.mark.skipif(
    not PUBLIC_DATA.is_dir(), reason="the competitions' files are not beside this clone"
)


def test_random_adl_problems_agree_with_a_slow_model():
    lengths = []
    for seed in range(150):
        model = Model(seed)
        planner, cheapest = Planner(model.domain()), model.cheapest()
        plan = planner.plan(model.problem(), learn=True)
        assert plan.status == ("unsolvable" if cheapest is None else "solved"), seed
        if cheapest is not None:
            recalled = planner.plan(model.problem())
            assert model.cost_of(plan.steps) == plan.cost == cheapest and model.cost_of(recalled.steps) == recalled.cost
            universe = Universe(plan._posed)
            situation = Situation(universe, universe.start)
            for step in plan.actions:
                assert situation.allows(step)
                situation = Situation(universe, situation.after(step))
            assert situation.holds(plan._posed.goal, {}) and len(plan.trace) == len(plan.steps)
            lengths.append(len(plan.steps))
    assert 100 < len(lengths) < 140 and sum(length > 2 for length in lengths) > 25


def test_unsolvable_is_said_only_when_proved():
    planner, cycle = Planner(towers.DOMAIN, time_limit=0.2), "(and (on b0 b1) (on b1 b0))"
    small, large = (planner.plan(towers.problem(0, count, cycle)) for count in (4, 15))
    assert (small.status, small.steps, small.cost) == ("unsolvable", [], None) and small.expanded >= 125
    assert (large.status, large.reason) == ("out-of-budget", "the budget ran out")


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    planner, memory = Planner(towers.DOMAIN), tmp_path_factory.mktemp("trained") / "m"
    stages = [planner.plan(towers.problem(seed, 3 + seed // 2), learn=True).stage for seed in range(24)]
    assert stages[0] == "search" and set(stages[-5:]) == {"recall"}
    planner.save(memory)
    return memory


def test_search_gives_way_to_recall_on_larger_problems(trained):
    Path("d.pddl").write_text(towers.DOMAIN)
    novice, expert = Planner("d.pddl"), Planner("d.pddl", trained)
    for seed in range(100, 104):
        Path(f"{seed}.pddl").write_text(towers.problem(seed, 20))
        searched, recalled = novice.plan(f"{seed}.pddl"), expert.plan(f"{seed}.pddl")
        assert recalled.stage == "recall" and recalled.expanded <= 3 * len(recalled.steps) < searched.expanded
        assert len(recalled.steps) <= len(searched.steps)
        assert is_valid("d.pddl", f"{seed}.pddl", searched.steps) and is_valid("d.pddl", f"{seed}.pddl", recalled.steps)
    assert not is_valid("d.pddl", "103.pddl", recalled.steps[1:]) and not is_valid(
        "d.pddl", "103.pddl", recalled.steps[:-1]
    )


def work_on(domain, problem, library, budget=math.inf, room=10**9):
    """The job, and the work between its pauses, under a budget that is counted."""
    solver, spent = Solver(read_domain(Text("d", domain))), []

    def is_overdue(work):
        spent.append(work)
        return sum(spent) >= budget

    problem, experience = read_problem(Text("p", problem), solver.domain), Experience(solver.words, library)
    job = Job(solver, problem, None, experience, Room(room, is_overdue))
    for work in job.run((), 0):
        if job.status == "solved" or is_overdue(work):
            break
        if 2 * sum(spent) >= budget:
            job.hurry()
    return job, spent


def test_with_twice_the_budget_bad_advice_loses_no_problem(trained):
    exchanged = {"action stack": "action unstack", "action unstack": "action stack"}
    perverse = re.sub("action (un)?stack", lambda match: exchanged[match[0]], towers.DOMAIN)
    library, stages = Library.load(fullest(saved.read(trained).plans["blocks"])), set()
    for seed in range(4):
        needed = sum(work_on(perverse, towers.problem(seed, 25), Library())[1]) + 2 * SLICE
        job, _ = work_on(perverse, towers.problem(seed, 25), library, 2 * needed)
        assert job.status == "solved"
        stages.add(job.stage)
    assert "search" in stages
    assert (
        work_on(towers.DOMAIN, towers.problem(0, 4, "(and (on b0 b1) (on b1 b0))"), library)[0].status == "unsolvable"
    )


def test_the_trace_says_why():
    sussman = """(define (problem sussman) (:objects a b c) (:goal (and (on a b) (on b c)))
        (:init (on c a) (on-table a) (on-table b) (clear b) (clear c) (hand-empty)))"""
    assert [tuple(each.values()) for each in Planner(towers.DOMAIN).plan(sussman).trace] == [
        ("(unstack c a)", ["(holding c)"], 1),
        ("(put-down c)", ["(hand-empty)"], 2),
        ("(pick-up b)", ["(holding b)"], 3),
        ("(stack b c)", ["(on b c)"], None),
        ("(pick-up a)", ["(holding a)"], 5),
        ("(stack a b)", ["(on a b)"], None),
    ]


def test_replanning():
    planner = Planner(towers.DOMAIN)
    first = planner.plan(towers.problem(1, 4))
    assert len(planner.replan(after=2).steps) == len(first.steps) - 2
    assert planner.replan(remove="(hand-empty)").status == "unsolvable"
    assert planner.replan(add=[("hand-empty",)], goal="(holding b2)").steps[-1].split()[1].strip(")") == "b2"
    with pytest.raises(UsageError, match=r"add: line 1, column 8: unknown object 'b9'"):
        planner.replan(add="(clear b9)")
    for name, value in {"after": 1.5, "remove": [("on", 1, 2)], "goal": 3}.items():
        with pytest.raises(UsageError, match=f"{name}: should be"):
            planner.replan(**{name: value})


WIDE = """(define (domain wide) (:predicates (p ?a ?b ?c ?d ?e) (done) (never ?a ?b ?c ?d ?e ?f))
    (:action a :parameters (?a ?b ?c ?d ?e) :effect (p ?a ?b ?c ?d ?e)))"""


def test_limits_hold_during_grounding():
    problem = f"(define (problem p) (:objects {' '.join(f'o{number}' for number in range(200))}) (:goal (done)))"
    job, spent = work_on(WIDE, problem, Library(), 20 * SLICE)
    assert (job.status, job.expanded) == ("out-of-budget", 0) and max(spent) < 2 * SLICE
    planner = Planner(WIDE, memory_limit=20)
    planner.prepare()
    tracemalloc.start()
    reason, peak = planner.plan(problem).reason, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert reason == "memory ran out" and 2e6 < peak < 20e6
    assert Planner(WIDE, time_limit=0.05).plan(problem).reason == "the budget ran out"


def test_a_goal_of_hundreds_of_literals_in_a_disjunction():
    objects = [f"o{number}" for number in range(350)]
    goal = f"(or (never o1) (and {' '.join(f'(set {name})' for name in objects)}))"
    planner = Planner(
        "(define (domain d) (:predicates (set ?x) (never ?x)) (:action a :parameters (?x) :effect (set ?x)))"
    )
    assert len(planner.plan(f"(define (problem p) (:objects {' '.join(objects)}) (:goal {goal}))").steps) == 350


def test_two_learners_add_to_one_memory_and_leave_its_concepts():
    Concepts().fit([{"a": "x"}]).save("m")
    one, other = Planner(towers.DOMAIN, "m"), Planner(towers.DOMAIN, "m")
    for seed, planner in enumerate((one, other)):
        planner.plan(towers.problem(seed, 5), learn=True)
    cases = one.cases + other.cases
    for planner in (one, other, one):
        planner.save("elsewhere" if planner is other else "m")
        planner.save("m")
    Concepts.load("m").learn_many([{"a": "y"}]).save("m")
    assert Planner(towers.DOMAIN, "m").cases == cases and Concepts.load("m").count == 2


def test_the_command(cli):
    Path("train").mkdir()
    Path("train/domain.pddl").write_text(towers.DOMAIN)
    for count in (2, 4, 10):
        Path(f"train/p{count}.pddl").write_text(towers.problem(count, count))
    Path("cycle.pddl").write_text(towers.problem(0, 3, "(on b0 b0)"))
    learning = cli("plan", "train/domain.pddl", "train", "./cycle.pddl", "--learn", "--memory", "m", "--json")
    lines = list(map(json.loads, learning.stdout.splitlines()))
    assert [line["problem"] for line in lines] == ["train/p2.pddl", "train/p4.pddl", "train/p10.pddl", "./cycle.pddl"]
    assert learning.returncode == 0 and [line["status"] for line in lines] == ["solved"] * 3 + ["unsolvable"]
    assert set(lines[0]) == {"problem", "status", "plan", "cost", "expanded", "stage", "seconds", "reason"}
    assert cli("concepts", "show", "--memory", "m").stdout.startswith("plans for blocks: ")
    before = Path("m").read_bytes()
    heading, *steps = cli("plan", "train/domain.pddl", "train/p10.pddl", "--memory", "m").stdout.splitlines()
    assert "by recall" in heading and is_valid("train/domain.pddl", "train/p10.pddl", steps)
    mistake = cli("plan", "train/domain.pddl", "train/p2.pddl", "missing.pddl", "--memory", "m", "--learn")
    assert (mistake.returncode, mistake.stdout) == (2, "") and "missing.pddl: No such file" in mistake.stderr
    assert Path("m").read_bytes() == before


TRAVEL = """(define (domain travel) (:requirements :hierarchy :typing :negative-preconditions :method-preconditions)
  (:types place) (:predicates (at ?p - place) (road ?a ?b - place) (seen ?p - place))
  (:task reach :parameters (?p - place)) (:task tour :parameters ())
  (:method there :parameters (?p - place) :task (reach ?p) :precondition (at ?p) :ordered-subtasks ())
  (:method via :parameters (?q ?p - place) :task (reach ?p)
    :subtasks (and (last (drive ?q ?p)) (first (reach ?q))) :ordering (and (< first last)))
  (:method anywhere :parameters (?p - place) :task (tour) :ordered-subtasks (and (reach ?p) (look ?p)))
  (:action drive :parameters (?a ?b - place) :precondition (and (at ?a) (road ?a ?b))
    :effect (and (at ?b) (not (at ?a))))
  (:action look :parameters (?p - place) :precondition (at ?p) :effect (seen ?p)))"""
TRIP = """(define (problem trip) (:domain travel) (:objects a b c d island - place)
  (:htn :parameters () :ordered-subtasks (and (tour) (reach a)))
  (:init (at a) (road a b) (road b a) (road b c) (road c d) (road d a)) (:goal (seen c)))"""


def test_decomposition_with_left_recursion_and_backtracking():
    Path("d.hddl").write_text(TRAVEL)
    Path("p.hddl").write_text(TRIP)
    planner = Planner("d.hddl")
    plan = planner.plan("p.hddl")
    assert plan.stage == "htn" and plan.steps == [
        "(drive a b)",
        "(drive b c)",
        "(look c)",
        "(drive c d)",
        "(drive d a)",
    ]
    assert is_valid("d.hddl", "p.hddl", plan.steps, plan.trace) and plan.explained().startswith(
        "(tour) by anywhere\n  (reach c)"
    )
    forged = [task | {"method": "there"} if task["method"] == "via" else task for task in plan.trace]
    assert not is_valid("d.hddl", "p.hddl", plan.steps, forged)
    assert planner.plan(TRIP.replace("(seen c)", "(seen island)")).status == "unsolvable"
    with pytest.raises(UsageError, match="line 6, column 15: not supported: partially ordered tasks"):
        Planner(TRAVEL.replace("(< first last)", ""))


@needs_public_data
@pytest.mark.parametrize(
    "name", ["elevators", "logistics", "miconic-fulladl", "mprime", "pipesworld", "schedule", "termes"]
)
def test_competition_plans_are_valid(name):
    domain = PUBLIC_DATA / "classical" / name / "domain.pddl"
    problem = min(set(domain.parent.iterdir()) - {domain}, key=lambda path: (path.stat().st_size, path))
    assert is_valid(domain, problem, Planner(domain).plan(problem).steps)


@pytest.mark.parametrize(
    "method",
    [
        ":parameters (?a ?b ?c ?d - place) :precondition (or (road ?a ?b) (road ?c ?d))",
        ":precondition (forall (?a ?b ?c ?d - place) (and (not (road ?a ?b)) (not (road ?c ?d))))",
    ],
)
def test_the_budget_holds_while_a_method_is_matched(method):
    places = " ".join(f"p{number}" for number in range(300))
    domain = TRAVEL.replace("(:method there", f"(:method m :task (tour) {method}) (:method there")
    job, _ = work_on(
        domain, f"(define (problem p) (:objects {places} - place) (:htn :tasks (tour)))", Library(), 10 * SLICE
    )
    assert job.status == "out-of-budget"


def test_sigterm_keeps_what_was_learned():
    for name, text in {
        "d": towers.DOMAIN,
        "1": towers.problem(0, 5),
        "2": towers.problem(0, 20, "(and (on b0 b1) (on b1 b0))"),
    }.items():
        Path(f"{name}.pddl").write_text(text)
    command = [sys.executable, "-m", "icarus", "plan", "d.pddl", "1.pddl", "2.pddl", "--learn", "--memory", "m"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.terminate()
        process.communicate()
    assert process.returncode == 130 and Planner("d.pddl", "m").cases > 0


@needs_public_data
@pytest.mark.parametrize("name", ["barman", "blocksworld", "rover", "transport"])
def test_competition_decompositions_are_valid(name):
    domain, problem = sorted((PUBLIC_DATA / "htn" / name).iterdir())[:3:2]
    plan = Planner(domain).plan(problem)
    assert is_valid(domain, problem, plan.steps, plan.trace)


def test_too_wide_an_action_is_named_with_its_file(tmp_path):
    parameters = " ".join(f"?a{number}" for number in range(31))
    action = f"(:action go :parameters ({parameters}) :effect (when (r ?a0) (q)))"
    (file := tmp_path / "wide.pddl").write_text(f"(define (domain d) (:predicates (q) (r ?a)) {action})")
    with pytest.raises(UsageError, match=r"wide\.pddl: action 'go': .* at most 30 variables"):
        Planner(file).plan("(define (problem p) (:domain d) (:objects x) (:init (r x)) (:goal (q)))")
