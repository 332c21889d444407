"""Attention: at each level, inspect attributes in order of salience until the rest are unlikely to change the choice.

The paper stops when the leader would stay ahead even if all that is unread matched a rival perfectly. That takes over
half of any equally salient attributes, so we also stop when what was read makes every rival very unlikely.
Here attributes are numbered together: the nominal ones first, and then the numeric columns.
"""

from typing import NamedTuple

import numpy as np

from icarus.actors.memory.counts import count_of, slots
from icarus.actors.memory.descriptions import moments_of, number_mass
from icarus.actors.memory.instances import Instances
from icarus.actors.memory.likelihood import VARIANCE_FLOOR, has_met
from icarus.actors.memory.pool import COUNT, MAX_CHILDREN, NONE, OWN, SQUARED_ERROR, Pool, fetch_children
from icarus.runtime.kernels import called, inlined, kernel, unsigned, wide
from icarus.runtime.module import Array

SUPPORT = 20
"""How many instances of a concept must agree on what is asked before attention stops there."""
_AGREED_VARIANCE = 0.01
"""In acuities squared."""
_RARE = 0.02
"""A value that a smaller share of a concept's instances have casts doubt on the way there."""
_BEYOND_DOUBT = 0.999
"""The leader's chance at which reading stops, as in Wald's sequential test."""
_SURE = 0.8
"""Concepts that differ only in what is asked each agree within, so to settle, the way there must be this likely."""
_UNMET = 0.25
"""How many instances a child is credited with for a value that it has not met."""
_NEGLIGIBLE = 5_000
"""A value that only one in so many instances has, as an identifier, is not surveyed."""
_PARENT = MAX_CHILDREN
_NOTHING = (0.0, 0.0, 0.0)


class Attributes(NamedTuple):
    of_feature: Array
    weights: Array
    askable: Array
    """Those that may be inspected, in an order that breaks ties in salience."""
    asked: Array
    """Those to be predicted."""


class Gaze(NamedTuple):
    """A row for each row of the instances."""

    at: Array
    """The concept reached so far."""
    moving: Array
    settled: Array
    """All instances of the concept agree on what is asked, and every value that was read is usual for it."""
    chance: Array
    """That all choices on the way there were right, judging by what was read."""
    read: Array
    inspected: Array
    """Attributes inspected, summed over the levels: the paper's retrieval cost."""
    levels: Array


class Survey(NamedTuple):
    """Of the children of one concept, with a row for each attribute."""

    observed: Array
    masses: Array
    """What the attribute adds to the mass of each child, and of the parent."""
    typical: Array
    """For each child, how often every child has its commonest value. Of equally common ones, the least such count."""
    swings: Array
    """What a rival would gain on a leader if this attribute, and all less salient ones, were typical of the rival."""
    salience: Array
    order: Array
    scores: Array
    chances: Array
    """Of each child, given what has been read at this level."""


def new_gaze(rows: int, attributes: int) -> Gaze:
    flags, counts = np.zeros((2, rows), bool), np.zeros((2, rows), np.int64)
    read = np.zeros((rows, attributes), bool)
    return Gaze(np.full(rows, NONE), flags[0], flags[1], np.ones(rows), read, counts[0], counts[1])


def new_survey(attributes: int) -> Survey:
    return Survey(
        np.zeros(attributes),
        np.zeros((attributes, MAX_CHILDREN + 1)),
        np.zeros((attributes, MAX_CHILDREN, MAX_CHILDREN), np.int64),
        np.zeros((attributes, MAX_CHILDREN, MAX_CHILDREN)),
        np.zeros(attributes),
        np.zeros(attributes, np.int64),
        np.zeros(MAX_CHILDREN),
        np.zeros(MAX_CHILDREN),
    )


@kernel
def attend(pool: Pool, instances: Instances, rows: Array, attributes: Attributes, survey: Survey, gaze: Gaze) -> None:
    """Takes the rows one level down. Rows at one concept come together, and share its survey."""
    surveyed, useful, agreed = NONE, 0, False
    for row in rows:
        node, tree = gaze.at[row], instances.rows[row]["tree"]
        if node != surveyed:
            surveyed, useful = node, _survey(pool, tree, node, attributes, survey)
            agreed = _agrees(pool, tree, node, attributes, survey)
        gaze.settled[row] = agreed and gaze.chance[row] > _SURE and _is_typical(pool, instances, row, attributes, gaze)
        gaze.moving[row] = pool.nodes[node]["width"] > 0 and not gaze.settled[row]
        if gaze.moving[row]:
            place = _choose(pool, instances, row, attributes, survey, useful, gaze)
            gaze.at[row] = pool.nodes[node]["children"][place]
            gaze.chance[row] *= _share(survey.chances, pool.nodes[node]["width"], place)
            gaze.levels[row] += 1


@inlined
def _column(pool: Pool, attributes: Attributes, attribute: int) -> int:
    """Negative for a nominal attribute."""
    return int(attribute - len(attributes.weights) + pool.moments.shape[2])


