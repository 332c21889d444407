"""A few agents that a report follows step by step."""

import io
import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

from icarus.charts import literal_text, new_axes
from icarus.curves import Picture, data_url, picture
from icarus.explaining.animation import MAX_STEPS, fitted, window
from icarus.explaining.explanation import Explanation
from icarus.explaining.replay import Frame, History
from icarus.knowledge.agent_file import parse
from icarus.runtime.errors import IcarusError, UsageError, printable
from icarus.runtime.module import Array
from icarus.runtime.storage import Location

_AGENTS, _MOST_ROWS, _LETTERS = 3, 10, 70
_REFERENCE = re.compile(r"(?!icarus\.(agents|environments|sweeps)\.[\w.]+:\w+$|minigrid:)[\w.]+:\S+")
"""To Python that is neither ours nor that of one of our extras."""


class Sample(NamedTuple):
    agent: int
    timeline: Picture
    steps: list[dict[str, Any]]
    """Each with its `title`, its `paragraphs`, and which of the pictures is its own."""
    pictures: list[str]


def samples(
    history: History, run: Location, chosen: Iterable[int] | None, start: int | None, steps: int, *, trust: bool
) -> tuple[list[Sample], str | None]:
    """With why there are none, or no pictures."""
    settings, count = history.settings, history.agents
    replays = settings.can_be_replayed and (trust or not _names_code(settings.read_agent(run), settings.overrides))
    usual = range(_AGENTS) if replays else settings.trace
    agents = [each for each in usual if each < count][:_AGENTS] if chosen is None else list(dict.fromkeys(chosen))
    windows = {agent: window(history.steps_of(agent), start, steps) for agent in agents}
    if len(agents) * steps > MAX_STEPS:
        raise UsageError(f"steps: a report follows at most {MAX_STEPS:,} in all, not {len(agents) * steps:,}")
    if not replays and not (agents and set(agents) <= set(settings.trace)):
        if settings.can_be_replayed:
            return (
                [],
                "no agent is followed, since a replay would run the Python that the agent names; allow it with --trust",
            )
        return [], "no agent is followed, since the run cannot be replayed; record a trace with: icarus run --trace 0"
    try:
        frames = (
            history.replayed(windows, draw=_as_url)
            if replays
            else {each: history.traced(each, windows[each]) for each in agents}
        )
    except IcarusError as error:
        return [], f"no agent is followed: {error}"
    return [_sample(agent, own) for agent, own in frames.items() if own], None


def _names_code(text: str, overrides: dict[str, Any]) -> bool:
    table = parse(
        text, "", None, {key: value for key, value in overrides.items() if not key.startswith("roles.")}
    ).table
    is_outside = not {"command", "actor", "listen"}.isdisjoint(table.get("environment", ()))
    return is_outside or "roles" in table or any(map(_REFERENCE.fullmatch, _texts(table)))


def _texts(value: object) -> Iterator[str]:
    yield from [value] if isinstance(value, str) else ()
    for each in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _texts(each)


def _as_url(pixels: Array) -> str:
    fitted(pixels).save(content := io.BytesIO(), "WEBP", quality=70, method=0)
    return data_url("webp", content.getvalue())


def _sample(agent: int, frames: list[Frame]) -> Sample:
    pictures = {
        url: number for number, url in enumerate(dict.fromkeys(filter(None, (each.picture for each in frames))))
    }
    steps = [
        {"title": now.title, "paragraphs": list(now.paragraphs().items()), "picture": pictures.get(url)}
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
