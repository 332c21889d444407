"""A chart: the places that an agent knows, their landmarks, and where their exits lead."""

import re
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

UNKNOWN = -1
MAX_PLACES = 1_000
_STUDIED = 12
"""After so many visits, what a place looks like is settled. That bounds the memory, and the work."""
_EXPECTED, _USUAL, _UNEXPECTED = 0.3, 0.6, 0.9
"""The agreement that a scene needs, by whether the way that led to it speaks for that place, or against it.

A place that is charted twice can be merged, and two that are taken for one cannot be parted, so it is strict."""
_MOST_WORDS = 6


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
    is_soon: bool = False
    """It was here so lately that what is gone need not be back yet."""


@dataclass(slots=True)
class Place:
    name: str
    exits: tuple[str, ...]
    links: dict[str, int] = field(default_factory=dict)
    notes: dict[str, float] = field(default_factory=dict)
    visits: int = 0
    counts: dict[str, int] = field(default_factory=dict)
    """In how many of the studied visits each look was there."""
    same_as: int = UNKNOWN
    """The earlier place that it has turned out to be."""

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
        self.merges = 0
        """Since it was made or loaded. A merge may change what it says of any place."""

    def current(self, number: int) -> int:
        """What a place has become."""
        while number != UNKNOWN and self.places[number].same_as != UNKNOWN:
            number = self.places[number].same_as
        return number

    def identify(self, visit: Visit, candidates: Iterable[int]) -> int:
        origin = self.current(visit.origin)
        expected = UNKNOWN if origin == UNKNOWN else self.places[origin].links.get(visit.taken, UNKNOWN)
        best, found = 0.0, UNKNOWN
        for number in (*map(self.current, candidates), expected):
            if number == UNKNOWN or (place := self.places[number]).exits != visit.exits:
                continue
            is_astray = origin != UNKNOWN and visit.entry is not None and place.links.get(visit.entry, origin) != origin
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
        number, origin = self.current(number), self.current(visit.origin)
        before = back = UNKNOWN
        if origin not in (UNKNOWN, number):
            before = self._link(origin, visit.taken, number)
            if visit.entry is not None and (back := self.places[number].links.get(visit.entry, UNKNOWN)) == UNKNOWN:
                self._link(number, visit.entry, origin)
        if self.places[number].visits < _STUDIED:
            self._study(number, visit.looks)
        self._reconcile(before, number)
        self._reconcile(back, origin)
        return self.current(number)

    def links(self, predicate: str) -> frozenset[tuple[str, ...]]:
        """As facts, always of the same predicate."""
        if self._links is None:
            pairs = ((place, self.places[other]) for place in self.places for other in place.links.values())
            self._links = frozenset((predicate, place.name, other.name) for place, other in pairs)
        return self._links

    def note(self, number: int, visits: Sequence[Visit]) -> None:
        """What is not there now may be back soon, so a note fades by halves. Visits that come together count as one."""
        notes, kept = self.places[self.current(number)].notes, 1 if all(each.is_soon for each in visits) else 0.5
        for counts in zip(*(visit.notes for visit in visits), strict=True):
            name, most = max(counts)
            notes[name] = max(most, kept * notes.get(name, 0))

    def landmarks(self, place: Place) -> list[str]:
        """The looks that it showed in most visits, if there were several, and that no other place has shown."""
        usual = (look for look, count in place.counts.items() if count > max(1, 0.6 * place.visits))
        return sorted(look for look in usual if self._spread[look] == 1)

    def dump(self) -> dict[str, Any]:
        places = [
            [each.name, list(each.exits), each.links, each.notes, each.visits, each.counts, each.same_as]
            for each in self.places
        ]
        return {"places": places, "scenes": [[number, list(looks)] for number, looks in self.scenes]}

    @classmethod
    def load(cls, dump: dict[str, Any]) -> Chart:
        chart, text = cls(), sys.intern
        for name, exits, links, notes, visits, counts, same_as in dump["places"]:
            links, counts = ({text(look): int(value) for look, value in each.items()} for each in (links, counts))
            notes = {text(note): float(amount) for note, amount in notes.items()}
            chart.places.append(
                Place(text(name), tuple(map(text, exits)), links, notes, int(visits), counts, int(same_as))
            )
            chart._spread.update(counts.keys())
        chart.scenes = [(int(number), tuple(map(text, looks))) for number, looks in dump["scenes"]]
        return chart

    def _study(self, number: int, looks: tuple[str, ...]) -> None:
        place, looks = self.places[number], tuple(map(sys.intern, looks))
        if (new := [look for look in looks if look not in place.counts]) or not place.visits:
            self.scenes.append((number, looks))
            self._spread.update(new)
        place.counts |= {look: place.counts.get(look, 0) + 1 for look in looks}
        place.visits += 1
        for other, twin in enumerate(self.places if new else ()):
            if self._are_alike(place, twin, _USUAL):
                self._merge(number, other)
                return

    def _reconcile(self, one: int, other: int) -> None:
        """An exit has led to both. If they may be one, then a single visit was to the other place, ill seen."""
        if one != other and UNKNOWN not in (one, other):
            first, last = (self.places[self.current(each)] for each in (one, other))
            if min(first.visits, last.visits) <= 1 and self._are_alike(first, last, _EXPECTED):
                self._merge(self.current(one), self.current(other))

    def _are_alike(self, one: Place, other: Place, needed: float) -> bool:
        may_be = one is not other and one.exits == other.exits
        return may_be and max(self._shown(one, other), self._shown(other, one)) >= needed

    def _shown(self, place: Place, other: Place) -> float:
        """The share of what the other usually shows that this place has. A look of only these two weighs fully."""
        met = total = 0.0
        for look, count in other.counts.items():
            weight = count / (self._spread[look] - (look in place.counts))
            met, total = met + weight * (look in place.counts), total + weight
        return met / total if total else 0.0

    def _merge(self, one: int, other: int) -> None:
        """The earlier takes over the later, which keeps its number."""
        first, last = sorted((one, other))
        kept, gone = self.places[first], self.places[last]
        rivals = [(kept.links[look], each) for look, each in gone.links.items() if look in kept.links]
        self._spread.subtract(kept.counts.keys() & gone.counts.keys())
        kept.links = kept.links | gone.links if gone.visits > kept.visits else gone.links | kept.links
        kept.notes |= {name: max(amount, kept.notes.get(name, 0)) for name, amount in gone.notes.items()}
        kept.counts, kept.visits = dict(Counter(kept.counts) + Counter(gone.counts)), kept.visits + gone.visits
        self.places[last], self._links, self.merges = Place(gone.name, gone.exits, same_as=first), None, self.merges + 1
        for place in self.places:
            links = ((look, self.current(each)) for look, each in place.links.items())
            place.links = {look: each for look, each in links if self.places[each] is not place}
        for pair in rivals:
            self._reconcile(*pair)

    def _link(self, origin: int, look: str, destination: int) -> int:
        """Returns where it led before."""
        if (before := self.places[origin].links.get(look, UNKNOWN)) != destination:
            self.places[origin].links[sys.intern(look)], self._links = destination, None
        return before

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
        words = dict.fromkeys(re.findall("[a-z0-9]+", " ".join(["place", *exits]).lower()))
        name = stem = "-".join(list(words)[:_MOST_WORDS])
        taken, number = {place.name for place in self.places}, 1
        while name in taken:
            number += 1
            name = f"{stem}-{number}"
        return sys.intern(name)
