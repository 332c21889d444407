"""Recognition of objects that stay in sight: each is classified when it appears, and learned when it surprises."""

import numpy as np

from icarus.actors.memory.pool import NONE
from icarus.actors.memory.tables import Table, chosen_rows, objects_of
from icarus.actors.messages import Answers, Beliefs, Sighting, Things
from icarus.actors.recognition.module import Recognition
from icarus.actors.recognition.things import NO_OBJECTS, presence, things_of
from icarus.environments.binding import Binding
from icarus.knowledge.agent import FAMILIAR
from icarus.runtime.kernels import kernel
from icarus.runtime.module import Array, Cohort, Rows

_TAGS = 1 << 36
_SURPRISE = 0.2
"""The chance that it gave to what did not happen, beyond which an object is worth learning."""


class Tracking(Recognition):
    def __init__(self, cohort: Cohort, binding: Binding) -> None:
        super().__init__(cohort, binding)
        self._keys, self._known = np.zeros(0, np.int64), np.zeros((0, 2 + len(self._beliefs)))
        """Of agent and tag, for each object of the last step; and what `_conclusions` gave for it."""
        _places_in(self._keys, self._keys)

    def look(self, sighting: Sighting) -> Things:
        self._take(sighting)
        if self._section.outcomes:  # it learns after the world has stepped, which may change these
            kept = {name: each.copy() for name, each in self._shown["attributes"].items() if name not in self._ignored}
            self._shown = {
                "owner": self._shown["owner"].copy(),
                "whole": self._shown["whole"].copy(),
                "attributes": kept,
            }
        tags = self._attribute(str(self._section.track), "recognition", "track")
        if not (is_good := (tags >= 0) & (tags < _TAGS) & (tags == np.floor(tags))).all():
            agent = self.cohort.agents[self._owners[is_good.argmin()]]
            cause = f"should be a whole number from 0 to 2 ** 36, but agent {agent} sees {tags[is_good.argmin()]}"
            raise self.binding.agent.file.mistake(("recognition", "track"), cause)
        self._tags = tags.astype(np.int64)
        before, self._keys = self._keys, self._owners * _TAGS + self._tags
        places = _places_in(before, self._keys)
        self._new = np.flatnonzero((places == NONE) | sighting.first[self._owners])
        self._known = self._known.take(places, axis=0) if len(before) else np.zeros((len(places), self._known.shape[1]))
        self._things = self._checked(self._described(self._new))
        owners = self._owners[self._new]
        self._tally(owners, objects_of(self._things.whole)[0], shown := presence(self._things), shown)
        return self._things

    def conclude(self, shards: list[Answers]) -> Beliefs:
        self._known[self._new] = self._conclusions(self._added(shards))
        return self._beliefs_from(self._known)

    def _lessons_of(self, feedback: Array) -> Things:
        """An agent that learns looks at all that it sees afresh."""
        concluded, has_outcome = self._outcomes.conclude(feedback), np.zeros(self._count, bool)
        for _, holds, _ in concluded if self._section.learn else ():
            has_outcome |= holds
        chosen = self._focus[has_outcome[self._owners[self._focus]]]
        things = self._described(chosen)
        tops = np.flatnonzero(things.whole == NONE)
        self._add_outcomes(things, tops, concluded)
        tolerances = [0 if belief.value is None else _SURPRISE for belief in self._beliefs]
        is_news = self._surprises(things, tops, self._known[chosen, 2:], np.array(tolerances))
        if FAMILIAR in self.binding.agent.believed_of_objects:  # or it would try the same novelty for ever
            is_news |= self._known[chosen, 1] == 0
        if is_news.any():
            kept = np.flatnonzero(np.bincount(self._owners[chosen[is_news]], minlength=self._count)[self._owners] == 0)
            self._keys, self._known = self._keys[kept], self._known.take(kept, axis=0)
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
        objects = self._shown if len(chosen) else NO_OBJECTS
        flags = np.zeros(len(objects["whole"]), bool)
        flags[self._sight.rows_of(chosen)] = True
        parts = np.flatnonzero(objects["whole"] != NONE)
        while len(more := parts[flags[objects["whole"][parts]] & ~flags[parts]]):
            flags[more] = True
        return things_of(objects, flags, self.cohort.agents.start, self._ignored)


def _places_in(before: Array, keys: Array) -> Array:
    """Where each key was, or NONE. Most agents see what they saw, in that order, so only the rest are searched for."""
    places = np.empty(len(keys), np.int64)
    _follow(before, keys, places)
    lost = np.flatnonzero(places == NONE)
    left = np.flatnonzero(np.bincount(places + 1, minlength=len(before) + 1)[1:] == 0)
    if len(lost) and len(left):
        left = left[np.argsort(before[left])]
        found = left.take(np.searchsorted(before[left], keys[lost]), mode="clip")
        places[lost] = np.where(before[found] == keys[lost], found, NONE)
    return places


@kernel
def _follow(before: Array, keys: Array, places: Array) -> None:
    old = 0
    for new in range(len(keys)):
        while old < len(before) and before[old] // _TAGS < keys[new] // _TAGS:
            old += 1
        is_same = old < len(before) and before[old] == keys[new]
        places[new], old = old if is_same else NONE, old + is_same