@inlined
def _gain(pool: Pool, child: int, mass: float, mass_with_value: float) -> float:
    """One attribute's part in the worth that the child would gain from the instance."""
    count = pool.nodes[child]["count"]
    return float(mass_with_value / (count + 1) - mass / count)


@inlined
def _number_gain(pool: Pool, tree: int, child: int, column: int, value: float, mass: float) -> float:
    joined = number_mass(moments_of(pool, child, column), (1.0, value, 0.0), pool.sharpness[tree, OWN, column])
    return _gain(pool, child, mass, joined)


@called
def _survey(pool: Pool, tree: int, node: int, attributes: Attributes, survey: Survey) -> int:
    """Returns how many attributes, from the start of `survey.order`, bear on the choice of a child."""
    width, children = pool.nodes[node]["width"], pool.nodes[node]["children"]
    fetch_children(pool, node)
    _survey_counts(pool, node, attributes, survey)
    useful = 0
    for attribute in attributes.askable:
        if _column(pool, attributes, attribute) >= 0:
            _survey_number(pool, tree, node, attribute, _column(pool, attributes, attribute), survey)
        else:
            _survey_value(pool, node, attribute, survey)
        if not (survey.observed[attribute] and attributes.weights[attribute] and width):
            continue
        salience = -survey.masses[attribute, _PARENT] / pool.nodes[node]["count"]  # equation 3, times a constant
        for place in range(width):
            salience += survey.masses[attribute, place] / pool.nodes[children[place]]["count"]
        survey.salience[attribute], rank = salience * attributes.weights[attribute], useful
        while rank and survey.salience[survey.order[rank - 1]] < survey.salience[attribute] - 1e-9:
            survey.order[rank], rank = survey.order[rank - 1], rank - 1
        survey.order[rank], useful = attribute, useful + 1
    for rank in range(useful - 1, -1, -1):
        attribute = survey.order[rank]
        for rival in range(width):
            for leader in range(width):
                later = survey.swings[survey.order[rank + 1], rival, leader] if rank + 1 < useful else 0.0
                swing = survey.swings[attribute, rival, leader]
                survey.swings[attribute, rival, leader] = attributes.weights[attribute] * swing + later
    return useful


@inlined
def _survey_counts(pool: Pool, node: int, attributes: Attributes, survey: Survey) -> None:
    width, children, counts = pool.nodes[node]["width"], pool.nodes[node]["children"], survey.scores
    for attribute in range(len(attributes.weights)):
        survey.observed[attribute] = survey.masses[attribute, _PARENT] = 0.0
        for place in range(width):
            survey.masses[attribute, place] = survey.typical[attribute, place, place] = 0
    for slot in slots(pool, node):
        feature, total = pool.entries[slot]["feature"], wide(pool.entries[slot]["count"])
        if total * _NEGLIGIBLE <= pool.nodes[node]["count"] or feature < 0:
            continue
        attribute = unsigned(attributes.of_feature[feature])
        survey.observed[attribute] += total
        survey.masses[attribute, _PARENT] += total * total
        for place in range(np.uint64(width)):
            counts[place] = count_of(pool, children[place], feature)
            survey.masses[attribute, place] += counts[place] ** 2
        for rival in range(np.uint64(width)):
            commonest = survey.typical[attribute, rival, rival]
            if counts[rival] >= max(commonest, 1):
                for place in range(np.uint64(width)):
                    tied = survey.typical[attribute, rival, place] if counts[rival] == commonest else counts[place]
                    survey.typical[attribute, rival, place] = min(counts[place], tied)


@inlined
def _survey_value(pool: Pool, node: int, attribute: int, survey: Survey) -> None:
    width, children, masses = pool.nodes[node]["width"], pool.nodes[node]["children"], survey.masses[attribute]
    for rival in range(width):
        typical = survey.typical[attribute, rival]
        for place in range(width):
            survey.scores[place] = _gain(pool, children[place], masses[place], masses[place] + 2 * typical[place] + 1)
        _note_swings(survey, attribute, rival, width, typical[rival] > 0)


@inlined
def _note_swings(survey: Survey, attribute: int, rival: int, width: int, known: bool) -> None:
    """From each child's score for the rival's typical value. A missing value changes nothing, so no swing is less."""
    for leader in range(width):
        swing = max(survey.scores[rival] - survey.scores[leader], 0.0)
        survey.swings[attribute, rival, leader] = swing if known else 0.0


@inlined
def _survey_number(pool: Pool, tree: int, node: int, attribute: int, column: int, survey: Survey) -> None:
    width, children, masses = pool.nodes[node]["width"], pool.nodes[node]["children"], survey.masses[attribute]
    sharpness = pool.sharpness[tree, OWN, column]
    survey.observed[attribute] = moments_of(pool, node, column)[COUNT]
    masses[_PARENT] = number_mass(moments_of(pool, node, column), _NOTHING, sharpness)
    for place in range(width):
        masses[place] = number_mass(moments_of(pool, children[place], column), _NOTHING, sharpness)
    for rival in range(width):
        known, value, _ = moments_of(pool, children[rival], column)
        for place in range(width):
            survey.scores[place] = _number_gain(pool, tree, children[place], column, value, masses[place])
        _note_swings(survey, attribute, rival, width, known > 0)


