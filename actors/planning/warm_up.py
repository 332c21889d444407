"""Readies the planner's kernels by solving a tiny problem, so that no time limit or tick has to cover that."""

from functools import cache

from icarus.actors.memory.cases import Library
from icarus.actors.planning.budget import Room, finished
from icarus.actors.planning.daedalus import Experience
from icarus.actors.planning.job import Job
from icarus.actors.planning.solver import Solver
from icarus.knowledge.pddl.domains import read_domain
from icarus.knowledge.pddl.problems import read_problem
from icarus.knowledge.pddl.syntax import Text

_DOMAIN = """(define (domain d) (:predicates (on ?x))
  (:action set :parameters (?x) :effect (on ?x)) (:action clear :parameters (?x) :effect (not (on ?x))))"""
_PROBLEM = "(define (problem p) (:objects a b c d e f g h i j k l) (:goal (on a)))"


@cache
def load_kernels(*, memory: bool) -> None:
    """`memory` adds those of recall and learning."""
    solver = Solver(read_domain(Text("", _DOMAIN)))
    problem, experience = read_problem(Text("", _PROBLEM), solver.domain), Experience(solver.words, Library())
    for _ in range(1 + memory):
        job = Job(solver, problem, None, experience, Room(10**9))
        finished(job.run(("search",) if memory else (), 10**5))
        if job.cases:
            experience.learn(job.cases)
            experience = Experience(solver.words, Library.load(experience.library.dump()))
