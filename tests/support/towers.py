"""Seeded problems for the domain of the built-in agent `blocks`."""

import random
import tomllib

from icarus.agents import BUILT_IN

DOMAIN = tomllib.loads(BUILT_IN["blocks"].read_text())["environment"]["domain"]


def problem(seed, count, goal=None):
    draw, blocks = random.Random(seed), [f"b{number}" for number in range(count)]

    def arrangement():
        tops, facts = [], []
        for block in draw.sample(blocks, count):
            below = tops.pop(draw.randrange(len(tops))) if tops and draw.random() < 0.75 else None
            facts.append(f"(on {block} {below})" if below else f"(on-table {block})")
            tops.append(block)
        return " ".join(facts + [f"(clear {top})" for top in tops])

    start, goal = arrangement(), goal or f"(and {arrangement()})"
    objects = f"(:objects {' '.join(blocks)})"
    return f"(define (problem p) (:domain blocks) {objects} (:init (hand-empty) {start}) (:goal {goal}))"
