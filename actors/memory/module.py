"""The memory module: a cohort's private shard, or one of the shards that all cohorts share."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from icarus.actors.memory import packing, saved, saved_charts, statistics
from icarus.actors.memory.holdings import Holding, PrivateHolding
from icarus.actors.memory.sharing import SharedHolding, shard_of
from icarus.actors.memory.statistics import Key
from icarus.actors.messages import Answers, Counts, Edition, Lessons, Things
from icarus.environments.binding import Binding
from icarus.runtime.module import Array, Cohort, Store

if TYPE_CHECKING:
    from icarus.actors.memory.shared_cases import SharedCases
    from icarus.actors.memory.shared_chart import SharedChart


class Shard(Store):
    """Its methods get a message from each cohort that it serves."""

    def __init__(self, cohort: Cohort, binding: Binding, sensing_keys: Sequence[Key]) -> None:
        self.cohort, self.binding = cohort, binding
        recognition, self._settings = binding.agent.sections.recognition, binding.agent.sections.memory
        self._tick, shared = cohort.start, self._settings.scope == "shared"
        memory = saved.read(binding.memory) if binding.memory else saved.Memory()
        self._counts: Array | None = None
        if shared and sensing_keys and shard_of("sensing", cohort.shards) == cohort.shard:
            self._counts = statistics.share_of(memory.sensing, sensing_keys, None)[0]
        self._cases: SharedCases | None = None
        if shared and binding.agent.planning and shard_of("plans", cohort.shards) == cohort.shard:
            from icarus.actors.memory import shared_cases

            stored = memory.plans.get(binding.agent.planning.base.domain.name)
            self._cases = shared_cases.SharedCases(stored, self._settings.epoch, cohort.start)
        self._chart: SharedChart | None = None
        if shared and binding.agent.geography and shard_of("places", cohort.shards) == cohort.shard:
            from icarus.actors.memory import shared_chart

            start = None if cohort.start else saved_charts.fullest(memory.charts)
            self._chart = shared_chart.SharedChart(start, self._settings.epoch, cohort.start)
        self._holding: Holding | None = None
        if recognition:
            self._holding = (
                SharedHolding(recognition, self._settings.cut, cohort.shard, cohort.shards)
                if shared
                else PrivateHolding(recognition, cohort.agents)
            )
            self._holding.forest.load_kernels(learning=True, recall=True, attention=recognition.attention)
            packing.load_kernels(self._holding.forest)
            self._holding.start_from(memory)

    def answer(self, questions: list[Things]) -> list[Answers]:
        assert self._holding
        return [self._holding.answer(things) for things in questions]

    def store(self, lessons: list[Things]) -> None:
        assert self._holding
        for things in lessons:
            if len(things.agents):
                self._holding.learn(things)
        self._tick += 1
        if isinstance(self._holding, SharedHolding) and self._tick % self._settings.epoch == 0:
            self._holding.close_epoch()

    def study(self, cohorts: list[Lessons]) -> Edition:
        lessons = [cases for cohort in cohorts for cases in cohort.items]
        return Edition(self._cases.study(lessons) if self._cases else None)

    def publish(self) -> Edition:
        return Edition(self._chart.edition() if self._chart else None)

    def survey(self, cohorts: list[Lessons]) -> None:
        if self._chart:
            self._chart.survey([visit for cohort in cohorts for visit in cohort.items])

    def add_up(self, cohorts: list[Counts]) -> Counts:
        if self._counts is None or cohorts[0].values is None:
            return Counts(None)
        held = np.array([counts.values for counts in cohorts]).sum(axis=0)
        self._counts = statistics.pooled(self._counts, held, len(self.cohort.agents))
        return Counts(self._counts)

    def dump(self) -> Any:
        objects, plans, places = (each and each.dump() for each in (self._holding, self._cases, self._chart))
        return {"objects": objects, "sensing": self._counts, "plans": plans, "places": places}

    def load(self, dumps: Iterable[Any]) -> None:
        for dump in dumps:
            if self._holding:
                self._holding.load([dump["objects"]])
            if self._cases and dump["plans"]:
                self._cases.load(dump["plans"])
            if self._chart and dump["places"]:
                self._chart.load(dump["places"])
            if self._counts is not None and dump["sensing"] is not None:
                self._counts = dump["sensing"]
