"""A world for agents that choose their goals, in which a test says what happens when."""

import numpy as np

import icarus

HOUSE = """(define (domain house) (:types room - place)
  (:predicates (at ?r - room) (door ?a ?b - room) (dirty ?r - room) (lit ?r - room) (shut ?r - room) (open ?r - place)
    (leaking ?r - room) (wet ?r - room) (flicker ?r - room))
  (:action go :parameters (?a ?b - room)
    :precondition (and (at ?a) (door ?a ?b) (not (shut ?b))) :effect (and (at ?b) (not (at ?a))))
  (:action clean :parameters (?r - room) :precondition (at ?r) :effect (not (dirty ?r)))
  (:action light :parameters (?r - room) :precondition (at ?r) :effect (lit ?r))
  (:action unlock :parameters (?r - room) :effect (not (shut ?r)))
  (:action close :parameters (?r - room) :effect (not (open ?r)))
  (:action mend :parameters (?r - room) :effect (not (leaking ?r))))"""
EFFECTS = [None, ("dirty", False), ("lit", True), ("shut", False), ("open", False), ("leaking", False)]
ROOMS = [f"r{number}" for number in range(8)]


class House(icarus.Environment):
    """Rooms in a row, but for the last, which has no door. The sensor is the step.

    `events` are a step and words such as "+dirty r3". `causes` are two facts: while the first holds, the second
    comes and goes. The operators in `broken` do nothing. With `chaos`, facts change at random.
    """

    observation_size = 1
    actions = icarus.ActionSpace.box([-1] * 3, [9] * 3)

    def __init__(self, worlds, seed, events=(), causes=(), broken=(), chaos=0, length=1_000, goals=()):
        self.worlds, self.seed, self.events, self.causes, self.goals = worlds, seed, events, causes, goals
        self.broken, self.chaos, self.length = broken, chaos, length
        self.facts, self.ages = [set() for _ in worlds], np.zeros(len(worlds), int)

    def reset(self, worlds):
        for row in np.flatnonzero(worlds):
            doors = {("door", *ROOMS[n : n + 2][::way]) for n in range(len(ROOMS) - 2) for way in (1, -1)}
            self.facts[row], self.ages[row] = {("at", "r0"), *doors}, 0
            self.happen(row)

    def happen(self, row):
        facts, age = self.facts[row], int(self.ages[row])
        for words in (words for step, words in self.events if step == age):
            (facts.add if words[0] == "+" else facts.discard)(tuple(words[1:].split()))
        facts ^= {tuple(effect.split()) for cause, effect in self.causes if tuple(cause.split()) in facts}
        random = np.random.default_rng([self.seed, self.worlds[row], age])
        if random.random() < self.chaos:
            facts ^= {(str(random.choice(["dirty", "shut", "lit", "open", "wet"])), str(random.choice(ROOMS)))}

    def observe(self):
        return self.ages[:, None]

    def objects(self):
        count = len(self.worlds)
        sizes = (np.arange(len(ROOMS)) + self.ages[:, None] // 10 % 2).ravel()
        attributes = {"name": np.tile(ROOMS, count), "size": sizes}
        return {
            "owner": np.arange(count).repeat(len(ROOMS)),
            "whole": np.full(len(sizes), -1),
            "attributes": attributes,
        }

    def scenes(self):
        objects = dict.fromkeys(ROOMS, "room") | {"garden": "place"}
        goals = [next((goal for step, goal in self.goals[::-1] if step <= age), None) for age in self.ages]
        return [icarus.Scene(facts, objects, goal) for facts, goal in zip(self.facts, goals, strict=True)]

    def step(self, actions, active):
        for row in np.flatnonzero(active):
            (operator, first, second), facts = actions[row].astype(int), self.facts[row]
            if operator == 0 and operator not in self.broken:
                facts ^= {("at", ROOMS[first]), ("at", ROOMS[second])}
            elif operator > 0 and operator not in self.broken:
                predicate, holds = EFFECTS[operator]
                (facts.add if holds else facts.discard)((predicate, ROOMS[first]))
            self.ages[row] += 1
            self.happen(row)
        return icarus.Outcome(np.zeros(len(active)), np.zeros_like(active), self.ages >= self.length)

    def save(self):
        return {"facts": list(map(sorted, self.facts)), "ages": self.ages}

    def restore(self, saved):
        self.facts, self.ages[:] = list(map(set, saved["facts"])), saved["ages"]