@inlined
def _agrees(pool: Pool, tree: int, node: int, attributes: Attributes, survey: Survey) -> bool:
    for attribute in attributes.asked:
        column = _column(pool, attributes, attribute)
        if column < 0:
            count = survey.observed[attribute]
            agreed = survey.masses[attribute, _PARENT] == count * count
        else:
            moments = moments_of(pool, node, column)
            count = moments[COUNT]
            agreed = moments[SQUARED_ERROR] * pool.sharpness[tree, OWN, column] <= _AGREED_VARIANCE * count
        if count < SUPPORT or not agreed:
            return False
    return len(attributes.asked) > 0


@inlined
def _is_typical(pool: Pool, instances: Instances, row: int, attributes: Attributes, gaze: Gaze) -> bool:
    node, source = gaze.at[row], instances.rows[row]
    rare = _RARE * pool.nodes[node]["count"]
    for index in range(source["start"], source["stop"]):
        feature = instances.features[index]
        if gaze.read[row, attributes.of_feature[feature]] and count_of(pool, node, feature) < rare:
            return False
    for attribute in attributes.askable:
        column = _column(pool, attributes, attribute)
        if column >= 0 and gaze.read[row, attribute]:
            value = instances.numbers[row, column]
            if value == value and not has_met(pool, node, column, value, pool.sharpness[source["tree"], OWN, column]):
                return False
    return True


@inlined
def _choose(
    pool: Pool, instances: Instances, row: int, attributes: Attributes, survey: Survey, useful: int, gaze: Gaze
) -> int:
    """The place of the child that category utility favours."""
    width, scores, leader = pool.nodes[gaze.at[row]]["width"], survey.scores, 0
    for place in range(width):
        scores[place] = 0.0
        survey.chances[place] = pool.nodes[pool.nodes[gaze.at[row]]["children"][place]]["count"]
    for rank in range(useful):
        attribute, open_to_doubt = survey.order[rank], False
        for rival in range(width):
            open_to_doubt |= scores[rival] + survey.swings[attribute, rival, leader] > scores[leader] + 1e-12
        if not open_to_doubt:
            break
        gaze.read[row, attribute] = there = _inspect(pool, instances, row, gaze.at[row], attribute, attributes, survey)
        gaze.inspected[row] += there
        for place in range(width):
            leader = place if scores[place] > scores[leader] else leader
        if _share(survey.chances, width, leader) > _BEYOND_DOUBT:
            break
    return leader


@inlined
def _share(chances: Array, width: int, leader: int) -> float:
    """Also scales the chances to add up to 1, so that they never underflow together."""
    total = 0.0
    for place in range(width):
        total += chances[place]
    for place in range(width):
        chances[place] /= total
    return float(chances[leader])


@inlined
def _density(pool: Pool, tree: int, child: int, column: int, value: float) -> float:
    """Per acuity, and never quite 0: a child may have missed the value by chance."""
    (count, mean, error), sharpness = moments_of(pool, child, column), pool.sharpness[tree, OWN, column]
    variance = VARIANCE_FLOOR + error * sharpness / max(count, 1.0)
    normal = np.exp(-((value - mean) ** 2) * sharpness / variance / 2) / np.sqrt(2 * np.pi * variance)
    return float((count * normal + _UNMET) / (pool.nodes[child]["count"] + 1))


@inlined
def _inspect(
    pool: Pool, instances: Instances, row: int, node: int, attribute: int, attributes: Attributes, survey: Survey
) -> bool:
    """Adds to the children's scores, and says whether the instance has the attribute."""
    width, children, source = pool.nodes[node]["width"], pool.nodes[node]["children"], instances.rows[row]
    column, weight = _column(pool, attributes, attribute), attributes.weights[attribute]
    masses, scores = survey.masses[attribute], survey.scores
    if column >= 0:
        value = instances.numbers[row, column]
        for place in range(width if value == value else 0):
            scores[place] += weight * _number_gain(pool, source["tree"], children[place], column, value, masses[place])
            survey.chances[place] *= _density(pool, source["tree"], children[place], column, value) ** min(weight, 1.0)
        return bool(value == value)
    dilutes = True  # once, however many values the attribute has
    for index in range(source["start"], source["stop"]):
        feature = instances.features[index]
        if attributes.of_feature[feature] == attribute:
            for place in range(width):
                mass, count = masses[place] * dilutes, count_of(pool, children[place], feature)
                scores[place] += weight * _gain(pool, children[place], mass, mass + 2 * count + 1)
                survey.chances[place] *= ((count + _UNMET) / (pool.nodes[children[place]]["count"] + 1)) ** min(
                    weight, 1.0
                )
            dilutes = False
    return not dilutes
