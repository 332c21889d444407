"""A run's result, for the terminal."""

import json
import sys
from typing import TYPE_CHECKING

from icarus.runtime.errors import UsageError

if TYPE_CHECKING:
    from icarus.result import Result

_MOST_EPISODES_PLOTTED, _BARS, _WIDTH = 1_000_000, 10, 40


def print_summary(result: Result, as_json: bool) -> None:
    if interrupted := result.metrics["interrupted_episodes"]:
        print(
            f"warning: {interrupted:,} episodes were interrupted, since their worlds could not be restored on "
            "resuming; what was learned is kept",
            file=sys.stderr,
        )
    if as_json:
        print(json.dumps(result.summary()))
        return
    if result.state == "running":
        print(result.folder)
        return
    speed = result.agent_steps / result.seconds if result.seconds else 0
    rows = {
        "agents": result.agents,
        "agent-steps": f"{result.agent_steps:,} in {result.seconds:.2f} s ({speed:,.0f} a second)",
        "episodes": result.finished_episodes,
        "mean return": result.mean_return,
        "sensing rate": result.sensing_rate,
        **{f"  {name}": value for name, value in result.metrics.items() if value or name == "missed_deadlines"},
        "fingerprint": result.fingerprint,
        "run folder": result.folder,
    }
    width = max(map(len, rows))
    for name, value in rows.items():
        shown = f"{value:,.6g}" if isinstance(value, float) else f"{value:,}" if isinstance(value, int) else value
        print(f"{name:{width}}  {'none' if shown is None else shown}")
    try:
        if 2 * result.agents <= result.finished_episodes <= _MOST_EPISODES_PLOTTED and "role" not in result.episodes:
            _print_curve(result)
    except UsageError as error:
        print(f"warning: {error}", file=sys.stderr)


def _print_curve(result: Result) -> None:
    episodes = result.episodes[~result.episodes.interrupted]
    count = int(episodes.groupby("agent").episode.max().min()) + 1  # only the quickest agents have had more
    size = -(-count // _BARS)
    means = episodes[episodes.episode < count].groupby(episodes.episode // size * size)["return"].mean()
    longest, blocks = means.abs().max() or 1, "█░" if sys.stdout.encoding.lower() == "utf-8" else "#-"
    print("\nmean return by episode")
    for first, mean in means.items():
        label = first + 1 if min(size, count - first) == 1 else f"{first + 1}-{min(first + size, count)}"
        bar = blocks[mean < 0] * round(_WIDTH * abs(mean) / longest)
        print(f"{label:>11}  {mean:>10,.4g}  {bar}".rstrip())
