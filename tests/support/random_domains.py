"""Small random ADL problems with derived predicates, as text and as a slow, obvious model."""

import heapq
import random
from itertools import product

MEMBERS = {"box": "ab", "ball": "c", "thing": "abc", "(either ball box)": "abc", "empty": ""}
CHANGING, STATIC = {"p": 1, "q": 1, "r": 2, "z": 0}, {"s": 1, "t": 2}
BASIC = CHANGING | STATIC | {"=": 2}


class Model:
    def __init__(self, seed):
        self.draw = draw = random.Random(seed)
        self.derived = {
            "near": (
                ["?x", "?y"],
                ("or", ("r", "?x", "?y"), ("exists", "?m", "thing", ("and", ("r", "?x", "?m"), ("near", "?m", "?y")))),
            ),
            "odd": (["?x"], self._formula(["?x"], 2, BASIC | {"near": 2})),
        }
        known = BASIC | {"near": 2, "odd": 1}
        self.actions = {}
        for number in range(5):
            parameters = {name: draw.choice(["box", "thing", "thing"]) for name in ["?x", "?y"][: draw.randrange(3)]}
            effects = [self._effect(list(parameters), known) for _ in range(draw.randint(1, 3))]
            self.actions[f"act{number}"] = (
                parameters,
                self._formula(list(parameters), 2, known),
                effects,
                draw.randrange(4),
            )
        atoms = [(name, *each) for name, arity in (CHANGING | STATIC).items() for each in product("abc", repeat=arity)]
        self.start = frozenset(atom for atom in atoms if draw.random() < 0.3)
        self.goal = ("and", *(self._formula([], draw.choice([0, 0, 2]), known) for _ in range(2)))
        if seed % 3:  # a random goal is mostly true already or out of reach, so most ask for a distant state
            far = self._distant_state()
            literals = [atom if atom in far else ("not", atom) for atom in sorted(far ^ self.closure(self.start))]
            self.goal = ("and", *literals, *(each for each in self.goal[1:] if holds(each, far, {})))

    def domain(self):
        predicates = " ".join(f"({name}{' ?v' * arity})" for name, arity in (CHANGING | STATIC).items())
        rules = [f"(:derived ({name} {' '.join(names)}) {text(body)})" for name, (names, body) in self.derived.items()]
        for name, (parameters, precondition, effects, cost) in self.actions.items():
            typed = " ".join(f"{variable} - {kind}" for variable, kind in parameters.items())
            effect = text(("and", *effects, ("increase", "(total-cost)", str(cost))))
            rules.append(f"(:action {name} :parameters ({typed}) :precondition {text(precondition)} :effect {effect})")
        header = "(domain random) (:types box ball empty - thing) (:constants a - box)"
        return f"(define {header} (:predicates {predicates}) {' '.join(rules)})"

    def problem(self):
        facts = " ".join(map(text, sorted(self.start)))
        return f"(define (problem p) (:objects b - box c - ball) (:init {facts}) (:goal {text(self.goal)}))"

    def closure(self, facts):
        for name, (names, body) in self.derived.items():
            for _ in range(4):
                choices = product("abc", repeat=len(names))
                facts |= {(name, *each) for each in choices if holds(body, facts, dict(zip(names, each, strict=True)))}
        return facts

    def successors(self, facts):
        full = self.closure(facts)
        for name, (parameters, precondition, effects, cost) in self.actions.items():
            for arguments in product(*(MEMBERS[kind] for kind in parameters.values())):
                binding = dict(zip(parameters, arguments, strict=True))
                if holds(precondition, full, binding):
                    made = [change for effect in effects for change in changes(effect, full, binding)]
                    after = facts - {atom for adds, atom in made if not adds} | {atom for adds, atom in made if adds}
                    yield text((name, *arguments)), after, cost

    def cheapest(self):
        """None if there is no plan."""
        queue, seen = [(0, sorted(self.start))], set()
        while queue:
            cost, facts = heapq.heappop(queue)
            if (facts := frozenset(facts)) not in seen:
                seen.add(facts)
                if holds(self.goal, self.closure(facts), {}):
                    return cost
                for _, after, more in self.successors(facts):
                    heapq.heappush(queue, (cost + more, sorted(after)))
        return None

    def cost_of(self, steps):
        """None if they are no plan."""
        facts, total = self.start, 0
        for step in steps:
            found = [(after, cost) for name, after, cost in self.successors(facts) if name == step]
            if not found:
                return None
            facts, total = found[0][0], total + found[0][1]
        return total if holds(self.goal, self.closure(facts), {}) else None

    def _distant_state(self):
        found = [self.start]
        for facts in found:
            found += {after: None for _, after, _ in self.successors(facts) if after not in found}
            if len(found) > 40:
                break
        return self.closure(found[-1])

    def _literal(self, variables, known):
        name = self.draw.choice(list(known))
        atom = (name, *self.draw.choices([*variables, *variables, "a", "c"], k=known[name]))
        return ("not", atom) if self.draw.random() < 0.35 else atom

    def _formula(self, variables, depth, known):
        kind = self.draw.choice(["and", "or", "not", "imply", "forall", "exists", "", ""]) if depth else ""
        if kind in ("forall", "exists"):
            variable = self.draw.choice(["?x", "?k"])  # the first may hide a parameter
            return (
                kind,
                variable,
                self.draw.choice(list(MEMBERS)),
                self._formula([*variables, variable], depth - 1, known),
            )
        count = {"not": 1, "imply": 2}.get(kind, self.draw.choice([0, 2, 2, 2, 3]))
        return (
            (kind, *(self._formula(variables, depth - 1, known) for _ in range(count)))
            if kind
            else self._literal(variables, known)
        )

    def _effect(self, variables, known):
        kind = self.draw.choice(["", "", "when", "forall"])
        if kind == "forall":
            return kind, "?e", self.draw.choice(list(MEMBERS)), self._effect([*variables, "?e"], known)
        literal = self._literal(variables, CHANGING)
        return ("when", self._formula(variables, 1, known), literal) if kind else literal


def text(tree):
    if isinstance(tree, str):
        return tree
    if tree[0] in ("forall", "exists"):
        return f"({tree[0]} ({tree[1]} - {tree[2]}) {text(tree[3])})"
    return f"({' '.join(map(text, tree))})"


def holds(tree, facts, binding):
    kind, *parts = tree
    if kind in ("forall", "exists"):
        cases = (holds(parts[2], facts, binding | {parts[0]: each}) for each in MEMBERS[parts[1]])
        return all(cases) if kind == "forall" else any(cases)
    if kind in ("and", "or"):
        return (all if kind == "and" else any)(holds(part, facts, binding) for part in parts)
    if kind in ("not", "imply"):
        return not holds(parts[0], facts, binding) or (kind == "imply" and holds(parts[1], facts, binding))
    atom = tuple(binding.get(term, term) for term in tree)
    return atom[1] == atom[2] if kind == "=" else atom in facts


def changes(tree, facts, binding):
    if tree[0] == "forall":
        return [change for each in MEMBERS[tree[2]] for change in changes(tree[3], facts, binding | {tree[1]: each})]
    if tree[0] == "when":
        return changes(tree[2], facts, binding) if holds(tree[1], facts, binding) else []
    return [(tree[0] != "not", tuple(binding.get(term, term) for term in (tree[1] if tree[0] == "not" else tree)))]
