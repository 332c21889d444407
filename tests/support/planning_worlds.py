"""Worlds for agents that plan, or whose states take arguments."""

import numpy as np

import icarus
from icarus.runtime.randomness import draws

DOMAIN = """(define (domain line) (:predicates (at ?p) (link ?a ?b) (lit ?p))
  (:action walk :parameters (?a ?b) :precondition (and (at ?a) (link ?a ?b)) :effect (and (at ?b) (not (at ?a)))) %s)"""
LIGHTING = "(:action light :parameters (?p) :precondition (at ?p) :effect (lit ?p))"


class Line(icarus.Environment):
    """A walker among posts that stand 4 apart. It is at a post only when it is exactly there.

    The goal is the third post. At step 10 a fourth appears, which becomes the goal; at 30 the goal is to light it,
    which the action 2 does, but for which there is an operator only from step 40. With `stuck`, nothing moves.
    """

    observation_size = 2
    actions = icarus.ActionSpace.discrete(4, start=-1)
    measures = ("position", "lit")

    def __init__(self, worlds, seed, stuck=False):
        self.stuck, self.state = stuck, np.zeros((len(worlds), 3))

    def reset(self, worlds):
        self.state[worlds] = 0

    def observe(self):
        return self.state[:, :2]

    def objects(self):
        posts = np.tile(np.arange(4), len(self.state))
        attributes = {"name": np.char.add("P", posts.astype(str)), "x": 4.0 * posts}
        return {
            "owner": np.arange(len(self.state)).repeat(4),
            "whole": np.full(len(posts), -1),
            "attributes": attributes,
        }

    def scenes(self):
        return [self.scene(*row) for row in self.state.astype(int).tolist()]

    def scene(self, position, step, lit):
        posts = 3 + (step >= 10)
        facts = {("link", f"P{n}", f"P{n + 1}") for n in range(posts - 1)}
        facts |= {("at", f"P{position // 4}")} if position % 4 == 0 else set()
        facts |= {("lit", "P3")} if lit else set()
        goal = "(lit p3)" if step >= 30 else f"(at p{posts - 1})"
        return icarus.Scene(facts, goal=goal, domain=DOMAIN % LIGHTING if step >= 40 else None)

    def step(self, actions, active):
        lights = actions[:, 0] == 2
        self.state += active[:, None] * np.column_stack([actions[:, 0] * ~lights * (not self.stuck), active, lights])
        return icarus.Outcome(np.zeros(len(active)), np.zeros_like(active), self.state[:, 1] == 50, self.state[:, ::2])

    def save(self):
        return {"state": self.state}

    def restore(self, saved):
        self.state[:] = saved["state"]


class CostlyLine(Line):
    def read(self, mask):
        return np.where(mask, self.observe(), np.nan)


class Misspelt(Line):
    def scene(self, *row):
        return icarus.Scene({("att", "p0")}, goal="(at p0)")


class Market(icarus.Environment):
    """Shows none to four random goods, and pays the action as it is, so that a test can see it."""

    observation_size = 1
    actions = icarus.ActionSpace.box([-1_000], [1_000])

    def __init__(self, worlds, seed):
        self.worlds, self.seed, self.steps = np.array(worlds), seed, np.zeros(len(worlds), int)

    def reset(self, worlds):
        pass

    def goods(self):
        """For each agent, its money, and each good's price and kind."""
        drawn = draws(self.seed, self.worlds, self.steps, 10)
        return [
            (row[0], [(row[2 + n], "food" if row[6 + n] < 0.6 else "tool") for n in range(int(5 * row[1]))])
            for row in drawn
        ]

    def observe(self):
        return np.array([[money] for money, _ in self.goods()])

    def objects(self):
        rows = [(agent, *good) for agent, (_, goods) in enumerate(self.goods()) for good in goods]
        owner, price, kind = (np.array([row[n] for row in rows], dtype) for n, dtype in enumerate("idU"))
        return {"owner": owner, "whole": np.full(len(rows), -1), "attributes": {"price": price, "kind": kind}}

    def step(self, actions, active):
        self.steps += active
        return icarus.Outcome(actions[:, 0], np.zeros_like(active), self.steps % 20 == 0)

    def save(self):
        return {"steps": self.steps}

    def restore(self, saved):
        self.steps[:] = saved["steps"]


class CostlyMarket(Market):
    def read(self, mask):
        return np.where(mask, self.observe(), np.nan)
