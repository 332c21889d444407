"""Finds the rule instances that can be reached if nothing is ever deleted, by taking up one fact at a time."""

from typing import NamedTuple

import numpy as np

from icarus.actors.planning.budget import DONE, FULL, NONE, PAUSED, SLICE, Room, Working
from icarus.actors.planning.program import (
    ABSENT,
    ADDS,
    BINDS,
    COSTS,
    DELETES,
    MODE,
    NEEDS,
    NEEDS_NOT,
    PREDICATE,
    SCAN_EARLIER,
    Joins,
)
from icarus.runtime.kernels import called, inlined, kernel, wide
from icarus.runtime.module import Array

_STEP_WORK = 8
_PROGRESS = np.dtype(
    [(name, "i8") for name in ("facts", "hashed", "instances", "latest", "join", "depth", "fresh", "work")]
)
_NEWEST, _COUNT = 0, 1


class Reached(NamedTuple):
    progress: Array
    facts: Array
    """A predicate and its arguments, padded with zeros."""
    slots: Array
    """A hash table of the facts' numbers, plus one."""
    older: Array
    """For each fact, the one before it with the same predicate; and with the same argument, at each position."""
    chains: Array
    """For each predicate, and then each object at each position: the newest such fact plus one, and their number."""
    instances: Array
    """A rule, and the objects that its variables stand for."""
    binding: Array
    cursors: Array
    """For each step of the join in hand, the fact that it has come to, and the column of `older` that it follows."""
    key: Array


def reach(joins: Joins, facts: Array, objects: int, constants: list[int], room: Room) -> Working[Reached]:
    """The static facts must come first, so that they have been taken up when any join begins."""
    room.take(8 * int(joins.first_slot[-1]) * objects)
    progress, depth = np.zeros(1, _PROGRESS), int(np.diff(joins.first_step).max(initial=0)) + 1
    progress["facts"], progress["latest"], progress["join"] = len(facts), NONE, NONE
    reached = Reached(
        progress,
        facts,
        np.zeros(0, np.int32),
        np.zeros((0, facts.shape[1]), np.int32),
        np.zeros((len(joins.arity) + int(joins.first_slot[-1]) * objects, 2), np.int32),
        np.zeros((512, 1 + joins.variables), np.int32),
        np.array([0] * joins.variables + constants + [0], np.int32),
        np.zeros((depth, 2), np.int64),
        np.zeros(facts.shape[1], np.int32),
    )
    outcome = FULL
    while outcome != DONE:
        if outcome == FULL:
            reached = _enlarged(reached, len(joins.parts), room)
        outcome = _advance(joins, reached)
        yield int(progress["work"][0])
    return reached


def _enlarged(reached: Reached, margin: int, room: Room) -> Reached:
    progress = reached.progress[0]
    facts = room.grown(reached.facts, int(progress["facts"]) + 2 * margin + 256)
    reached = reached._replace(
        facts=facts,
        older=room.grown(reached.older, len(facts)),
        instances=room.grown(reached.instances, int(progress["instances"]) + 2),
    )
    if len(reached.slots) >= 2 * len(facts):
        return reached
    room.take(8 * len(facts))
    progress["hashed"] = 0
    return reached._replace(slots=np.zeros(1 << (2 * len(facts)).bit_length(), np.int32))


@called
def slot_of(facts: Array, slots: Array, key: Array) -> int:
    """Where the fact is, or else where it belongs."""
    code = np.uint64(0)
    for column in range(len(key)):
        code = (code + np.uint64(key[column])) * np.uint64(0x9E3779B97F4A7C15)
        code ^= code >> np.uint64(29)
    slot = wide(code >> np.uint64(32)) & (len(slots) - 1)  # type: ignore[arg-type]
    while slots[slot]:
        differs = 0
        for column in range(len(key)):
            differs |= facts[slots[slot] - 1, column] ^ key[column]
        if not differs:
            break
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@inlined
def _slot_for(reached: Reached, arity: Array, table: Array, row: int) -> int:
    key = reached.key
    key[0] = table[row, PREDICATE]
    for position in range(1, len(key)):
        key[position] = reached.binding[table[row, PREDICATE + position]] if position <= arity[key[0]] else 0
    return slot_of(reached.facts, reached.slots, key)


@kernel
def _advance(joins: Joins, reached: Reached) -> int:
    progress = reached.progress[0]
    progress["work"] = 0
    for fact in range(progress["hashed"], progress["facts"]):
        reached.slots[slot_of(reached.facts, reached.slots, reached.facts[fact])] = fact + 1
    progress["hashed"] = progress["facts"]
    while progress["work"] < SLICE:
        progress["work"] += _STEP_WORK
        join, depth = progress["join"], progress["depth"]
        if not depth:
            if not _begin_a_join(joins, reached):
                return DONE
        elif joins.first_step[join] + depth == joins.first_step[join + 1]:
            if progress["instances"] == len(reached.instances) or progress["facts"] + len(joins.parts) > len(
                reached.facts
            ):
                return FULL
            _record(joins, reached, joins.rule[join])
            progress["depth"], progress["fresh"] = depth - 1, False
        else:
            progress["fresh"] = _next_match(joins, reached, joins.order[joins.first_step[join] + depth], depth)
            progress["depth"] += 1 if progress["fresh"] else -1
    return PAUSED


