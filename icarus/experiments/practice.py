"""Practice runs and test runs, which every experiment on sensing is made of."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, Self

from icarus.api import run
from icarus.result import Result
from icarus.runtime.scratch import scratch_folder
from icarus.sweeps.grid import SEED_SPACING

PERIODS = (*range(2, 17), 20, 25, 32)
FULL = {"sensing.policy": "full"}
_TEST_SEED = 999 * SEED_SPACING


@dataclass(frozen=True)
class Pupils:
    """Agents of one file, and what they have learned so far."""

    agent: str
    folder: Path
    overrides: Mapping[str, Any]
    memory: Path | None = None
    rounds: int = 0

    def changed(self, overrides: Mapping[str, Any]) -> Self:
        return replace(self, overrides={**self.overrides, **overrides})

    def practise(self, agents: int, episodes: int) -> tuple[Self, Result]:
        result = self._run(agents, episodes, self.rounds * SEED_SPACING)
        return replace(self, memory=Path(result.folder) / "memory", rounds=self.rounds + 1), result

    def test(self, agents: int, *, learn: bool = False) -> Result:
        """One episode each, in worlds that are the same for every test and in which nobody practises."""
        return self.changed({"sensing.learn": learn})._run(agents, 1, _TEST_SEED)

    def best_period(self, agents: int, is_good: Callable[[Result], bool]) -> tuple[int, Result]:
        """The longest of `PERIODS` at which reading everything is good enough, or else 1."""
        for period in (*reversed(PERIODS), 1):
            every = replace(self, memory=None).changed({"sensing.policy": "every", "sensing.every": period})
            if is_good(result := every.test(agents)):
                break
        return period, result

    def _run(self, agents: int, episodes: int, seed: int) -> Result:
        options: dict[str, Any] = {"layout": "inline", "overrides": self.overrides, "out": mkdtemp(dir=self.folder)}
        return run(self.agent, agents=agents, episodes=episodes, seed=seed, memory=self.memory, **options)


@contextmanager
def new_pupils(agent: str, overrides: Mapping[str, Any] | None = None) -> Iterator[Pupils]:
    with scratch_folder() as folder:
        yield Pupils(agent, folder, overrides or {})


def keeps_up(result: Result, full: Result) -> bool:
    """Whether its score is within 5% of that under full sensing."""
    assert result.mean_return is not None and full.mean_return is not None
    return result.mean_return >= full.mean_return - 0.05 * abs(full.mean_return)
