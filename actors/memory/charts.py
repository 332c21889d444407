"""A chart: the places that an agent knows, their landmarks, and where their exits lead."""

import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

UNKNOWN = -1
MAX_PLACES = 1_000
_STUDIED = 12
"""After so many visits, what a place looks like is settled. That bounds the memory, and the work."""
_EXPECTED, _USUAL, _UNEXPECTED = 0.25, 0.5, 0.9
"""The agreement that a scene needs, by whether the way that led to it speaks for that place, or against it."""
_LONGEST_NAME = 30


class Visit(NamedTuple):
    """What an agent sees on arriving. A look is an object's nominal values, as one text."""

    exits: tuple[str, ...]
    looks: tuple[str, ...]
    """Of the other objects. Both are in order."""
    notes: tuple[tuple[str, float], ...]
    origin: int
    taken: str
    """The place that it comes from, if it knows, and the exit that it took there."""
    entry: str | None
    """The exit that is taken to lead back."""


@dataclass(slots=True)
class Place:
    name: str
    exits: tuple[str, ...]
    links: dict[str, int] = field(default_factory=dict)
    notes: dict[str, float] = field(default_factory=dict)
    visits: int = 0
    counts: dict[str, int] = field(default_factory=dict)
    """In how many of the studied visits each look was there."""

    @property
    def untried(self) -> int:
        return sum(each not in self.links for each in self.exits)


class Chart:
    def __init__(self) -> None:
        self.places: list[Place] = []
        self.scenes: list[tuple[int, tuple[str, ...]]] = []
        """The place and the looks of each visit that showed something new. The hierarchy is made of them."""
        self._spread: Counter[str] = Counter()
        """In how many places each look has been seen."""
        self._links: frozenset[tuple[str, ...]] | None = None

    def identify(self, visit: Visit, candidates: Iterable[int]) -> int:
        expected = UNKNOWN if visit.origin == UNKNOWN else self.places[visit.origin].links.get(visit.taken, UNKNOWN)
        best, found = 0.0, UNKNOWN
        for number in (*candidates, expected):
            if number == UNKNOWN or (place := self.places[number]).exits != visit.exits:
                continue
            is_astray = visit.origin != UNKNOWN and place.links.get(visit.entry or "", visit.origin) != visit.origin
            needed = _EXPECTED if number == expected else _UNEXPECTED if is_astray else _USUAL
            if (margin := self._agreement(place, visit.looks) / needed) >= 1 and margin > best:
                best, found = margin, number
        return found

    def enter(self, visit: Visit, number: int) -> int:
        """Learns of a visit to that place, or to a new one, but for its notes. Returns the place."""
        if number == UNKNOWN:
            if len(self.places) == MAX_PLACES:
                return UNKNOWN
            number = len(self.places)
            self.places.append(Place(self._name_for(visit.exits), tuple(map(sys.intern, visit.exits))))
        place = self.places[number]
        if place.visits < _STUDIED:
            looks = tuple(map(sys.intern, visit.looks))
            if (new := [look for look in looks if look not in place.counts]) or not place.visits:
                self.scenes.append((number, looks))
                self._spread.update(new)
            place.counts |= {look: place.counts.get(look, 0) + 1 for look in looks}
            place.visits += 1
        if visit.origin not in (UNKNOWN, number):
            self._link(visit.origin, visit.taken, number)
            if visit.entry is not None and visit.entry not in place.links:
                self._link(number, visit.entry, visit.origin)
        return number

    def links(self, predicate: str) -> frozenset[tuple[str, ...]]:
        """As facts, always of the same predicate."""
        if self._links is None:
            pairs = ((place, self.places[other]) for place in self.places for other in place.links.values())
            self._links = frozenset((predicate, place.name, other.name) for place, other in pairs)
        return self._links

    def note(self, number: int, visits: Sequence[Visit]) -> None:
        """What is not there now may be back soon, so a note fades by halves. Visits that come together count as one."""
        notes = self.places[number].notes
        for counts in zip(*(visit.notes for visit in visits), strict=True):
            name, most = max(counts)
            notes[name] = max(most, notes.get(name, 0) / 2)

    def landmarks(self, place: Place) -> list[str]:
        """The looks that it showed in most visits, if there were several, and that no other place has shown."""
        usual = (look for look, count in place.counts.items() if count > max(1, 0.6 * place.visits))
        return sorted(look for look in usual if self._spread[look] == 1)

    def dump(self) -> dict[str, Any]:
        places = [
            [each.name, list(each.exits), each.links, each.notes, each.visits, each.counts] for each in self.places
        ]
        return {"places": places, "scenes": [[number, list(looks)] for number, looks in self.scenes]}

    @classmethod
    def load(cls, dump: dict[str, Any]) -> "Chart":
        chart, text = cls(), sys.intern
        for name, exits, links, notes, visits, counts in dump["places"]:
            links, counts = ({text(look): int(value) for look, value in each.items()} for each in (links, counts))
            notes = {text(note): float(amount) for note, amount in notes.items()}
            chart.places.append(Place(text(name), tuple(map(text, exits)), links, notes, int(visits), counts))
            chart._spread.update(counts.keys())
        chart.scenes = [(int(number), tuple(map(text, looks))) for number, looks in dump["scenes"]]
        return chart

    def _link(self, origin: int, look: str, destination: int) -> None:
        if (links := self.places[origin].links).get(look) != destination:
            links[sys.intern(look)], self._links = destination, None

    def _agreement(self, place: Place, looks: tuple[str, ...]) -> float:
        """How much of the scene the place has shown, or of what it usually shows is there, whichever is more.

        A look weighs less the more places have it, and the less often this one does: so landmarks decide.
        """
        counts, spread = place.counts, self._spread
        met = seen = found = 0.0
        for look in looks:
            weight, count = 1 / spread.get(look, 1), counts.get(look, 0)
            met, seen, found = met + weight * (count > 0), seen + weight, found + weight * count
        expected = sum([count / spread[look] for look, count in counts.items()])
        return max(met / seen, found / expected) if seen and expected else max(_USUAL, not (seen or expected))

    def _name_for(self, exits: tuple[str, ...]) -> str:
        """After its exits, so that agents who explore in different orders come to the same facts, and share work."""
        name = stem = re.sub(r"[^a-z0-9]+", "-", " ".join(["place", *exits]).lower())[:_LONGEST_NAME].rstrip("-")
        taken, number = {place.name for place in self.places}, 1
        while name in taken:
            number += 1
            name = f"{stem}-{number}"
        return sys.intern(name)


