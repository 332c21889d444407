"""Examples for goal generation: the two sets of scenarios of Maynard and others (2013), and one in logistics."""

from collections.abc import Callable
from random import Random
from typing import Any

SHORT, TALL, ANY_HEIGHT = (2, 3), (4, 5), (2, 3, 4, 5, 6)


class Blocks:
    """A square and a triangle on the table, and the towers that are added. Names say nothing."""

    def __init__(self, random: Random) -> None:
        self.random, self.facts = random, ["(table floor)"]
        self._names = [f"b{number}" for number in random.sample(range(40), 40)]
        self.square, self.triangle = self.tower((1,)), self.tower((1,), roofed=True)

    def tower(self, heights: tuple[int, ...], *, roofed: bool = False) -> str:
        """Returns its top."""
        top, height = "floor", self.random.choice(heights)
        for level in range(1, height + 1):
            below, top = top, self._names.pop()
            self.facts += [f"(on {top} {below})", f"({'triangle' if roofed and level == height else 'square'} {top})"]
        self.facts.append(f"(clear {top})")
        return top

    def staircase(self) -> tuple[str, str]:
        """The tops of the tallest and the shortest of three towers."""
        lowest = self.random.choice(SHORT)
        shortest, _, tallest = (self.tower((lowest + more,)) for more in range(3))
        return tallest, shortest


Scenario = Callable[[Blocks], tuple[str, ...]]
"""It builds the towers. Its first two blocks are the goal: one on the other."""

FOUR: list[Scenario] = [
    lambda blocks: (blocks.square, blocks.tower(SHORT)),
    lambda blocks: (blocks.triangle, blocks.tower(TALL)),
    lambda blocks: (blocks.tower(TALL, roofed=True), blocks.tower(SHORT)),
    lambda blocks: (blocks.tower(TALL), blocks.square, blocks.tower(SHORT)),
]
EIGHT: list[Scenario] = [
    lambda blocks: (blocks.triangle, blocks.tower(TALL), blocks.tower(SHORT), blocks.tower(SHORT)),
    lambda blocks: (blocks.square, blocks.tower(SHORT), blocks.tower(TALL), blocks.tower(TALL)),
    Blocks.staircase,
    lambda blocks: (blocks.triangle, blocks.tower(ANY_HEIGHT), blocks.tower(ANY_HEIGHT, roofed=True)),
    lambda blocks: (blocks.triangle, blocks.square, *(blocks.tower(ANY_HEIGHT, roofed=True) for _ in range(2))),
    lambda blocks: (blocks.square, blocks.tower(SHORT)),
    lambda blocks: (blocks.triangle, blocks.tower((4,))),
    lambda blocks: (blocks.tower((5, 6, 7, 8)), blocks.square),
]


def arrangements(scenarios: list[Scenario], count: int, seed: int) -> list[dict[str, Any]]:
    """The scenario of each is drawn, so a small corpus may lack some."""
    random, examples = Random(seed), []
    for _ in range(count):
        number, blocks = random.randrange(len(scenarios)), Blocks(random)
        upper, lower, *_ = scenarios[number](blocks)
        examples.append({"state": blocks.facts, "goal": f"(on {upper} {lower})", "scenario": number + 1})
    return examples


def shipments(count: int, seed: int) -> list[dict[str, Any]]:
    """An urgent parcel goes to its address if that is in its city, and else to that city's airport.

    Once it is at its address there is no goal. The examples name no scenarios.
    """
    random, examples = Random(seed), []
    for _ in range(count):
        names = [f"o{number}" for number in random.sample(range(60), 60)]
        cities = {names.pop(): [names.pop() for _ in range(random.randint(2, 4))] for _ in range(random.randint(2, 3))}
        city_of = {place: city for city, places in cities.items() for place in places}
        facts = [f"(in-city {place} {city})" for place, city in city_of.items()]
        for places in cities.values():
            truck = names.pop()
            facts += [f"(airport {places[0]})", f"(truck {truck})", f"(at {truck} {random.choice(places)})"]
        for _ in range(random.randint(2, 6)):
            parcel, (place, address) = names.pop(), random.choices(list(city_of), k=2)
            facts += [f"(parcel {parcel})", f"(at {parcel} {place})", f"(address {parcel} {address})"]
        target = address if city_of[place] == city_of[address] else cities[city_of[address]][0]
        goal = [f"(at {parcel} {target})"] * (place != address)
        examples.append({"state": [*facts, f"(urgent {parcel})"], "goal": goal})
    return examples
