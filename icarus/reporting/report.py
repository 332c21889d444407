"""One page about a run, which needs no other file."""

import sys
from collections.abc import Iterable
from pathlib import Path

from icarus.concepts.contents import Memory, holdings_of
from icarus.curves import curve_pictures
from icarus.explaining.replay import history_of
from icarus.pages import page
from icarus.reporting.actors import actor_graph, losses, workloads
from icarus.reporting.samples import samples
from icarus.result import result_of
from icarus.run_memory import EXPORT
from icarus.runtime.arguments import checked
from icarus.runtime.errors import UsageError
from icarus.runtime.roles import of_role
from icarus.runtime.run_folder import RunFolder
from icarus.runtime.storage import Location, Place
from icarus.settings import Settings

_DEPTH = 3


@checked
def report(
    run: Place,
    *,
    out: Place | None = None,
    agents: Iterable[int] | None = None,
    start: int | None = None,
    steps: int = 150,
    role: str | None = None,
    trust: bool = False,
) -> Path | str:
    """It follows `agents` for `steps` steps. Only with `trust` does it import the Python that the agent file names."""
    folder = RunFolder.open(run)
    location, file = folder.location, folder.location / "report.html" if out is None else Location.of(out)
    if not file.name.lower().endswith((".html", ".htm")):
        raise UsageError(f"{file}: a report's name should end in .html")
    result, settings = result_of(folder), Settings.read(location)
    with history_of(run, next(iter(settings.agents_by_role)) if role is None else role) as history:
        followed, note = samples(history, agents, start, steps, trust=trust)
    if note:
        print(f"warning: {note}", file=sys.stderr)
    saved = location / of_role(EXPORT, history.role)
    loads, status = workloads(result), folder.status()
    content = page(
        "report.html",
        name=Path(settings.agent).stem,
        result=result,
        settings=settings,
        status=status,
        curves={each: curve_pictures(location, history.lineage, each) for each in settings.agents_by_role},
        rates={
            name.removeprefix("sensing_rate_"): rate
            for name, rate in result.metrics.items()
            if name.startswith("sensing_rate_")
        },
        samples=followed,
        note=note,
        memory=holdings_of(Memory(saved.for_users, agent=0, depth=_DEPTH)) if saved.exists() else None,
        graph=actor_graph(settings.links, loads, result),
        loads=loads,
        losses=losses(location),
    )
    file.write(content.encode(errors="replace"))
    return file.for_users
