"""Dumped charts: checking them, choosing among them, and saying what one holds."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from icarus.actors.memory.charts import MAX_PLACES, UNKNOWN, Chart


def checked(dump: dict[str, Any]) -> dict[str, Any]:
    """Raises ValueError or TypeError unless it is a chart."""
    places = (chart := Chart.load(dump)).places
    numbers = {number for number, _ in chart.scenes}.union(*(place.links.values() for place in places))
    names = {place.name for place in places if re.fullmatch("[a-z][a-z0-9-]*", place.name)}
    are_sound = all(
        UNKNOWN <= place.same_as < number and min(place.counts.values(), default=1) > 0
        for number, place in enumerate(places)
    )
    if not (are_sound and numbers <= set(range(len(places))) and len(places) == len(names) <= MAX_PLACES):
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
        if place.same_as == UNKNOWN
    ]


def in_words(places: list[dict[str, Any]]) -> Iterator[str]:
    for place in places:
        yield ", ".join([place["name"], *(f"{name} {amount:.2g}" for name, amount in place["notes"].items() if amount)])
        yield f"  landmarks: {', '.join(place['landmarks']) or 'none'}"
        yield "  exits: " + ", ".join(f"{look} to {name or '?'}" for look, name in place["exits"].items())
