"""A few agents that a report follows step by step."""

import io
from collections.abc import Iterable
from contextlib import nullcontext
from itertools import groupby
from operator import index
from typing import Any, NamedTuple

from icarus.charts import literal_text, new_axes
from icarus.curves import Picture, data_url, picture
from icarus.explaining.animation import MAX_STEPS, fitted, window
from icarus.explaining.explanation import Explanation
from icarus.explaining.replay import Frame, History
from icarus.explaining.wording import paragraphs, title
from icarus.runtime.errors import IcarusError, UsageError, printable
from icarus.runtime.module import Array
from icarus.runtime.user_code import distrusting

_AGENTS, _MOST_ROWS, _LETTERS = 3, 10, 70


class Sample(NamedTuple):
    agent: int
    timeline: Picture
    steps: list[dict[str, Any]]
    """Each with its `title`, its `paragraphs`, and which of the pictures is its own."""
    pictures: list[str]


def samples(
    history: History, chosen: Iterable[int] | None, start: int | None, steps: int, *, trust: bool
) -> tuple[list[Sample], str | None]:
    """With why there are none. A replay has pictures, so it is tried before a trace."""
    traced = [each for each in history.settings.trace if each < history.agents]
    agents = (traced or range(history.agents))[:_AGENTS] if chosen is None else list(map(index, chosen))
    spans = {agent: history.steps_of(agent) for agent in agents}
    longest = max(spans.values(), key=len, default=range(history.last_tick))
    window(longest, start, steps)
    windows = {agent: window(own, start, steps) for agent, own in spans.items() if start is None or start in own}
    if (count := sum(map(len, windows.values()))) > MAX_STEPS:
        raise UsageError(f"steps: a report follows at most {MAX_STEPS:,} in all, not {count:,}")
    try:
        with nullcontext() if trust else distrusting():
            frames = history.replayed(windows, draw=_as_url) if windows else {}
    except IcarusError as error:
        if not windows.keys() <= set(traced):
            return [], f"no agent is followed: {error}"
        frames = {agent: history.traced(agent, own) for agent, own in windows.items()}
    return [_sample(agent, own) for agent, own in frames.items() if own], None


def _as_url(pixels: Array) -> str:
    fitted(pixels).save(content := io.BytesIO(), "WEBP", quality=70, method=0)
    return data_url("webp", content.getvalue())


def _sample(agent: int, frames: list[Frame]) -> Sample:
    pictures = {
        url: number for number, url in enumerate(dict.fromkeys(filter(None, (each.picture for each in frames))))
    }
    steps = [
        {"title": title(now), "paragraphs": list(paragraphs(now).items()), "picture": pictures.get(url)}
        for now, url in frames
    ]
    return Sample(agent, _timeline([each.explanation for each in frames]), steps, list(pictures))


def _timeline(moments: list[Explanation]) -> Picture:
    lanes = {
        "Goal": [
            each.goal and "".join(f"{goal['source']}: " for goal in each.queue if goal["is_pursued"]) + each.goal
            for each in moments
        ],
        "Plan step": [each.plan[0] if each.plan else None for each in moments],
        "State": [each.state for each in moments],
    }
    rows: dict[tuple[str, str], list[tuple[float, int]]] = {}
    for lane, names in lanes.items():
        kept, step = list(dict.fromkeys(filter(None, names)))[:_MOST_ROWS], moments[0].step
        for name, stretch in groupby(names):
            length = len(list(stretch))
            if name:
                rows.setdefault((lane, name if name in kept else "others"), []).append((step - 0.5, length))
            step += length
    with literal_text():
        axes, keys = new_axes("", "Step", "", (5.2, 1.0 + 0.3 * len(rows))), {}
        for row, ((lane, name), stretches) in enumerate(rows.items()):
            keys[lane] = axes.broken_barh(stretches, (row, 0.35), color=f"C{list(lanes).index(lane)}", linewidth=0)
            label = printable(name if len(name) <= _LETTERS else f"{name[:_LETTERS]}…")
            axes.text(0.01, row - 0.08, label, transform=axes.get_yaxis_transform(), fontsize=9, clip_on=True)
        axes.set_yticks([])
        axes.set(xlim=(moments[0].step - 0.5, moments[-1].step + 0.5), ylim=(max(len(rows), 1) - 0.5, -0.7))
        axes.legend(keys.values(), keys, loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False)
        return picture("Timeline of goals, plan steps and states", axes)
