"""Describes a choice of action without naming any object, so that what is learned carries over to other problems.

A fact's status says whether it holds, and whether the goal or the relaxed plan wants it. An object's colours are the
places that it takes in such facts. A case has the differences that the action reduces or makes, the colours of its
arguments and of their neighbours, and the facts between its arguments.

A feature is a subject, a relation and a value, each a number in one of three lists of words.
"""

from itertools import accumulate
from typing import NamedTuple

import numpy as np

from icarus.actors.memory.cases import OPERATOR
from icarus.actors.planning.budget import NONE
from icarus.actors.planning.grounding import Grounding
from icarus.actors.planning.lookahead import urgency
from icarus.actors.planning.reachability import slot_of
from icarus.actors.planning.relaxation import Relaxation, is_chosen
from icarus.actors.planning.states import State, holds
from icarus.actors.planning.task import UNREACHED, Task, span
from icarus.knowledge.logic import Domain
from icarus.runtime.kernels import called, inlined
from icarus.runtime.module import Array
from icarus.runtime.randomness import mix

_STATUSES = ("holds", "is achieved", "is a goal", "is a subgoal", "must go")
_HOLDS, _ACHIEVED, _UNMET, _SUBGOAL, _UNWANTED = range(5)
_KINDS = len(_STATUSES)
_RELATIONS = ("is", "while", "adds", "deletes")
_IS, _WHILE, _ADDS, _DELETES = range(4)
_MARKS = (OPERATOR, "in the relaxed plan", "helpful")
_SIZES = np.dtype([(name, "i8") for name in ("relations", "values", "slots", "statics", "lit", "links", "count")])
_BITS = 63
MOST_FEATURES = 4_096
"""Of one case. Any more are left out."""


class Words:
    """A domain's subjects, relations and values. A feature's code is its place in their product."""

    def __init__(self, domain: Domain) -> None:
        self.arity = np.array([len(kinds) for kinds in domain.predicates.values()])
        self.first_slot = np.array([*accumulate(self.arity, initial=0)])
        self.first_edge = np.array([*accumulate(self.arity**2, initial=0)])
        parameters = [len(operator.parameters) for operator in domain.operators.values()]
        self.first_subject = np.array([*accumulate((count + 1 for count in parameters), initial=0)])
        places = [(name, place) for name, kinds in domain.predicates.items() for place in range(1, len(kinds) + 1)]
        self.subjects = [
            f"{name} ?{place}".removesuffix(" ?0")
            for name, count in zip(domain.operators, parameters, strict=True)
            for place in range(count + 1)
        ]
        self.relations = [*_RELATIONS] + [
            f"{name}.{place} to {other + 1} {status}"
            for name, place in places
            for other in range(len(domain.predicates[name]))
            for status in _STATUSES
        ]
        self.values = [f"{name}.{place} {status}" for name, place in places for status in _STATUSES]
        self.values += [f"{name}.{place} rests on a difference" for name, place in places]
        self.values += [*_MARKS, *(f"{name} {status}" for name in domain.predicates for status in _STATUSES)]
        self.values += [f"?{place + 1}" for place in range(max(parameters, default=0))]
        self._numbers = [{word: number for number, word in enumerate(each)} for each in self._lists()]

    def name(self, code: int) -> tuple[str, str]:
        """As an attribute and its value."""
        rest, value = divmod(code, len(self.values))
        subject, relation = divmod(rest, len(self.relations))
        return f"{self.subjects[subject]}: {self.relations[relation]}", self.values[value]

    def code(self, attribute: str, value: object) -> int:
        """NONE if this domain has no such feature."""
        code = 0
        for word, numbers in zip((*attribute.partition(": ")[::2], str(value)), self._numbers, strict=True):
            if word not in numbers:
                return NONE
            code = code * len(numbers) + numbers[word]
        return code

    def _lists(self) -> tuple[list[str], ...]:
        return self.subjects, self.relations, self.values


