"""A stream of objects, some of which are safe."""

import numpy as np

from icarus.environments.protocol import Environment, Objects, Outcome
from icarus.environments.spaces import ActionSpace
from icarus.environments.worlds.options import LARGE, require_shares, require_wholes
from icarus.runtime.module import Array, Rows, restore_arrays
from icarus.runtime.randomness import draws

_NOMINAL = {
    "colour": ("red", "brown", "yellow", "green", "blue", "white"),
    "shape": ("round", "flat", "long", "conical", "ragged", "ringed"),
    "surface": ("smooth", "scaly", "furry", "sticky", "ribbed", "cracked"),
    "smell": ("none", "sweet", "sour", "musty", "sharp", "smoky"),
    "pattern": ("plain", "spotted", "striped", "veined", "banded", "mottled"),
    "inside": ("solid", "hollow", "spongy", "juicy", "fibrous", "layered"),
    "sound": ("dull", "ringing", "rattling", "crackling", "squeaking", "silent"),
    "finish": ("matt", "glossy", "waxy", "dusty", "wet", "frosted"),
}
_NUMERIC = ("length", "width", "weight", "hardness")
_VALUES, _SPREAD = 6, 0.5
_WORDS = np.array(list(_NOMINAL.values()))


class Conveyor(Environment):
    """Each step brings one object of a random kind. Half of the kinds are safe, and nothing shows which.

    Observation: no sensors; one object, with eight nominal attributes and four numeric ones from about 0 to 10.
    Actions: 0 discards the object, 1 keeps it.
    Reward: 1 for keeping a safe object or discarding another, and otherwise -1.
    Measures: `correct`, 1 or 0.
    Episodes: truncated after `length` objects.
    Options: `length`; `kinds`; `noise`, the chance that a nominal attribute takes a random value in place of its
    kind's; `catalogue`, which picks the kinds. They are the same in every world, and for every seed.
    """

    observation_size = 0
    actions = ActionSpace.discrete(2)
    measures = ("correct",)

    def __init__(
        self, worlds: range, seed: int, length: int = 10, kinds: int = 40, noise: float = 0.05, catalogue: int = 0
    ) -> None:
        require_wholes(length=(length, 1, LARGE), kinds=(kinds, 1, 10**5), catalogue=(catalogue, 0, LARGE))
        require_shares(noise=noise)
        self._worlds, self._seed, self._length, self._noise = np.array(worlds), seed, length, noise
        traits = draws(catalogue, ~np.arange(kinds), np.zeros(kinds), len(_NOMINAL) + len(_NUMERIC))
        self._usual_values, self._usual_numbers = traits[:, : len(_NOMINAL)], 10 * traits[:, len(_NOMINAL) :]
        self._sorted = np.zeros(len(worlds), np.int64)

    def reset(self, worlds: Array) -> None:
        """The stream simply goes on."""

    def observe(self) -> Array:
        return np.zeros((len(self._worlds), 0))

    def objects(self) -> Objects:
        kinds, (odd, other, first, second) = self._next()
        values = (_VALUES * np.where(odd < self._noise, other, self._usual_values[kinds])).astype(int)
        numbers = self._usual_numbers[kinds] + _SPREAD * (first - second)[:, : len(_NUMERIC)]
        attributes = {name: _WORDS[index][values[:, index]] for index, name in enumerate(_NOMINAL)}
        attributes |= dict(zip(_NUMERIC, numbers.T, strict=True))
        return {"owner": np.arange(len(kinds)), "whole": np.full(len(kinds), -1), "attributes": attributes}

    def step(self, actions: Array, active: Array) -> Outcome:
        correct = (actions[:, 0] == 1) == (self._next()[0] % 2 == 0)
        self._sorted += active
        return Outcome(
            2.0 * correct - 1, np.zeros_like(active), self._sorted % self._length == 0, 1.0 * correct[:, None]
        )

    def render(self, agent: int) -> Array:
        from icarus.environments.worlds import pictures

        looks = {name: values[agent] for name, values in self.objects()["attributes"].items()}
        return pictures.conveyor(looks, self._next()[0][agent] % 2 == 0)

    def save(self) -> Rows:
        return {"sorted": self._sorted}

    def restore(self, saved: Rows) -> None:
        restore_arrays(self.save(), saved)

    def _next(self) -> tuple[Array, list[Array]]:
        """The kind of each world's object, and draws for its attributes."""
        drawn = draws(self._seed, self._worlds, self._sorted, 1 + 4 * len(_NOMINAL))
        return (drawn[:, 0] * len(self._usual_values)).astype(int), np.hsplit(drawn[:, 1:], 4)
