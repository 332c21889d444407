"""Recognition of places, by what is in sight on arriving; and of where their exits lead."""

from collections.abc import Sequence

import numpy as np

from icarus.actors.memory import saved
from icarus.actors.memory.atlas import Atlas
from icarus.actors.memory.charts import UNKNOWN, Chart, Visit
from icarus.actors.messages import Answers, Beliefs, Edition, Lessons, Sighting, Things
from icarus.actors.recognition.exits import Exits, parse_taken
from icarus.actors.recognition.place_facts import PlaceFacts
from icarus.actors.recognition.tracking import Tracking
from icarus.environments.binding import Binding
from icarus.knowledge.evaluation import Trial
from icarus.knowledge.places import UNTRIED
from icarus.runtime.module import Array, Cohort, Rows
from icarus.runtime.wire import sealed, unsealed


class Locating(Tracking):
    """With a shared memory, it holds a copy of the chart: `adopt` comes before `conclude`, and `teach` after."""

    def __init__(self, cohort: Cohort, binding: Binding) -> None:
        super().__init__(cohort, binding)
        agent, count = binding.agent, len(cohort.agents)
        assert agent.geography
        self._places, tests = agent.geography.section, agent.geography.of_things
        self._trial, self._columns = Trial(agent.expressions, tests.columns, tests=tests.nodes), tests.columns
        self._exits, self._taking, self._facts = Exits(count), parse_taken(binding), PlaceFacts(agent, count)
        self._shares = agent.sections.memory.scope == "shared"
        self._atlas, self._at = Atlas(1 if self._shares else count), np.full(count, UNKNOWN)
        self._leads, self._names = np.zeros((count, 0), np.int32), {"": 0}
        """For each agent and exit: the number of the name of the place behind it."""
        self._lost: dict[int, Visit] = {}
        """Of the agents whose place may be on a later edition of the chart."""
        self._lessons: list[bytes] = []
        self._arrivals = self._tallies["arrivals"] = np.zeros(count, np.int64)
        self._in_doubt = np.zeros(count, np.int64)
        if binding.memory and not (self._shares or cohort.start) and (charts := saved.read(binding.memory).charts):
            self._load([charts[each % len(charts)] for each in cohort.agents])

    def look(self, sighting: Sighting) -> Things:
        self._active, self._first = sighting.active.copy(), sighting.first.copy()
        return super().look(sighting)

    def adopt(self, shards: list[Edition]) -> None:
        for dump in (edition.content for edition in shards if edition.content):
            self._atlas.load({0: dump})
            chart, lost = self._atlas.charts[0], list(self._lost)
            self._settle(
                lost, list(self._lost.values()), self._atlas.recognise([0] * len(lost), [*self._lost.values()])
            )
            self._facts.copy_from(chart, None, range(len(chart.places)))
            self._at[:] = list(map(chart.current, self._at.tolist()))
            for row in range(self._count):
                self._name_exits(row, chart)

    def conclude(self, shards: list[Answers]) -> Beliefs:
        beliefs = super().conclude(shards)
        is_exit, *noted = self._tests(beliefs.of_objects or {})
        exits = np.flatnonzero(is_exit)
        exits = exits[np.argsort(self._keys[exits], kind="stable")]
        counts = [np.bincount(self._owners[each], minlength=self._count) for each in noted]
        taken = self._exits.follow(self._owners[exits], self._tags[exits], self._first)
        self._at[self._first] = UNKNOWN
        self._lost = {row: visit for row, visit in self._lost.items() if not self._first[row]}
        if self._places.two_way or not self._taking:
            self._exits.aim(-self._attribute(self._places.distance, "places", "distance")[exits])
        if self._taking:
            with self.binding.agent.file.at("places", "taken"):
                self._of_exits = [self._sight.of_places(column, exits) for column in self._taking[1]]
        if taken:
            self._arrive(list(taken), self._visits(taken, is_exit, counts))
        leads, untried = self._leads[self._exits.owners, self._exits.order], np.full(len(self._shown["owner"]), np.nan)
        rows_of_exits = self._sight.rows_of(exits)
        untried[rows_of_exits] = leads == 0
        return Beliefs(
            np.column_stack([beliefs.values, np.bincount(self._exits.owners, leads == 0, self._count), *counts]),
            {**(beliefs.of_objects or {}), UNTRIED: untried},
            (rows_of_exits, leads, np.array(list(self._names))),
            self._facts.changes(self._at, counts, self._active, self._first),
        )

    def _lessons_of(self, feedback: Array) -> Things:
        if self._taking:
            owners = self._exits.owners
            (is_taken,) = self._taking[0].run(self._of_exits, len(owners), feedback, owners)[1]
            self._exits.aim(np.where(is_taken, 1.0, np.nan))
        return super()._lessons_of(feedback)

    def teach(self) -> Lessons:
        lessons, self._lessons = self._lessons, []
        return Lessons(lessons)

    def save(self) -> Rows:
        lost = [sealed(self._lost.get(row)) for row in range(self._count)]
        own = {} if self._shares else {"charts": [chart.dump() for chart in self._atlas.charts]}
        return {
            **super().save(),
            **self._exits.save(),
            **self._facts.save(),
            **own,
            "at": self._at,
            "lost": lost,
            "in_doubt": self._in_doubt,
        }

    def restore(self, saved: Rows) -> None:
        super().restore(saved)
        self._exits.restore(saved)
        self._facts.restore(saved)
        self._at[:], self._in_doubt[:] = saved["at"], saved["in_doubt"]
        self._lost = {row: Visit(*visit) for row, visit in enumerate(map(unsealed, saved["lost"])) if visit}
        if not self._shares:
            self._load(saved["charts"])

    def totals(self) -> Rows:
        return {**super().totals(), "total.exits_in_doubt": self._in_doubt}

    def _load(self, dumps: Sequence[dict[str, object]]) -> None:
        self._atlas.load(dict(enumerate(dumps)))
        for row, chart in enumerate(self._atlas.charts):
            self._facts.copy_from(chart, row, range(len(chart.places)))
            self._name_exits(row, chart)

    def _tests(self, believed: dict[str, Array]) -> Array:
        """A column for each whole object of the active agents."""
        self._sight.attributes = self._sight.attributes | believed
        with self.binding.agent.file.at("places"):
            values = [self._sight.of_places(column) for column in self._columns]
        return self._trial.run(values, len(self._owners))[1]

    def _visits(self, taken: dict[int, str | None], is_exit: Array, counts: list[Array]) -> list[Visit]:
        rows = list(taken)
        owners, (objects,) = self._sight.tuples(np.array(rows), 1)
        objects = np.arange(len(is_exit))[objects][np.lexsort((self._tags[objects], owners))]
        seen = {row: (list[str](), list[str]()) for row in rows}
        for row, flag, look in zip(owners.tolist(), is_exit[objects].tolist(), self._looks_of(objects), strict=True):
            seen[row][flag].append(look)
        noted, visits = np.reshape(counts, (-1, self._count)).T[rows].astype(float).tolist(), []
        for (row, (others, exits)), at, amounts in zip(seen.items(), self._at[rows].tolist(), noted, strict=True):
            self._exits.looks[row], notes = exits, tuple(zip(self._places.notes, amounts, strict=True))
            if len(set(exits)) < len(exits):
                cause = f"agent {self.cohort.agents[row]} sees exits that no text attribute tells apart: {exits}"
                raise self.binding.agent.file.mistake(("places", "exit"), cause)
            if taken[row] is None and at != UNKNOWN:
                self._in_doubt[row] += 1
            origin, way = (UNKNOWN, "") if (exit_taken := taken[row]) is None else (at, exit_taken)
            entry = self._exits.way(row) if self._places.two_way else None
            visits.append(Visit(tuple(sorted(exits)), tuple(sorted(set(others) - {""})), notes, origin, way, entry))
        return visits

    def _looks_of(self, objects: Array) -> list[str]:
        objects, hidden = self._sight.rows_of(objects), {*self._ignored, *(each.attribute for each in self._beliefs)}
        columns = [
            (np.where(column[objects], name, "") if column.dtype.kind == "b" else column[objects]).tolist()
            for name, column in sorted(self._shown["attributes"].items())
            if column.dtype.kind in "bU" and name not in hidden
        ]
        return [" ".join(filter(None, values)) for values in zip([""] * len(objects), *columns, strict=True)]

    def _arrive(self, rows: list[int], visits: list[Visit]) -> None:
        charts, learns = [0] * len(rows) if self._shares else rows, self._places.learn
        places, merges = self._atlas.recognise(charts, visits), [self._atlas.charts[each].merges for each in charts]
        for each, (row, place) in enumerate(zip(rows, places, strict=True)):
            if place != UNKNOWN and not self._first[row] and self._facts.since(row, place) < self._places.absence:
                visits[each] = visits[each]._replace(is_soon=True)
        if learns and not self._shares:
            places = self._atlas.learn(charts, visits, places)
        self._settle(rows, visits, places)
        self._arrivals[rows] += 1
        self._lessons += map(sealed, visits if learns and self._shares else ())
        for row, number, visit, place, before in zip(rows, charts, visits, places, merges, strict=True):
            self._name_exits(row, chart := self._atlas.charts[number])
            if not self._shares:
                touched = {visit.origin, place} - {UNKNOWN}
                self._facts.copy_from(chart, row, touched if chart.merges == before else range(len(chart.places)))

    def _settle(self, rows: list[int], visits: list[Visit], places: list[int]) -> None:
        self._at[rows] = places
        for row, visit, place in zip(rows, visits, places, strict=True):
            self._lost.pop(row, None)
            if place == UNKNOWN and self._shares:
                self._lost[row] = visit

    def _name_exits(self, row: int, chart: Chart) -> None:
        looks, links = self._exits.looks[row], {} if (at := self._at[row]) == UNKNOWN else chart.places[at].links
        if (lacking := len(looks) - self._leads.shape[1]) > 0:
            self._leads = np.pad(self._leads, ((0, 0), (0, lacking)))
        names = [chart.places[links[look]].name if look in links else "" for look in looks]
        self._leads[row, : len(looks)] = [self._names.setdefault(name, len(self._names)) for name in names]
