"""Inputs that nothing was tuned on: a wide agent, tables and planning domains."""

import random

import numpy as np

import icarus

SENSORS, STATES = 30, 50


class Drift(icarus.Environment):
    """Every sensor drifts from -1 to 1 and jumps back, at a pace of its own."""

    observation_size = SENSORS
    actions = icarus.ActionSpace.discrete(2)

    def __init__(self, worlds, seed):
        self.values = np.sin(np.outer(np.array(worlds) + seed + 1, np.arange(1, SENSORS + 1)))
        self.never = np.zeros(len(worlds), bool)

    def reset(self, worlds):
        pass

    def observe(self):
        return self.values

    def step(self, actions, active):
        self.values += np.linspace(0.002, 0.03, SENSORS)
        self.values -= 2 * (self.values > 1)
        return icarus.Outcome(actions[:, 0], self.never, self.never)

    def save(self):
        return {"values": self.values}

    def restore(self, saved):
        self.values = saved["values"]


def wide_agent(policy: str) -> str:
    draw = random.Random(0)
    lines = [
        "[environment]",
        'world = "inputs:Drift"',
        "[motor]",
        "idle = 0",
        "[sensing]",
        f"policy = {policy!r}",
    ]
    lines += ["[sensors]", *(f"s{index} = {index}" for index in range(SENSORS))]
    for state in range(STATES):
        when = [f"s{draw.randrange(SENSORS)} {draw.choice('<>')} {draw.uniform(-0.5, 0.5):.2f}" for _ in range(3)]
        lines += ["[[states]]", f'name = "state{state}"', f"when = {when}", f"action = {state % 2}"]
    return "\n".join(lines)


def table(rows: int, columns: int, filled: float) -> list[dict]:
    """Twelve noisy kinds. Half of the columns are words and half numbers, and only a share of the cells is filled."""
    draw = np.random.default_rng(columns)
    usual, kinds = draw.integers(8, size=(12, columns)), draw.integers(12, size=rows)
    values = np.where(draw.random((rows, columns)) < 0.2, draw.integers(8, size=(rows, columns)), usual[kinds])
    return [
        {"class": f"kind{kind}"}
        | {
            f"a{at}": f"v{own[at]}" if at % 2 else round(own[at] + draw.normal(0, 0.3), 2)
            for at in np.flatnonzero(draw.random(columns) < filled).tolist()
        }
        for kind, own in zip(kinds, values.tolist(), strict=True)
    ]


GREENHOUSE = """(define (domain greenhouse) (:requirements :typing) (:types bed level)
  (:predicates (at ?b - bed) (path ?a ?b - bed) (tap ?b - bed) (dry ?b - bed) (wet ?b - bed)
    (can ?l - level) (less ?l ?m - level) (brim ?l - level))
  (:action walk :parameters (?a ?b - bed) :precondition (and (at ?a) (path ?a ?b))
    :effect (and (not (at ?a)) (at ?b)))
  (:action fill :parameters (?b - bed ?l ?m - level) :precondition (and (at ?b) (tap ?b) (can ?l) (brim ?m))
    :effect (and (not (can ?l)) (can ?m)))
  (:action water :parameters (?b - bed ?l ?m - level) :precondition (and (at ?b) (dry ?b) (can ?m) (less ?l ?m))
    :effect (and (not (can ?m)) (can ?l) (not (dry ?b)) (wet ?b))))"""
CANAL = """(define (domain canal) (:requirements :typing) (:types barge reach lock)
  (:predicates (in ?b - barge ?r - reach) (inside ?b - barge ?l - lock) (empty ?l - lock)
    (level ?l - lock ?r - reach) (joins ?l - lock ?a ?b - reach))
  (:action enter :parameters (?b - barge ?l - lock ?r - reach) :precondition (and (in ?b ?r) (level ?l ?r) (empty ?l))
    :effect (and (not (in ?b ?r)) (not (empty ?l)) (inside ?b ?l)))
  (:action turn :parameters (?l - lock ?a ?b - reach) :precondition (and (level ?l ?a) (joins ?l ?a ?b))
    :effect (and (not (level ?l ?a)) (level ?l ?b)))
  (:action leave :parameters (?b - barge ?l - lock ?r - reach) :precondition (and (inside ?b ?l) (level ?l ?r))
    :effect (and (not (inside ?b ?l)) (empty ?l) (in ?b ?r))))"""


def greenhouse(size: int) -> str:
    """Beds along a random tree of paths, half of them dry, and a can that waters three."""
    draw, dry = random.Random(size), range(1, size, 2)
    paths = [(bed, draw.randrange(max(0, bed - 6), bed)) for bed in range(1, size)]
    facts = [f"(path b{a} b{b}) (path b{b} b{a})" for a, b in paths] + [f"(dry b{bed})" for bed in dry]
    facts += [f"(tap b{bed})" for bed in range(0, size, 8)]
    facts.append("(at b0) (can l0) (brim l3) (less l0 l1) (less l1 l2) (less l2 l3)")
    objects = f"{_names('b', size)} - bed {_names('l', 4)} - level"
    return _problem("greenhouse", objects, facts, [f"(wet b{bed})" for bed in dry])


def canal(size: int) -> str:
    """So many barges, each bound for a random reach, and half as many locks in a row."""
    draw, locks = random.Random(size), size // 2
    facts = [
        f"(joins k{k} r{k} r{k + 1}) (joins k{k} r{k + 1} r{k}) (empty k{k}) (level k{k} r{k})" for k in range(locks)
    ]
    starts, ends = ([f"(in b{barge} r{draw.randint(0, locks)})" for barge in range(size)] for _ in range(2))
    objects = f"{_names('b', size)} - barge {_names('r', locks + 1)} - reach {_names('k', locks)} - lock"
    return _problem("canal", objects, facts + starts, ends)


def _names(letter: str, count: int) -> str:
    return " ".join(f"{letter}{number}" for number in range(count))


def _problem(domain: str, objects: str, facts: list[str], goals: list[str]) -> str:
    start, goal = " ".join(facts), " ".join(goals)
    return f"(define (problem p) (:domain {domain}) (:objects {objects}) (:init {start}) (:goal (and {goal})))"