def checked(dump: dict[str, Any]) -> dict[str, Any]:
    """Raises ValueError or TypeError unless it is a chart."""
    chart = Chart.load(dump)
    numbers = {number for number, _ in chart.scenes}.union(*(place.links.values() for place in chart.places))
    names = {place.name for place in chart.places if re.fullmatch("[a-z][a-z0-9-]*", place.name)}
    counts = [count for place in chart.places for count in place.counts.values()]
    if (
        numbers != set(range(len(chart.places)))
        or not len(chart.places) == len(names) <= MAX_PLACES
        or min(counts, default=1) < 1
    ):
        raise ValueError("its places make no sense")
    return chart.dump()


def fullest(dumps: Sequence[dict[str, Any]]) -> dict[str, Any] | None:
    """Of several agents' charts, the one with the most links."""
    return max(dumps, key=lambda dump: sum(len(place[2]) for place in dump["places"]), default=None)


def summary(dump: dict[str, Any]) -> list[dict[str, Any]]:
    chart = Chart.load(dump)
    names = [place.name for place in chart.places]
    return [
        {
            "name": place.name,
            "landmarks": chart.landmarks(place),
            "exits": {look: names[place.links[look]] if look in place.links else None for look in place.exits},
            "notes": place.notes,
        }
        for place in chart.places
    ]


def in_words(places: list[dict[str, Any]]) -> Iterator[str]:
    for place in places:
        yield ", ".join([place["name"], *(f"{name} {amount:.2g}" for name, amount in place["notes"].items() if amount)])
        yield f"  landmarks: {', '.join(place['landmarks']) or 'none'}"
        yield "  exits: " + ", ".join(f"{look} to {name or '?'}" for look, name in place["exits"].items())
