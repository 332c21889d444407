"""The recognition module: asks memory about each object in sight, forms beliefs, and sends what is worth learning."""

import numpy as np

from icarus.actors.memory.pool import NONE
from icarus.actors.memory.tables import Table, chosen_rows, objects_of
from icarus.actors.messages import Answers, Beliefs, Sighting, Things
from icarus.actors.recognition.outcomes import Outcomes
from icarus.actors.recognition.things import NO_OBJECTS, checked_numbers, presence, things_of
from icarus.environments.binding import Binding
from icarus.environments.checker import check_objects
from icarus.environments.messages import Feedback
from icarus.knowledge.agent import STANDING_BELIEFS
from icarus.runtime.module import Array, Cohort, Module, Rows, restore_arrays
from icarus.runtime.randomness import draws

_CURIOSITY_STREAM = 1 << 62
"""Sets an agent's draws here apart from those of the world with the same number."""
_TALLIES = ("recognitions", "attributes_shown", "attributes_read")


class Recognition(Module):
    """A tick calls `look`, `conclude` and `learn`. Nothing but the tallies outlives a tick."""

    def __init__(self, cohort: Cohort, binding: Binding) -> None:
        self.cohort, self.binding = cohort, binding
        assert binding.agent.sections.recognition
        self._section, self._count = binding.agent.sections.recognition, len(cohort.agents)
        self._beliefs = list(self._section.beliefs.values())
        self._defaults = np.array([belief.default for belief in self._beliefs])
        self._outcomes = Outcomes(binding, self._section.outcomes, self._count)
        self._tallies = {name: np.zeros(self._count, np.int64) for name in _TALLIES}
        self._things = things_of(NO_OBJECTS, np.zeros(0, bool), 0)
        self._curious(np.zeros(0, np.int64), np.zeros(0, np.int64))

    def look(self, sighting: Sighting) -> Things:
        if sighting.objects is not None:
            check_objects(sighting.objects, self._count)
        self._things = things_of(sighting.objects or NO_OBJECTS, sighting.active, self.cohort.agents.start)
        for name, belief in self._section.beliefs.items():
            if belief.attribute in (self._things.nominal if belief.value is None else self._things.numeric):
                cause = "text, so the belief needs a value" if belief.value is None else "numbers, which take no value"
                raise self.binding.agent.file.mistake(("recognition", "beliefs", name), f"objects show this as {cause}")
        return self._things

    def conclude(self, shards: list[Answers]) -> Beliefs:
        answers = Answers(*(np.add.reduce(field, dtype=field[0].dtype) for field in zip(*shards, strict=True)))
        owners = self._things.agents - self.cohort.agents.start
        order = np.arange(len(owners)) - np.searchsorted(owners, owners)
        self._believed, self._tolerances = self._believe(answers), answers.tolerances
        self._in_part = answers.settled & ~self._curious(owners, order)
        self._note_reading(owners, answers.read)
        ranking = (
            [-self._believed[:, list(self._section.beliefs).index(self._section.focus)]] if self._section.focus else []
        )
        self._focus = np.lexsort([order, *ranking, owners])[order == 0]
        standing = {
            "objects": np.bincount(owners)[owners],
            "focus": order,
            "category": np.where(answers.settled, answers.categories[0], answers.categories[1]) - 1,
            "familiar": answers.settled | answers.seen,
        }
        values = np.tile(
            [*(-1.0 * (name in ("focus", "category")) for name in STANDING_BELIEFS), *self._defaults], (self._count, 1)
        )
        values[owners[self._focus]] = np.column_stack([*map(standing.__getitem__, STANDING_BELIEFS), self._believed])[
            self._focus
        ]
        return Beliefs(values)

    def learn(self, feedback: Feedback) -> Things:
        """An object that was read in part teaches something only if it belied the beliefs."""
        things, tops = self._what_was_read(), np.flatnonzero(self._things.whole == NONE)
        self._add_outcomes(things, tops, feedback.values)
        worth_learning = (~self._in_part | self._surprises(things, tops)) & self._section.learn
        nominal, numeric = dict(sorted(things.nominal.items())), dict(sorted(things.numeric.items()))
        table = chosen_rows(Table(things.whole, nominal, numeric), worth_learning[self._objects])
        return Things(things.agents[worth_learning], *table)

    def save(self) -> Rows:
        return self._tallies

    def restore(self, saved: Rows) -> None:
        restore_arrays(self._tallies, saved)

    def totals(self) -> Rows:
        return {f"mean.{name}": tally for name, tally in self._tallies.items()}

    def _believe(self, answers: Answers) -> Array:
        """A row for each object. Where attention settled, what other sources made of unread attributes is ignored."""
        heard = (np.arange(len(answers.scales)) == 0)[:, None] == answers.settled
        scales = np.where(heard[:, :, None] & (answers.sums[..., 0] > 0), answers.scales[:, :, None], -np.inf)
        highest = scales.max(axis=0)
        known = highest > -np.inf
        sums = sum(np.exp(scales - np.where(known, highest, 0))[..., None] * answers.sums, np.zeros(2))
        return np.where(known, sums[..., 1] / np.where(known, sums[..., 0], 1), self._defaults)

    def _curious(self, owners: Array, order: Array) -> Array:
        """Now and then an agent reads all of a familiar object, or it would never notice that the kind has changed."""
        streams = _CURIOSITY_STREAM + self.cohort.agents.start + owners
        counters = self._tallies["recognitions"][owners] + order
        return np.asarray(draws(self.cohort.seed, streams, counters, 1)[:, 0] < self._section.curiosity)

    def _note_reading(self, owners: Array, attended: Array) -> None:
        things, self._objects = self._things, objects_of(self._things.whole)[0]
        shown, asked = presence(things), {belief.attribute for belief in self._beliefs}
        labels = np.array([name in asked for name in (*things.nominal, *things.numeric)], bool)
        self._read = shown & (attended | ~self._in_part[:, None] | labels)[self._objects]
        self._tallies["recognitions"] += np.bincount(owners, minlength=self._count)
        for name, flags in (("attributes_shown", shown), ("attributes_read", self._read)):
            np.add.at(self._tallies[name], owners[self._objects], flags.sum(axis=1))

    def _what_was_read(self) -> Things:
        things, read = self._things, iter(self._read.T)
        nominal = {
            name: (np.where(next(read), codes, NONE), values) for name, (codes, values) in things.nominal.items()
        }
        numeric = {name: np.where(next(read), numbers, np.nan) for name, numbers in things.numeric.items()}
        return things._replace(nominal=nominal, numeric=numeric)

    def _add_outcomes(self, things: Things, tops: Array, feedback: Array) -> None:
        agents, size = things.agents[self._focus], len(things.whole)
        owners = agents - self.cohort.agents.start
        for outcome, holds, amounts in self._outcomes.conclude(feedback):
            chosen, name = holds[owners], outcome.attribute
            rows = tops[self._focus[chosen]]
            if outcome.value is None:
                numbers = checked_numbers(amounts[owners[chosen]], agents[chosen], f"the outcome for {name!r}")
                things.numeric.setdefault(name, np.full(size, np.nan))[rows] = numbers
            else:
                codes, values = things.nominal.get(name, (np.full(size, NONE, np.int32), []))
                values = values if outcome.value in values else [*values, outcome.value]
                codes[rows], things.nominal[name] = values.index(outcome.value), (codes, values)

    def _surprises(self, things: Things, tops: Array) -> Array:
        truth = np.full(self._believed.shape, np.nan)
        for index, belief in enumerate(self._beliefs):
            if belief.value is None and belief.attribute in things.numeric:
                truth[:, index] = things.numeric[belief.attribute][tops]
            elif belief.value is not None and belief.attribute in things.nominal:
                codes, values = things.nominal[belief.attribute]
                truth[:, index] = np.array([*(value == belief.value for value in values), np.nan])[codes[tops]]
        return np.asarray((np.abs(truth - self._believed) > self._tolerances + 1e-9 * np.abs(truth)).any(axis=1))
