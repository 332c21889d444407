"""A-distance (Kifer, Ben-David and Gehrke, 2004) over streams of predicates, as Cox and others (2012) use it.

A stream is the change in a predicate's count at each step, binned as down, none and up.
"""

from typing import NamedTuple

import numpy as np

from icarus.knowledge.schema import AnomaliesSection
from icarus.runtime.module import Array

BINS = 3


class Norm(NamedTuple):
    """What calibration has seen. After the agent, the axes are the predicate and the bin."""

    steps: Array
    total: Array
    lowest: Array
    highest: Array
    """In any window."""


class Window(NamedTuple):
    counts: Array
    """Of each predicate's facts, at the last step."""
    recent: Array
    """A ring of bins."""
    held: Array
    """How many of each are in the ring."""
    steps: Array


def a_distance(usual: Array, recent: Array) -> Array:
    """For each bin, from its two frequencies, and with the sign of the change. The A-distance is the largest."""
    mean = (usual + recent) / 2
    return np.asarray((recent - usual) / np.sqrt(np.maximum(np.minimum(mean, 1 - mean), 1e-12)))


class Streams:
    """The first steps are the reference, and each predicate's threshold follows from the largest distance in them."""

    def __init__(self, section: AnomaliesSection, agents: int, predicates: int) -> None:
        self._section, shape = section, (agents, predicates, BINS)
        self.norm = Norm(
            np.zeros(agents, np.int64),
            np.zeros(shape),
            np.full(shape, section.window, np.int16),
            np.zeros(shape, np.int16),
        )
        self.window = Window(
            np.zeros((agents, predicates), np.int32),
            np.zeros((agents, section.window, predicates), np.int8),
            np.zeros(shape, np.int16),
            np.zeros(agents, np.int64),
        )
        self._usual, self._thresholds = np.zeros(shape), np.full(shape, np.inf)

    def step(self, counts: Array, stepped: Array) -> tuple[Array, Array, Array]:
        """Returns the agents with a distance beyond its threshold, with all their distances and thresholds."""
        window, size, rows = self.window, self._section.window, np.flatnonzero(stepped)
        bins, places = (np.sign(counts - window.counts) + 1)[rows], window.steps[rows] % size
        entering = bins[..., None] == np.arange(BINS)
        leaving = (window.recent[rows, places][..., None] == np.arange(BINS)) & (window.steps[rows] >= size)[
            :, None, None
        ]
        window.held[rows] += entering.astype(np.int16) - leaving
        window.counts[:], window.recent[rows, places] = counts, bins
        window.steps[rows] += 1
        if (is_calibrating := self.norm.steps[rows] < self._section.calibration).any():
            self._calibrate(rows[is_calibrating], entering[is_calibrating])
        rows = rows[~is_calibrating & (window.steps[rows] >= size)]
        distances = a_distance(self._usual[rows], window.held[rows] / size)
        is_beyond = (np.abs(distances) > self._thresholds[rows]).any(axis=(1, 2))
        return rows[is_beyond], distances[is_beyond], self._thresholds[rows[is_beyond]]

    def settle(self, rows: Array) -> None:
        """Works out the thresholds of those among these agents that have been calibrated."""
        norm, section = self.norm, self._section
        rows = rows[norm.steps[rows] >= section.calibration]
        usual = self._usual[rows] = norm.total[rows] / norm.steps[rows, None, None]
        extremes = [np.abs(a_distance(usual, held[rows] / section.window)) for held in (norm.lowest, norm.highest)]
        largest = np.maximum(*extremes).max(axis=2, keepdims=True)
        self._thresholds[rows] = np.maximum(section.tolerance * largest, section.threshold)

    def _calibrate(self, rows: Array, entering: Array) -> None:
        norm, full = self.norm, rows[self.window.steps[rows] >= self._section.window]
        norm.steps[rows] += 1
        norm.total[rows] += entering
        norm.lowest[full] = np.minimum(norm.lowest[full], self.window.held[full])
        norm.highest[full] = np.maximum(norm.highest[full], self.window.held[full])
        self.settle(rows)


def pooled(norm: Norm, least_steps: int) -> Norm | None:
    """The calibration of all agents that have had so many steps, as that of one."""
    steps, total, lowest, highest = (each[norm.steps >= least_steps] for each in norm)
    if not len(steps):
        return None
    return Norm(steps.max(), total.sum(axis=0) / steps.sum() * steps.max(), lowest.min(axis=0), highest.max(axis=0))
