"""The meta level: watches each agent's trace for impasses and repeated failure, and advises the goals module."""

from dataclasses import astuple, dataclass, field

from icarus.actors.messages import ENDINGS, Advice, Trace
from icarus.actors.meta.weakening import parts_of, weakened
from icarus.environments.binding import Binding
from icarus.runtime.module import Cohort, Module, Rows

_DEMOTION, _DEMOTIONS, _MOST_WEAKENINGS, _SITUATIONS = 0.5, 2, 30, 8
Response = tuple[float, str | None, str]


@dataclass(slots=True)
class History:
    """Of a goal that has had trouble."""

    failures: dict[str, int] = field(default_factory=dict)
    interruptions: dict[bytes, int] = field(default_factory=dict)
    """By situation, for the latest few."""
    stalled: int = 0
    weakenings: int = 0
    parts: list[str] = field(default_factory=list)
    tried: int = 0


class Meta(Module):
    """It only advises. Without it, goals that have no plan are dropped, and failing steps are tried for ever."""

    def __init__(self, cohort: Cohort, binding: Binding) -> None:
        self.cohort, self.binding = cohort, binding
        assert binding.agent.motives and binding.agent.motives.meta
        self._section = binding.agent.motives.meta
        self._histories: list[dict[int, History]] = [{} for _ in cohort.agents]

    def reflect(self, trace: Trace) -> Advice:
        responses, situations = [], dict(trace.situations)
        for row, number, _, goal, event, _, reason in trace.changes:
            if event in ENDINGS:
                self._histories[row].pop(number, None)
            elif event in ("failed", "stuck"):
                history = self._histories[row].setdefault(number, History())
                response = (
                    self._on_failure(history, reason) if event == "failed" else _on_impasse(history, goal, reason)
                )
                responses += [(row, number, *response)] if response else []
            elif event == "interrupted":
                response = self._on_interruption(self._histories[row].setdefault(number, History()), situations[row])
                responses += [(row, number, *response)] if response else []
        for row, number in trace.stalled:
            history = self._histories[row].setdefault(number, History())
            history.stalled += 1
            if not history.stalled % self._section.patience:
                reason = f"it has kept other goals waiting for {history.stalled} steps without a plan"
                responses.append((row, number, _DEMOTION, None, reason))
        return Advice(responses)

    def save(self) -> Rows:
        return {"histories": [{number: astuple(each) for number, each in own.items()} for own in self._histories]}

    def restore(self, saved: Rows) -> None:
        self._histories = [{number: History(*each) for number, each in own.items()} for own in saved["histories"]]

    def _on_failure(self, history: History, reason: str) -> Response | None:
        count = history.failures[reason] = history.failures.get(reason, 0) + 1
        rounds, more = divmod(count, self._section.failures)
        return None if more else (_DEMOTION * (rounds <= _DEMOTIONS), None, f"{reason} {count} times")

    def _on_interruption(self, history: History, situation: bytes) -> Response | None:
        """Again and again in one situation, it shows that another goal undoes this one's progress."""
        counts = history.interruptions
        count = counts[situation] = counts.pop(situation, 0) + 1
        if len(counts) > _SITUATIONS:
            del counts[next(iter(counts))]
        reason = f"it has been interrupted {count} times in the same situation"
        return None if count % (2 * self._section.failures) else (1 / _DEMOTION, None, reason)


def _on_impasse(history: History, goal: str, reason: str) -> Response:
    history.parts, history.tried, weaker = weakened(history.parts or parts_of(goal), history.tried, reason)
    history.weakenings += 1
    if not weaker or history.weakenings > _MOST_WEAKENINGS:
        return 0, None, reason
    return 1, weaker[0] if len(weaker) == 1 else f"(and {' '.join(weaker)})", reason
