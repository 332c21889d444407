"""Tries an agent's expressions again on what it held at one step, to say which fail and with what values."""

import re
from collections.abc import Iterator, Sequence
from itertools import permutations

import numpy as np

from icarus.actors.sight import Sight
from icarus.explaining.explanation import Explanation
from icarus.explaining.wording import listed, shown
from icarus.knowledge.agent import Agent
from icarus.knowledge.columns import Column
from icarus.knowledge.evaluation import Evaluator
from icarus.runtime.module import Array

Held = tuple[Array, dict[str, object]]
"""A row of readings, and the attributes of its variables by name."""


class Conditions:
    def __init__(self, agent: Agent, explanation: Explanation) -> None:
        sensing, self._agent = explanation.modules["sensing"], agent
        self.readings, self._read = np.array(sensing["columns"], float), explanation.read
        attributes, count = (
            {name: np.array(values) for name, values in sensing["objects"].items()},
            len(explanation.objects),
        )
        objects = {"owner": np.zeros(count, int), "whole": np.full(count, -1), "attributes": attributes}
        self._sight = Sight(objects, np.ones(1, bool), agent.known_objects)  # type: ignore[arg-type]

    def value(self, node: int, held: Held) -> float:
        evaluator = Evaluator(self._agent.expressions, 1, numbers=[node])
        evaluator.evaluate(held[0][None])
        return float(evaluator.numbers[0, 0])

    def with_values(self, source: object, node: int, held: Held) -> str:
        """The expression, and the values of what it mentions and of the sensors behind that."""
        expressions, text = self._agent.expressions, str(source)
        bits, words = expressions.sensors_of(node), re.findall(r"(?<![\w.])[^\W\d][\w.]*", text)
        sensors = [name for place, name in enumerate(self._agent.sensors) if bits >> place & 1]
        values = {name: held[1][name] for name in words if name in held[1]}
        values |= {
            name: self.value(expressions.parse(name), held) for name in (*words, *sensors) if expressions.knows(name)
        }
        unread = [name for name in sensors if name not in self._read]
        return (
            text
            + f", with {listed(values, 7)}" * bool(values)
            + f" (not read in this step: {', '.join(unread)})" * bool(unread)
        )

    def bindings(
        self, variables: Sequence[str], columns: Sequence[Column], names: Sequence[str]
    ) -> Iterator[tuple[str, Held]]:
        """The first variables stand for the objects of these names, and the rest range over those in sight."""
        sight, free = self._sight, variables[len(names) :]
        places = sight.find(np.zeros(len(names), np.int64), np.array(names, str)).tolist()
        for chosen in permutations(range(len(sight.owners)), len(free)):
            readings, values, objects = self.readings.copy(), dict[str, object](), [*places, *chosen]
            for column in columns:
                place, variable = np.array([objects[column.variable]]), variables[column.variable]
                if column.variable >= len(names):
                    readings[column.place] = sight.of_places(column, place)[0]
                elif column.attribute:
                    readings[column.place] = sight.of_names(column, place, np.array([names[column.variable]]))[0]
                is_text = column.text is not None and place[0] >= 0 and column.attribute in sight.attributes
                value = sight.attributes[str(column.attribute)][place[0]] if is_text else readings[column.place]
                values[".".join(filter(None, [variable, column.attribute]))] = value
            yield (
                ", ".join(f"{name} = object {shown(place)}" for name, place in zip(free, chosen, strict=True)),
                (readings, values),
            )

    def holds(self, node: int, held: Held) -> bool:
        """A test fails where an object lacks an attribute that it needs."""
        bits = self._agent.expressions.columns_of(node)
        lacks = any(bits >> place & 1 for place in np.flatnonzero(np.isnan(held[0])).tolist())
        return not lacks and self.value(node, held) != 0
