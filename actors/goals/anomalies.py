"""The data-driven track: A-distance notes an anomaly, and a neural gas says of which type it is."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from icarus.actors.goals.a_distance import BINS, Norm, Streams, pooled
from icarus.actors.goals.neural_gas import NO_NODE, Gas, adapt, new_gas
from icarus.actors.messages import Briefing
from icarus.actors.views import View, Views
from icarus.knowledge.logic import EQUALS, Domain
from icarus.knowledge.schema import AnomaliesSection
from icarus.runtime import kernels
from icarus.runtime.module import Array, Rows, restore_arrays

_FINEST = 0.05
"""The gas sees each distance in units of its threshold, or of this."""
_LEARNED = (*(f"norm.{name}" for name in Norm._fields), *(f"gas.{name}" for name in Gas._fields))


class Anomalies:
    def __init__(self, section: AnomaliesSection, domain: Domain, agents: int) -> None:
        self._section = section
        self.predicates = sorted(domain.predicates.keys() - domain.derived - {EQUALS})
        self._streams = Streams(section, agents, len(self.predicates))
        self._gas = new_gas(agents, section.types, BINS * len(self.predicates))
        self._counts = np.zeros((agents, len(self.predicates)), np.int32)
        self._calm_in = np.zeros(agents, np.int64)
        """An anomaly is over when no distance has been beyond its threshold for a whole window."""
        self.types = np.full(agents, NO_NODE)
        """Of each agent's anomaly."""
        self.is_acute = np.zeros(agents, bool)
        self.noted = np.zeros(agents, np.int64)

    def prepare(self, views: Views) -> None:
        self._views, self._counted = views.of, views.memoized(self._counts_of)
        kernels.load(adapt, self._gas, self.types, np.zeros((0, 0)), self.types)

    def note(self, briefing: Briefing, changed: Iterable[int]) -> list[tuple[int, float, str]]:
        """The agents for which an anomaly begins, each with the largest distance, and the predicates at fault."""
        if rows := list(changed):
            counts = b"".join([self._counted(self._views[row]) for row in rows])
            self._counts[rows] = np.frombuffer(counts, np.int32).reshape(len(rows), -1)
        stepped = briefing.active & ~briefing.first
        acute, distances, thresholds = self._streams.step(self._counts, stepped)
        winners, is_new = np.zeros_like(acute), self._calm_in[acute] == 0
        vectors = (distances / np.maximum(thresholds, _FINEST)).reshape(len(acute), self._gas.nodes.shape[2])
        adapt(self._gas, acute, vectors / np.sqrt((vectors * vectors).sum(axis=1, keepdims=True)), winners)
        self._calm_in -= stepped & (self._calm_in > 0)
        self._calm_in[acute], self.types[acute] = self._section.window, winners
        self.types[self._calm_in == 0] = NO_NODE
        self.is_acute = self._calm_in == self._section.window
        self.noted[acute[is_new]] += 1
        largest = (np.abs(distances) * (np.abs(distances) > thresholds))[is_new].max(axis=2)
        return [
            (row, each.max(), " ".join(self.predicates[place] for place in np.flatnonzero(each)))
            for row, each in zip(acute[is_new].tolist(), largest, strict=True)
        ]

    def save(self) -> dict[str, Array]:
        groups = {
            "norm": self._streams.norm._asdict(),
            "window": self._streams.window._asdict(),
            "gas": self._gas._asdict(),
        }
        arrays = {f"{group}.{name}": array for group, fields in groups.items() for name, array in fields.items()}
        return arrays | {"calm_in": self._calm_in, "types": self.types, "noted": self.noted}

    def restore(self, saved: Rows) -> None:
        restore_arrays(self.save(), saved)
        self._streams.settle(np.arange(len(self.types)))

    def export(self, saved: Rows) -> dict[str, Any]:
        """What is learned, of any number of agents' `save`."""
        return {
            "predicates": self.predicates,
            "window": self._section.window,
            **{name: saved[name] for name in _LEARNED},
        }

    def start_from(self, stored: Mapping[str, Any], agents: range) -> None:
        """Each takes up one agent's types, and the calibration of all. Raises ValueError if they do not fit."""
        if (stored.get("predicates"), stored.get("window")) != (self.predicates, self._section.window):
            raise ValueError("its anomalies were calibrated with another window or other predicates")
        own, count = self.save(), len(np.atleast_1d(stored.get("gas.sizes", ())))
        for name in _LEARNED:
            if not count or getattr(stored.get(name), "shape", ()) != (count, *own[name].shape[1:]):
                raise ValueError("it has another number of anomaly types, or is damaged")
            if name.startswith("gas."):
                own[name][:] = stored[name][np.array(agents) % count]
        self._gas.sizes.clip(0, self._section.types, out=self._gas.sizes)
        if norm := pooled(Norm(*(stored[f"norm.{name}"] for name in Norm._fields)), self._section.calibration):
            for array, values in zip(self._streams.norm, norm, strict=True):
                array[:] = values
            self._streams.settle(np.arange(len(self.types)))

    def _counts_of(self, view: View) -> bytes:
        counts = Counter(fact[0] for fact in view.perceived)
        return np.array([counts[name] for name in self.predicates], np.int32).tobytes()
