"""Recognition of objects that stay in sight: each is classified when it appears, and learned when it surprises."""

import numpy as np

from icarus.actors.memory.pool import NONE
from icarus.actors.memory.tables import Table, chosen_rows, objects_of
from icarus.actors.messages import Answers, Beliefs, Sighting, Things
from icarus.actors.recognition.module import Recognition
from icarus.actors.recognition.things import NO_OBJECTS, presence, things_of
from icarus.environments.binding import Binding
from icarus.environments.messages import Feedback
from icarus.knowledge.agent import FAMILIAR
from icarus.runtime.module import Array, Cohort, Rows

_TAGS = 1 << 36
_SURPRISE = 0.2
"""The chance that it gave to what did not happen, beyond which an object is worth learning."""


class Tracking(Recognition):
    def __init__(self, cohort: Cohort, binding: Binding) -> None:
        super().__init__(cohort, binding)
        self._keys, self._known = np.zeros(0, np.int64), np.zeros((0, 2 + len(self._beliefs)))
        """In order, of agent and tag; and for each, what `_conclusions` gave."""

    def look(self, sighting: Sighting) -> Things:
        self._take(sighting)
        tags = self._attribute(str(self._section.track), "recognition", "track")
        if not (is_good := (tags >= 0) & (tags < _TAGS) & (tags == np.floor(tags))).all():
            agent = self.cohort.agents[self._owners[is_good.argmin()]]
            cause = f"should be a whole number from 0 to 2 ** 36, but agent {agent} sees {tags[is_good.argmin()]}"
            raise self.binding.agent.file.mistake(("recognition", "track"), cause)
        self._tags = tags.astype(np.int64)
        keys, known = self._owners * _TAGS + self._tags, np.append(self._keys, NONE)
        places = np.searchsorted(self._keys, keys)
        self._is_new, self._keys = (known[places] != keys) | sighting.first[self._owners], keys
        self._known = np.pad(self._known, ((0, 1), (0, 0)))[places]
        self._things = self._checked(self._described(self._is_new))
        owners = self._owners[self._is_new]
        self._tally(owners, objects_of(self._things.whole)[0], shown := presence(self._things), shown)
        return self._things

    def conclude(self, shards: list[Answers]) -> Beliefs:
        self._known[self._is_new] = self._conclusions(self._added(shards))
        return self._beliefs_from(self._known)

    def learn(self, feedback: Feedback) -> Things:
        """An agent that learns looks at all that it sees afresh."""
        concluded, chosen = self._outcomes.conclude(feedback.values), np.zeros(len(self._owners), bool)
        for _, holds, _ in concluded if self._section.learn else ():
            chosen[self._focus[holds[self._owners[self._focus]]]] = True
        things = self._described(chosen)
        tops = np.flatnonzero(things.whole == NONE)
        self._add_outcomes(things, tops, concluded)
        tolerances = [0 if belief.value is None else _SURPRISE for belief in self._beliefs]
        is_news = self._surprises(things, tops, self._known[chosen, 2:], np.array(tolerances))
        if FAMILIAR in self.binding.agent.believed_of_objects:  # or it would try the same novelty for ever
            is_news |= self._known[chosen, 1] == 0
        kept = np.flatnonzero(~np.isin(self._owners, self._owners[chosen][is_news]))
        kept = kept[np.argsort(self._keys[kept], kind="stable")]
        self._keys, self._known = self._keys[kept], self._known[kept]
        table = Table(things.whole, dict(sorted(things.nominal.items())), dict(sorted(things.numeric.items())))
        return Things(things.agents[is_news], *chosen_rows(table, is_news[objects_of(things.whole)[0]]))

    def save(self) -> Rows:
        owners, tags = np.divmod(self._keys, _TAGS)
        cuts = np.searchsorted(owners, np.arange(1, self._count))
        return {**super().save(), "tags": np.split(tags, cuts), "known": np.split(self._known, cuts)}

    def restore(self, saved: Rows) -> None:
        super().restore(saved)
        self._keys = np.concatenate([row * _TAGS + tags for row, tags in enumerate(saved["tags"])])
        self._known = np.concatenate(saved["known"])

    def _described(self, chosen: Array) -> Things:
        """Some of the whole objects, with their parts."""
        objects = self._sight if chosen.any() else NO_OBJECTS
        flags = np.zeros(len(objects["whole"]), bool)
        flags[self._tops[chosen]] = True
        while (more := flags[objects["whole"]] & (objects["whole"] != NONE) & ~flags).any():
            flags |= more
        return things_of(objects, flags, self.cohort.agents.start, self._ignored)
