"""The facts that an agent holds of the places on its chart, as changes to its scene."""

from collections.abc import Iterable

import numpy as np

from icarus.actors.memory.charts import UNKNOWN, Chart
from icarus.environments.messages import SceneChange
from icarus.knowledge.agent import Agent
from icarus.knowledge.evaluation import Trial
from icarus.knowledge.logic import Atom
from icarus.knowledge.places import AT, LINK, UNTRIED
from icarus.runtime.module import Array, Rows
from icarus.runtime.wire import sealed


class PlaceFacts:
    """Arrays have a row for each agent and a column for each place. After a restart, every fact counts as new."""

    def __init__(self, agent: Agent, agents: int) -> None:
        assert agent.geography
        section, tests = agent.geography.section, agent.geography.of_places
        self._predicates, self._notes = [AT, *map(str.lower, section.facts)], list(section.notes)
        self._trial, self._columns = Trial(agent.expressions, tests.columns, tests=tests.nodes), tests.columns
        self._attributes = {name: np.zeros((agents, 0)) for name in ("since", UNTRIED, *self._notes)}
        self._is_known, self._held = np.zeros((agents, 0), bool), np.zeros((len(self._predicates), agents, 0), bool)
        self._charts, self._links = [Chart()] * agents, [frozenset[Atom]()] * agents
        self._redrawn = set[int]()

    def copy_from(self, chart: Chart, row: int | None, places: Iterable[int]) -> None:
        """What it says of these places, for one agent or else for all."""
        self._make_room(len(chart.places))
        rows = range(len(self._charts)) if row is None else [row]
        for number in places:
            place, cell = chart.places[number], (slice(None) if row is None else row, number)
            self._is_known[cell], self._attributes[UNTRIED][cell] = place.same_as == UNKNOWN, place.untried
            for name in self._notes:
                self._attributes[name][cell] = place.notes.get(name, 0)
        for each in rows:
            self._charts[each] = chart
        self._redrawn.update(rows)

    def since(self, row: int, place: int) -> float:
        return float(self._attributes["since"][row, place])

    def changes(self, at: Array, in_sight: list[Array], active: Array, first: Array) -> list[SceneChange]:
        """`in_sight` has each note's count, which takes the place of the chart's where the agent is."""
        since, is_here, rows = self._attributes["since"], np.zeros_like(self._is_known), np.flatnonzero(at != UNKNOWN)
        since += 1 if active.all() else active[:, None]
        since[first], since[rows, at[rows]], is_here[rows, at[rows]] = np.inf, 0, True
        attributes = self._attributes | {"here": is_here}
        for name, counts in zip(self._notes, in_sight, strict=True):
            attributes[name] = attributes[name].copy()
            attributes[name][rows, at[rows]] = counts[rows]
        _, tests = self._trial.run([attributes[str(each.attribute)].ravel() for each in self._columns], since.size)
        holds = np.concatenate([is_here[None], tests.reshape(len(tests), *since.shape) & self._is_known])
        changes: dict[int, tuple[list[Atom], list[Atom]]] = {}
        for row in sorted(self._redrawn):
            before, links = self._links[row], self._charts[row].links(LINK)
            if before is not links and before != links:
                changes[row] = sorted(links - before), sorted(before - links)
            self._links[row] = links
        cells = np.unravel_index(np.flatnonzero(holds != self._held), holds.shape)
        for predicate, row, place, is_gained in zip(*(each.tolist() for each in (*cells, holds[cells])), strict=True):
            fact = self._predicates[predicate], self._charts[row].places[place].name
            changes.setdefault(row, ([], []))[not is_gained].append(fact)
        self._redrawn, self._held = set(), holds
        return [(row, sealed(change), None) for row, change in changes.items()]

    def save(self) -> Rows:
        since = self._attributes["since"]
        return {"since": [own[: len(chart.places)] for own, chart in zip(since, self._charts, strict=True)]}

    def restore(self, saved: Rows) -> None:
        self._make_room(max(map(len, saved["since"])))
        for own, values in zip(self._attributes["since"], saved["since"], strict=True):
            own[: len(values)] = values

    def _make_room(self, places: int) -> None:
        if (lacking := places - self._is_known.shape[1]) > 0:
            more = (0, 0), (0, lacking + places // 4)
            self._is_known, self._held = np.pad(self._is_known, more), np.pad(self._held, ((0, 0), *more))
            for name, values in self._attributes.items():
                self._attributes[name] = np.pad(values, more, constant_values=np.inf if name == "since" else 0)
