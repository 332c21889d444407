"""The recognition module: asks memory about each object in sight, forms beliefs, and sends what is worth learning."""

from typing import Any

import numpy as np

from icarus.actors.memory.pool import NONE
from icarus.actors.memory.tables import Table, chosen_rows, objects_of
from icarus.actors.messages import Answers, Beliefs, Sighting, Things
from icarus.actors.recognition.outcomes import Concluded, Outcomes
from icarus.actors.recognition.things import NO_OBJECTS, checked_numbers, presence, things_of
from icarus.actors.sight import Sight, best_of_each, load_kernels
from icarus.environments.binding import Binding
from icarus.environments.messages import Feedback
from icarus.knowledge.agent import FAMILIAR, STANDING_BELIEFS
from icarus.runtime.errors import did_you_mean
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
        self._beliefs, self._ignored = (
            list(self._section.beliefs.values()),
            {*self._section.ignore, self._section.track},
        )
        self._defaults = np.array([belief.default for belief in self._beliefs])
        self._outcomes = Outcomes(binding, self._section.outcomes, self._count)
        self._tallies = {name: np.zeros(self._count, np.int64) for name in _TALLIES}
        load_kernels()
        self._curious(np.zeros(0, np.int64), np.zeros(0, np.int64))

    def look(self, sighting: Sighting) -> Things:
        self._take(sighting)
        seen = sighting.active[self._shown["owner"]]
        self._things = self._checked(things_of(self._shown, seen, self.cohort.agents.start, self._ignored))
        return self._things

    def conclude(self, shards: list[Answers]) -> Beliefs:
        answers = self._added(shards)
        conclusions = self._conclusions(answers)
        self._believed, self._tolerances = conclusions[:, 2:], answers.tolerances
        self._in_part = answers.settled & ~self._curious(self._owners, self._sight.order)
        self._note_reading(answers.read)
        return self._beliefs_from(conclusions)

    def learn(self, feedback: Feedback) -> Things:
        if feedback.values is None:
            return things_of(NO_OBJECTS, np.zeros(0, bool), self.cohort.agents.start, self._ignored)
        return self._lessons_of(feedback.values)

    def _lessons_of(self, feedback: Array) -> Things:
        """An object that was read in part teaches something only if it belied the beliefs."""
        things, tops = self._what_was_read(), np.flatnonzero(self._things.whole == NONE)
        self._add_outcomes(things, tops[self._focus], self._outcomes.conclude(feedback))
        surprises = self._surprises(things, tops, self._believed, self._tolerances)
        worth_learning = (~self._in_part | surprises) & self._section.learn
        nominal, numeric = dict(sorted(things.nominal.items())), dict(sorted(things.numeric.items()))
        table = chosen_rows(Table(things.whole, nominal, numeric), worth_learning[self._objects])
        return Things(things.agents[worth_learning], *table)

    def save(self) -> Rows:
        return self._tallies

    def restore(self, saved: Rows) -> None:
        restore_arrays(self._tallies, saved)

    def totals(self) -> Rows:
        return {f"mean.{name}": tally for name, tally in self._tallies.items()}

    def describe(self, row: int) -> dict[str, Any]:
        own, names = np.flatnonzero(self._owners == row), ["category", FAMILIAR, *self._section.beliefs]
        found = [dict(zip(names, each, strict=True)) for each in self._concluded[own].tolist()]
        return {
            "objects": [
                each | {"focus": is_focus}
                for each, is_focus in zip(found, np.isin(own, self._focus).tolist(), strict=True)
            ]
        }

    def _take(self, sighting: Sighting) -> None:
        """Finds the whole objects of the active agents, by agent."""
        self._shown = sighting.objects or NO_OBJECTS
        self._sight = Sight(self._shown, sighting.active, {})
        self._owners = self._sight.owners

    def _attribute(self, name: str, section: str, key: str) -> Array:
        """A number of each whole object, which this key of the file names."""
        attributes = self._sight.attributes
        if len(self._owners) and (name not in attributes or attributes[name].dtype.kind == "U"):
            known = [*(each for each in attributes if each != name), *(self._section.beliefs if key == "focus" else ())]
            cause = f"objects have no numeric attribute {name!r}{did_you_mean(name, known)}"
            raise self.binding.agent.file.mistake((section, key), cause)
        return np.asarray(attributes[name][self._sight.rows], float) if len(self._owners) else np.zeros(0)

    def _checked(self, things: Things) -> Things:
        for name, belief in self._section.beliefs.items():
            if belief.attribute in (things.nominal if belief.value is None else things.numeric):
                cause = "text, so the belief needs a value" if belief.value is None else "numbers, which take no value"
                raise self.binding.agent.file.mistake(("recognition", "beliefs", name), f"objects show this as {cause}")
        return things

    def _added(self, shards: list[Answers]) -> Answers:
        return Answers(*(np.add.reduce(field, dtype=field[0].dtype) for field in zip(*shards, strict=True)))

    def _conclusions(self, answers: Answers) -> Array:
        """For each object: its category, whether it is familiar, and the beliefs."""
        category = np.where(answers.settled, answers.categories[0], answers.categories[1]) - 1
        return np.column_stack([category, answers.settled | answers.seen, self._believe(answers)])

    def _beliefs_from(self, conclusions: Array) -> Beliefs:
        self._concluded = conclusions
        owners, names, focus = self._owners, list(self._section.beliefs), self._section.focus
        if focus in names:
            self._focus = best_of_each(owners, conclusions[:, 2 + names.index(focus)])
        else:
            self._focus = best_of_each(owners, self._attribute(focus, "recognition", "focus") if focus else 0 * owners)
        unseeing = [*(-1.0 * (name in ("focus", "category")) for name in STANDING_BELIEFS), *self._defaults]
        values = np.tile(unseeing, (self._count, 1))
        rows, sight = owners[self._focus], self._sight
        values[rows] = np.column_stack([sight.counts[rows], self._focus - sight.starts[rows], conclusions[self._focus]])
        if not self.binding.agent.believed_of_objects:
            return Beliefs(values)
        of_objects = {
            name: np.full(len(self._shown["owner"]), np.nan) for name in self.binding.agent.believed_of_objects
        }
        for name, column in of_objects.items():
            column[sight.rows] = conclusions[:, 1 + [FAMILIAR, *names].index(name)]
        return Beliefs(values, of_objects)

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

    def _note_reading(self, attended: Array) -> None:
        things, self._objects = self._things, objects_of(self._things.whole)[0]
        shown, asked = presence(things), {belief.attribute for belief in self._beliefs}
        labels = np.array([name in asked for name in (*things.nominal, *things.numeric)], bool)
        self._read = shown & (attended | ~self._in_part[:, None] | labels)[self._objects]
        self._tally(self._owners, self._objects, shown, self._read)

    def _tally(self, owners: Array, objects: Array, shown: Array, read: Array) -> None:
        self._tallies["recognitions"] += np.bincount(owners, minlength=self._count)
        for name, flags in (("attributes_shown", shown), ("attributes_read", read)):
            np.add.at(self._tallies[name], owners[objects], flags.sum(axis=1))

    def _what_was_read(self) -> Things:
        things, read = self._things, iter(self._read.T)
        nominal = {
            name: (np.where(next(read), codes, NONE), values) for name, (codes, values) in things.nominal.items()
        }
        numeric = {name: np.where(next(read), numbers, np.nan) for name, numbers in things.numeric.items()}
        return things._replace(nominal=nominal, numeric=numeric)

    def _add_outcomes(self, things: Things, in_focus: Array, concluded: Concluded) -> None:
        """`in_focus` has rows of the things, at most one for each agent."""
        agents, size = things.agents[np.cumsum(things.whole == NONE)[in_focus] - 1], len(things.whole)
        owners = agents - self.cohort.agents.start
        for outcome, holds, amounts in concluded:
            chosen, name = holds[owners], outcome.attribute
            if outcome.value is None:
                numbers = checked_numbers(amounts[owners[chosen]], agents[chosen], f"the outcome for {name!r}")
                things.numeric.setdefault(name, np.full(size, np.nan))[in_focus[chosen]] = numbers
            else:
                codes, values = things.nominal.get(name, (np.full(size, NONE, np.int32), []))
                values = values if outcome.value in values else [*values, outcome.value]
                codes[in_focus[chosen]], things.nominal[name] = values.index(outcome.value), (codes, values)

    def _surprises(self, things: Things, tops: Array, believed: Array, tolerances: Array) -> Array:
        truth = np.full(believed.shape, np.nan)
        for index, belief in enumerate(self._beliefs):
            if belief.value is None and belief.attribute in things.numeric:
                truth[:, index] = things.numeric[belief.attribute][tops]
            elif belief.value is not None and belief.attribute in things.nominal:
                codes, values = things.nominal[belief.attribute]
                truth[:, index] = np.array([*(value == belief.value for value in values), np.nan])[codes[tops]]
        return np.asarray((np.abs(truth - believed) > tolerances + 1e-9 * np.abs(truth)).any(axis=1))
