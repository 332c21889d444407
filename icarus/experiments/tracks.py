"""A picture of foragers getting better: where one walks at first and in the end, and what all gather."""

from typing import Any, ClassVar

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Rectangle

from icarus.api import run
from icarus.charts import OURS
from icarus.environments.protocol import Outcome
from icarus.environments.worlds.forager import Forager
from icarus.environments.worlds.pictures import THINGS
from icarus.environments.worlds.rooms import BED, DOOR, FOOD, POISON, POST, Rooms
from icarus.experiments.findings import Findings
from icarus.runtime.module import Array
from icarus.runtime.scratch import scratch_folder

_EPISODES, _AGENTS_A_REPEAT, _FOLLOWED = 6, 50, 50


class Watched(Forager):
    """For an inline run. It tells the picture what no forager is told."""

    latest: ClassVar[Watched]

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.positions: list[Array] = []
        Watched.latest = self

    def step(self, actions: Array, active: Array) -> Outcome:
        self.positions.append(np.column_stack([self.life.bodies[each][:_FOLLOWED] for each in "xy"]))
        return super().step(actions, active)


def tracks(findings: Findings, repeats: int) -> None:
    agents, overrides = repeats * _AGENTS_A_REPEAT, {"environment.world": f"{__name__}:Watched"}
    with scratch_folder() as folder:
        result = run(
            "forager", agents=agents, episodes=_EPISODES, layout="inline", overrides=overrides, out=folder / "run"
        )
        food = result.episodes["return"].to_numpy().reshape(agents, _EPISODES)
    figure = Figure(figsize=(11, 3.7), layout="constrained")
    first, last, all_of_them = figure.subplots(1, 3, width_ratios=[1, 1, 0.8])
    typical = int(np.abs(food[:_FOLLOWED] - food.mean(axis=0))[:, [0, -1]].sum(axis=1).argmin())
    walks = np.array(Watched.latest.positions)[:, typical].reshape(_EPISODES, -1, 2)
    for axes, episode in ((first, 0), (last, _EPISODES - 1)):
        _draw_rooms(axes, Watched.latest.rooms)
        axes.plot(*walks[episode].T, "o-", color=OURS, linewidth=1.3, markevery=[0])
        axes.set_title(f"One forager, episode {episode + 1}: {food[typical, episode]:.0f} plants of food")
    keys = [
        first.scatter([], [], color=THINGS[role], label=name)
        for role, name in ((FOOD, "food"), (POISON, "poison"), (BED, "bed"), (POST, "obstacle"))
    ]
    figure.legend(handles=keys, loc="outside lower left", ncols=len(keys), frameon=False)
    all_of_them.bar_label(all_of_them.bar(range(1, _EPISODES + 1), food.mean(axis=0), color=THINGS[FOOD]), fmt="%.1f")
    all_of_them.set(title=f"Mean food of {agents:,} foragers", xlabel="Episode", yticks=[], ymargin=0.12)
    all_of_them.spines[["top", "right", "left"]].set_visible(False)
    findings.plot("tracks", all_of_them)


def _draw_rooms(axes: Axes, rooms: Rooms) -> None:
    for left, bottom, right, top in rooms.walls:
        axes.add_patch(Rectangle((left, bottom), right - left, top - bottom, fill=False, edgecolor="#444444"))
    for thing in rooms.things:
        colour, radius = ("white", 1.0) if thing["role"] == DOOR else (THINGS[thing["role"]], max(thing["size"], 0.45))
        axes.add_patch(Circle((thing["x"], thing["y"]), radius, color=colour))
    axes.set_aspect("equal")
    axes.margins(0.01)
    axes.set_axis_off()


PARTS = (tracks,)