@inlined
def _begin_a_join(joins: Joins, reached: Reached) -> bool:
    """Goes on to the latest fact's next join, or else to the next fact. Says whether there was either."""
    progress = reached.progress[0]
    fact, join = progress["latest"], progress["join"] + 1
    if fact != NONE and join < joins.first_join[reached.facts[fact, 0] + 1]:
        progress["join"], progress["fresh"] = join, True
        progress["depth"] = _unify(joins, reached, joins.order[joins.first_step[join]], fact)
        return True
    fact += 1
    if fact == progress["facts"]:
        return False
    predicate = reached.facts[fact, 0]
    progress["latest"], progress["join"] = fact, joins.first_join[predicate] - 1
    for column in range(1 + joins.arity[predicate]):
        chain = reached.chains[_chain(joins, predicate, column, reached.facts[fact, column])]
        reached.older[fact, column], chain[_NEWEST] = chain[_NEWEST] - 1, fact + 1
        chain[_COUNT] += 1
    return True


@inlined
def _chain(joins: Joins, predicate: int, column: int, argument: int) -> int:
    if not column:
        return predicate
    return int(len(joins.arity) + argument * joins.first_slot[-1] + joins.first_slot[predicate] + column - 1)


@inlined
def _unify(joins: Joins, reached: Reached, step: int, fact: int) -> bool:
    for position in range(joins.arity[joins.steps[step, PREDICATE]]):
        term, argument = joins.steps[step, PREDICATE + 1 + position], reached.facts[fact, 1 + position]
        if joins.steps[step, BINDS] >> position & 1:
            reached.binding[term] = argument
        elif reached.binding[term] != argument:
            return False
    return True


@inlined
def _next_match(joins: Joins, reached: Reached, step: int, depth: int) -> bool:
    progress, steps, cursor = reached.progress[0], joins.steps, reached.cursors[depth]
    predicate, newest = wide(steps[step, PREDICATE]), progress["latest"] - (steps[step, MODE] == SCAN_EARLIER)
    if not steps[step, BINDS]:
        if not progress["fresh"]:
            return False
        fact = reached.slots[_slot_for(reached, joins.arity, steps, step)] - 1
        return bool((NONE < fact <= newest) != (steps[step, MODE] == ABSENT))
    if progress["fresh"]:
        chain, cursor[1] = reached.chains[predicate], 0
        for position in range(joins.arity[predicate]):
            term = steps[step, PREDICATE + 1 + position]
            repeated = steps[step, BINDS] >> position & 1
            for earlier in range(position):
                repeated |= steps[step, PREDICATE + 1 + earlier] == term
            if not repeated:
                other = reached.chains[_chain(joins, predicate, 1 + position, reached.binding[term])]
                if other[_COUNT] < chain[_COUNT]:
                    chain, cursor[1] = other, 1 + position
        fact = chain[_NEWEST] - 1
    else:
        fact = reached.older[cursor[0], cursor[1]]
    while fact != NONE and not (fact <= newest and _unify(joins, reached, step, fact)):
        fact = reached.older[fact, cursor[1]]
        progress["work"] += 2
    cursor[0] = fact
    return bool(fact != NONE)


@inlined
def _record(joins: Joins, reached: Reached, rule: int) -> None:
    progress = reached.progress[0]
    reached.instances[progress["instances"], 0] = rule
    for variable in range(joins.variables):
        reached.instances[progress["instances"], 1 + variable] = reached.binding[variable]
    progress["instances"] += 1
    for part in range(joins.first_part[rule], joins.first_part[rule + 1]):
        progress["work"] += _STEP_WORK
        if joins.parts[part, MODE] != ADDS:
            continue
        slot = _slot_for(reached, joins.arity, joins.parts, part)
        if not reached.slots[slot]:
            for column in range(len(reached.key)):
                reached.facts[progress["facts"], column] = reached.key[column]
            reached.slots[slot] = progress["hashed"] = progress["facts"] = progress["facts"] + 1


class Instantiated(NamedTuple):
    first_need: Array
    needs: Array
    first_effect: Array
    effects: Array
    costs: Array


@kernel
def instantiate(
    joins: Joins, reached: Reached, instances: Array, values: Array, start: int, stop: int, into: Instantiated
) -> None:
    """Atoms are the facts after the static ones, each of which has one of the `values`."""
    needs, effects = into.first_need[start], into.first_effect[start]
    for instance in range(start, stop):
        for variable in range(joins.variables):
            reached.binding[variable] = instances[instance, 1 + variable]
        for part in range(joins.first_part[instances[instance, 0]], joins.first_part[instances[instance, 0] + 1]):
            fact, mode = reached.slots[_slot_for(reached, joins.arity, joins.parts, part)] - 1, joins.parts[part, MODE]
            if fact == NONE:  # it is never true, so denying or deleting it says nothing
                continue
            if mode == COSTS:
                into.costs[instance] += values[fact]
            elif mode in (NEEDS, NEEDS_NOT):
                into.needs[needs], needs = 2 * (fact - len(values)) + (mode == NEEDS_NOT), needs + 1
            else:
                into.effects[effects], effects = 2 * (fact - len(values)) + (mode == DELETES), effects + 1
        into.first_need[instance + 1], into.first_effect[instance + 1] = needs, effects


@kernel
def look_up(facts: Array, slots: Array, keys: Array, found: Array) -> None:
    for row in range(len(keys)):
        found[row] = slots[slot_of(facts, slots, keys[row])] - 1