class Survey(NamedTuple):
    """Of one state."""

    sizes: Array
    arity: Array
    first_slot: Array
    first_edge: Array
    first_subject: Array
    facts: Array
    slots: Array
    actions: Array
    status: Array
    """Of each fact, plus one."""
    lit: Array
    """The facts that have one. The static ones stay at the start."""
    colours: Array
    """For each object, a set of values as words of bits."""
    signatures: Array
    link_of: Array
    """By object and relation, a row of `links`. In the first column, that object's newest."""
    links: Array
    """A relation, the object's link before this one, and the colours of the neighbours by that relation."""
    key: Array
    codes: Array
    """The features of the action in hand."""


def new_survey(words: Words, grounding: Grounding) -> Survey:
    facts, objects, sizes = grounding.facts, len(grounding.objects), np.zeros(1, _SIZES)
    static = np.flatnonzero((facts[: grounding.statics, 0] > 0) & (facts[: grounding.statics, 0] < len(words.arity)))
    status, lit = np.zeros(len(facts), np.uint8), np.zeros(len(facts), np.int32)
    status[static], lit[: len(static)] = 1 + _HOLDS, static
    slots = int(words.first_slot[-1])
    sizes[0] = len(words.relations), len(words.values), slots, grounding.statics, len(static), 0, 0
    width = -(-slots * (_KINDS + 1) // _BITS)
    return Survey(
        sizes,
        words.arity,
        words.first_slot,
        words.first_edge,
        words.first_subject,
        facts,
        grounding.slots,
        grounding.actions,
        status,
        lit,
        np.zeros((objects, width), np.int64),
        np.zeros(objects, np.uint64),
        np.zeros((objects, len(words.relations)), np.int32),
        np.empty((1 + min(objects * len(words.relations), len(facts) * facts.shape[1] ** 2), 2 + width), np.int64),
        np.zeros(facts.shape[1], np.int32),
        np.zeros(MOST_FEATURES, np.int64),
    )


@called
def survey_state(state: State, relaxation: Relaxation, survey: Survey) -> None:
    """The relaxation must be this state's."""
    _note_statuses(state, relaxation, survey)
    _colour_objects(survey)
    _link_neighbours(survey)
    sizes = survey.sizes[0]
    state.tally[0]["work"] += (12 * sizes["lit"] + 3 * sizes["links"]) * survey.colours.shape[1] + len(survey.colours)


@inlined
def _light(survey: Survey, atom: int, status: int) -> None:
    sizes = survey.sizes[0]
    fact = atom + sizes["statics"]
    if fact < len(survey.facts) and survey.facts[fact, 0] < len(survey.arity) and not survey.status[fact]:
        survey.status[fact], survey.lit[sizes["lit"]] = 1 + status, fact
        sizes["lit"] += 1


@called
def _note_statuses(state: State, relaxation: Relaxation, survey: Survey) -> None:
    sizes = survey.sizes[0]
    while sizes["lit"] and survey.lit[sizes["lit"] - 1] >= sizes["statics"]:
        sizes["lit"] -= 1
        survey.status[survey.lit[sizes["lit"]]] = 0
    for literal in relaxation.goal:
        if not literal & 1:
            _light(survey, literal >> 1, _ACHIEVED if holds(state, literal) else _UNMET)
        elif not holds(state, literal):
            _light(survey, literal >> 1, _UNWANTED)
    for literal in relaxation.subgoals[: relaxation.tally[0]["subgoals"]]:
        if not literal & 1:
            _light(survey, literal >> 1, _SUBGOAL)
    for atom in state.members[: state.tally[0]["size"]]:
        _light(survey, atom, _HOLDS)


@inlined
def _paint(colours: Array, thing: int, colour: int) -> None:
    colours[thing, colour // _BITS] |= 1 << colour % _BITS


@inlined
def _has(colours: Array, thing: int, colour: int) -> bool:
    return bool(colours[thing, colour // _BITS] >> colour % _BITS & 1)


@called
def _colour_objects(survey: Survey) -> None:
    """A difference is passed along achieved goals, as to a block that lies where it should on one that does not."""
    colours, facts, lit, differs = survey.colours, survey.facts, survey.lit[: survey.sizes[0]["lit"]], survey.signatures
    for thing in range(len(colours)):
        differs[thing] = 0
        for word in range(colours.shape[1]):
            colours[thing, word] = 0
    for fact in lit:
        status = survey.status[fact] - 1
        for place in range(survey.arity[facts[fact, 0]]):
            _paint(colours, facts[fact, 1 + place], (survey.first_slot[facts[fact, 0]] + place) * _KINDS + status)
            differs[facts[fact, 1 + place]] |= status in (_UNMET, _UNWANTED)
    again = True
    while again:
        again = False
        for fact in lit:
            arity = survey.arity[facts[fact, 0]] * (survey.status[fact] == 1 + _ACHIEVED)
            for place in range(arity):
                colour = survey.sizes[0]["slots"] * _KINDS + survey.first_slot[facts[fact, 0]] + place
                for other in range(arity):
                    thing, neighbour = facts[fact, 1 + place], facts[fact, 1 + other]
                    passes = other != place and (differs[neighbour] > 0 or _has(colours, neighbour, colour))
                    if passes and not _has(colours, thing, colour):
                        _paint(colours, thing, colour)
                        again = True


@inlined
def _relation(survey: Survey, fact: int, place: int, other: int) -> int:
    predicate = survey.facts[fact, 0]
    edge = survey.first_edge[predicate] + place * survey.arity[predicate] + other
    return int(len(_RELATIONS) + edge * _KINDS + survey.status[fact] - 1)


@called
def _link(survey: Survey, thing: int, relation: int, neighbour: int) -> None:
    links, link = survey.links, survey.link_of[thing, relation]
    if not link:
        link = survey.sizes[0]["links"] = survey.sizes[0]["links"] + 1
        links[link, 0], links[link, 1] = relation, survey.link_of[thing, 0]
        survey.link_of[thing, relation] = survey.link_of[thing, 0] = link
        for word in range(2, links.shape[1]):
            links[link, word] = 0
    for word in range(2, links.shape[1]):
        links[link, word] |= survey.colours[neighbour, word - 2]


@called
def _link_neighbours(survey: Survey) -> None:
    links, link_of, facts = survey.links, survey.link_of, survey.facts
    for thing in range(len(link_of)):
        link, link_of[thing, 0] = link_of[thing, 0], 0
        while link:
            link_of[thing, links[link, 0]], link = 0, links[link, 1]
    survey.sizes[0]["links"] = 0
    for fact in survey.lit[: survey.sizes[0]["lit"]]:
        for place in range(survey.arity[facts[fact, 0]]):
            for other in range(survey.arity[facts[fact, 0]]):
                if other != place:
                    relation = _relation(survey, fact, place, other)
                    _link(survey, facts[fact, 1 + place], relation, facts[fact, 1 + other])
    for thing in range(len(link_of)):
        signature, link = _hash(np.uint64(0), survey.colours[thing]), link_of[thing, 0]
        while link:
            signature, link = signature + _hash(np.uint64(links[link, 0]), links[link, 2:]), links[link, 1]
        survey.signatures[thing] = signature


@inlined
def _hash(seed: np.uint64, words: Array) -> np.uint64:
    seed = mix(np.uint64(0), seed)
    for word in words:
        seed = mix(seed, np.uint64(word))
    return seed


@inlined
def _note(survey: Survey, subject: int, relation: int, value: int) -> None:
    sizes = survey.sizes[0]
    if sizes["count"] < MOST_FEATURES:
        survey.codes[sizes["count"]] = (subject * sizes["relations"] + relation) * sizes["values"] + value
        sizes["count"] += 1


@called
def _note_fact(survey: Survey, subject: int, relation: int, fact: int) -> None:
    """Once, however many such facts there are."""
    if NONE < fact < len(survey.facts) and survey.status[fact]:
        sizes = survey.sizes[0]
        value = sizes["slots"] * (_KINDS + 1) + len(_MARKS) + survey.facts[fact, 0] * _KINDS + survey.status[fact] - 1
        code = (subject * sizes["relations"] + relation) * sizes["values"] + value
        for earlier in survey.codes[: sizes["count"]]:
            if earlier == code:
                return
        _note(survey, subject, relation, value)


@called
def outline_action(task: Task, state: State, relaxation: Relaxation, survey: Survey, action: int) -> np.uint64:
    """Begins `codes` with all but the colours. Returns a hash of the whole description, colours included."""
    sizes, key, operator = survey.sizes[0], survey.key, survey.actions[action, 0]
    subject, marks, sizes["count"] = survey.first_subject[operator], sizes["slots"] * (_KINDS + 1), 0
    arguments = survey.actions[action, 1 : survey.first_subject[operator + 1] - subject]
    for mark, applies in enumerate(
        (True, is_chosen(relaxation, action), urgency(task, relaxation, action) != UNREACHED)
    ):
        if applies:
            _note(survey, subject, _IS, marks + mark)
    for effect in span(task.effects, action):
        literal = task.effects.items[effect]
        _note_fact(survey, subject, _ADDS + (literal & 1), sizes["statics"] + (literal >> 1))
    for predicate in range(1, len(survey.arity)):
        for column in range(len(key)):
            key[column] = predicate * (column == 0)
        if survey.arity[predicate] == 0:
            _note_fact(survey, subject, _WHILE, survey.slots[slot_of(survey.facts, survey.slots, key)] - 1)
        for place in range(len(arguments) * (survey.arity[predicate] == 2)):
            for other in range(len(arguments)):
                key[1], key[2] = arguments[place], arguments[other]
                if not _has_a_link(survey, key[1], predicate):
                    break
                found = survey.slots[slot_of(survey.facts, survey.slots, key)]
                if found and survey.status[found - 1]:
                    value = marks + len(_MARKS) + len(survey.arity) * _KINDS + other
                    _note(survey, subject + 1 + place, _relation(survey, found - 1, 0, 1), value)
    state.tally[0]["work"] += 30 + 5 * len(survey.arity) + sizes["count"] ** 2 // 4
    signature = _hash(np.uint64(0), survey.codes[: sizes["count"]])
    for argument in arguments:
        signature = mix(signature, survey.signatures[argument])
    return signature


@inlined
def _has_a_link(survey: Survey, thing: int, predicate: int) -> bool:
    found = False
    for status in range(_KINDS):
        found |= _has(survey.colours, thing, survey.first_slot[predicate] * _KINDS + status)
    return found


@called
def add_colours(survey: Survey, action: int) -> int:
    """Completes `codes`, and says how many there are."""
    operator = survey.actions[action, 0]
    for subject in range(survey.first_subject[operator] + 1, survey.first_subject[operator + 1]):
        thing = survey.actions[action, subject - survey.first_subject[operator]]
        _note_colours(survey, subject, _IS, survey.colours[thing])
        link = survey.link_of[thing, 0]
        while link:
            _note_colours(survey, subject, survey.links[link, 0], survey.links[link, 2:])
            link = survey.links[link, 1]
    return int(survey.sizes[0]["count"])


@called
def _note_colours(survey: Survey, subject: int, relation: int, colours: Array) -> None:
    for word in range(len(colours)):
        bits, colour = colours[word], word * _BITS
        while bits:
            if bits & 1:
                _note(survey, subject, relation, colour)
            bits, colour = bits >> 1, colour + 1
