"""Grounds a problem, and translates between its names and the task's numbers."""

from collections.abc import Collection, Iterable
from itertools import product

import numpy as np

from icarus.actors.planning.budget import NONE, Room, Working
from icarus.actors.planning.program import START, Program
from icarus.actors.planning.reachability import Instantiated, Reached, instantiate, look_up, reach
from icarus.actors.planning.rules import GOAL, type_predicate, value_atom
from icarus.actors.planning.task import Task, task_of
from icarus.knowledge.logic import (
    EQUALS,
    TRUE,
    Atom,
    Formula,
    Junction,
    Literal,
    Problem,
    Quantified,
    conjuncts,
    substituted,
)
from icarus.runtime.module import Array

_INSTANCES_AT_ONCE = 20_000
_BYTES_A_PART, _BYTES_A_RULE, _BYTES_AN_ATOM = 12, 80, 200
"""For the task, and for the scratch space of a search over it."""
_MOST_EXPANDED = 30_000


def split_goal(problem: Problem) -> tuple[list[Literal], Formula]:
    """The literals that it asks for, and the rest of it. If there is a rest, `GOAL` is among the literals."""
    literals, rest, pending = [], [], list(conjuncts(problem.goal))[::-1]
    while pending:
        part = pending.pop()
        if isinstance(part, Literal):
            literals.append(part)
            continue
        if isinstance(part, Quantified) and part.universal and isinstance(part.body, Literal):
            choices = [problem.domain.members(problem.objects, kind) for _, kind in part.variables]
            if np.prod([float(len(each)) for each in choices]) + len(literals) <= _MOST_EXPANDED:
                names = [name for name, _ in part.variables]
                pending += [substituted(part.body, dict(zip(names, each, strict=True))) for each in product(*choices)]
                continue
        rest.append(part)
    return literals + [Literal((GOAL,))] * bool(rest), Junction(tuple(rest)) if rest else TRUE


class Grounding:
    """It serves any state whose facts it has reached, and any goal that is made of literals."""

    task: Task
    facts: Array
    """A predicate and its arguments: first the static facts, and then the task's atoms."""
    statics: int
    actions: Array
    """An operator and its arguments."""

    def __init__(self, program: Program, problem: Problem) -> None:
        self.program, self.objects = program, list(problem.objects)
        self._numbers = {name: number for number, name in enumerate(self.objects)}
        self._operators = list(program.domain.operators.values())

    def build(self, problem: Problem, room: Room) -> Working[None]:
        program, changing = self.program, self.program.changing
        static = [*map(value_atom, problem.values), *sorted(each for each in problem.facts if each[0] not in changing)]
        static += [(EQUALS, name, name) for name in self.objects]
        for kind in program.types:
            predicate = type_predicate(kind)
            static += [(predicate, name) for name in program.domain.members(problem.objects, kind)]
        static.append((START,))
        facts = self._rows([*static, *sorted(each for each in problem.facts if each[0] in changing)])
        constants = [self._numbers[name] for name in program.constants]
        reached = yield from reach(program.joins, facts, len(self.objects), constants, room)
        self.statics, self.slots = len(static), reached.slots
        self.facts = reached.facts[: reached.progress["facts"][0]]
        values = np.zeros(self.statics)
        values[: len(problem.values)] = list(problem.values.values())
        yield from self._instantiate(reached, values, room)

    def atoms(self, facts: Collection[Atom]) -> Array:
        """Negative for a static fact that holds, and the lowest of all for any fact that can never hold."""
        found = np.zeros(len(facts), np.int64)
        look_up(self.facts, self.slots, self._rows(facts), found)
        return found - self.statics

    def state(self, facts: Iterable[Atom]) -> Array | None:
        """None if it has not reached them all. Static facts are taken to be as they were."""
        atoms = self.atoms([fact for fact in facts if fact[0] in self.program.changing])
        return None if atoms.min(initial=0) < 0 else np.sort(atoms).astype(np.int32)

    def goal(self, literals: list[Literal]) -> Array | None:
        """None if it can never hold."""
        atoms = list(zip(self.atoms([each.atom for each in literals]).tolist(), literals, strict=True))
        if any(atom < 0 and (atom == NONE - self.statics) == each.positive for atom, each in atoms):
            return None
        return np.array(sorted({2 * atom + (not each.positive) for atom, each in atoms if atom >= 0}), np.int32)

    def steps(self, actions: Array) -> list[Atom]:
        operators, objects = self._operators, self.objects
        return [
            (operators[number].name, *[objects[each] for each in arguments[: len(operators[number].parameters)]])
            for number, *arguments in self.actions[actions].tolist()
        ]

    def _rows(self, facts: Collection[Atom]) -> Array:
        predicates, numbers, width = self.program.predicates, self._numbers, self.program.width
        cells: list[int] = []
        for fact in facts:
            cells.append(predicates[fact[0]])
            cells += [numbers[name] for name in fact[1:]]
            cells += [0] * (width - len(fact))
        return np.array(cells, np.int32).reshape(-1, width)

    def _instantiate(self, reached: Reached, values: Array, room: Room) -> Working[None]:
        program, instances = self.program, reached.instances[: reached.progress["instances"][0]]
        count, parts = len(instances), int(np.diff(program.joins.first_part)[instances[:, 0]].sum())
        copies = 3 if program.recursive.size else 1  # axioms get negations
        room.take(copies * (_BYTES_A_PART * parts + _BYTES_A_RULE * count) + _BYTES_AN_ATOM * len(self.facts))
        instances = instances.take(
            np.argsort(instances[:, 0].astype(np.min_scalar_type(len(program.rules))), kind="stable"), axis=0
        )
        actions, *strata = np.searchsorted(instances[:, 0], np.array(program.sections, np.int32)).tolist()
        count = strata[-1]
        starts, literals = np.zeros((2, count + 1), np.int32), np.zeros((2, parts), np.int32)
        ground = Instantiated(starts[0], literals[0], starts[1], literals[1], np.zeros(count))
        self.actions = instances[:actions]
        ground.costs[:actions] = program.costs[self.actions[:, 0]]
        for start in range(0, count, _INSTANCES_AT_ONCE):
            stop = min(start + _INSTANCES_AT_ONCE, count)
            instantiate(program.joins, reached, instances, values, start, stop, ground)
            yield 12 * parts * (stop - start) // len(instances)
        is_marker = np.zeros(len(program.predicates), bool)
        is_marker[[program.predicates[name] for name in program.markers]] = True
        self.task = task_of(
            ground,
            actions,
            np.array(strata),
            program.recursive,
            is_marker[self.facts[self.statics :, 0]],
            derives=bool(program.domain.strata),
        )
