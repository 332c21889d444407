"""A run's actors: who sends to whom, how busy each was, and which were lost."""

import json
import math
from collections import Counter
from contextlib import suppress
from typing import Any, NamedTuple

from icarus.charts import OURS, literal_text, new_axes
from icarus.curves import Picture, picture
from icarus.result import Result
from icarus.runtime.storage import Location


class Workload(NamedTuple):
    """Of all actors of one module, since the run last started or recovered."""

    actors: int

    messages: int
    seconds: float


def workloads(result: Result) -> dict[str, Workload]:
    by_module: dict[str, list[dict[str, Any]]] = {}
    for actor in result.actors:
        by_module.setdefault(actor["module"], []).append(actor)
    return {
        module: Workload(len(own), sum(each["messages"] for each in own), sum(each["seconds"] for each in own))
        for module, own in by_module.items()
    }


def losses(run: Location) -> list[dict[str, Any]]:
    """The supervisor's events, each with `lost`, `step` and `reason`."""
    logs, events = run / "logs", []
    for name in (name for name in logs.names() if name.startswith("supervisor") and name.endswith(".jsonl")):
        for line in (logs / name).read_bytes().splitlines():
            with suppress(ValueError):  # a supervisor that was killed may have left half a line
                events += [event] if (event := json.loads(line))["event"] == "lost" else []
    return sorted(events, key=lambda event: event["timestamp"])


def actor_graph(links: list[list[str]], loads: dict[str, Workload], result: Result) -> Picture:
    """The modules stand in a circle, in the order in which a step reaches them."""
    counts = Counter(map(tuple, links))
    modules = list(dict.fromkeys(module for link in links for module in link))
    turns = (2 * math.pi * index / len(modules) for index in range(len(modules)))
    places = {module: (math.sin(turn), math.cos(turn)) for module, turn in zip(modules, turns, strict=True)}
    total, pace = sum(load.seconds for load in loads.values()) or 1, result.step / (result.seconds or 1)
    with literal_text():
        axes, boxes = new_axes("", "", "", (5, 4.2)), {}
        axes.set(xlim=(-1.3, 1.3), ylim=(min(y for _, y in places.values()) - 0.2, 1.2))
        axes.set_axis_off()
        for module, place in places.items():
            share = loads[module].seconds / total if module in loads else 0
            box = {"boxstyle": "round,pad=0.4", "facecolor": (OURS, 0.08 + 0.5 * share), "edgecolor": OURS}
            boxes[module] = axes.annotate(
                f"{module}\n{share:.0%}", place, ha="center", va="center", bbox=box, fontsize=9
            )
        for (sender, receiver), count in counts.items():
            ends = {"patchA": boxes[sender].get_bbox_patch(), "patchB": boxes[receiver].get_bbox_patch()}
            arrow = {"arrowstyle": "-|>", "connectionstyle": "arc3,rad=0.1", "color": "#777777", **ends}
            axes.annotate("", places[receiver], places[sender], arrowprops=arrow)
            (x, y), (to_x, to_y) = places[sender], places[receiver]
            spot = x + 0.58 * (to_x - x) + 0.06 * (to_y - y), y + 0.58 * (to_y - y) - 0.06 * (to_x - x)
            label = {"facecolor": "white", "linewidth": 0, "pad": 0.5}
            axes.text(*spot, f"{count * pace:,.0f}", ha="center", va="center", fontsize=7.5, bbox=label)
        return picture("Each module's share of the work, and the messages a second within one cohort", axes)
