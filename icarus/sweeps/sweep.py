"""Starting a sweep, and going on with one."""

import math
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from icarus.actors.memory import saved
from icarus.progress import following
from icarus.requests import request
from icarus.run_memory import START
from icarus.runtime import cluster, shipment
from icarus.runtime.arguments import checked
from icarus.runtime.errors import Damaged, IcarusError, Stopped, UsageError
from icarus.runtime.files import write_json
from icarus.runtime.job import Parcel
from icarus.runtime.keeper import run_embedded
from icarus.runtime.roles import of_role
from icarus.runtime.run_folder import SWEEP, RunFolder, Status
from icarus.runtime.signals import stopping_on_signals
from icarus.runtime.storage import Location, Place
from icarus.runtime.user_code import importable
from icarus.settings import AGENT, Settings, validated
from icarus.sweeps.grid import MAX_RUNS, Grid, files_of_runs, read_grid
from icarus.sweeps.results import Sweep, figures_in
from icarus.sweeps.survey import Survey, spelled_out
from icarus.sweeps.work import Work, memories_in


@checked
def sweep(
    agent: Place,
    vary: Mapping[str, Iterable[Any]] | None = None,
    *,
    lesions: Iterable[str] | Mapping[str, Mapping[str, Any] | None] = (),
    repeats: int = 5,
    agents: int | None = None,
    steps: int | None = None,
    episodes: int | None = None,
    seed: int = 0,
    memory: Place | None = None,
    overrides: Mapping[str, Any] | None = None,
    metric: str = "mean_return",
    out: Place | None = None,
    workers: int | None = None,
    address: str | None = None,
    progress: bool = False,
) -> Sweep:
    """Runs the agent with each combination of the values that `vary` has for its keys, whole and with each lesion.

    `lesions` may map names to overrides of your own. With the `out` of the same sweep, it does only what is left.
    """
    settings, text = request(agent, overrides, agents=agents, steps=steps, episodes=episodes, seed=seed)
    values = {
        key: [own] if isinstance(own, str) or not isinstance(own, Iterable) else list(own)
        for key, own in (vary or {}).items()
    }
    named = (
        lesions if isinstance(lesions, Mapping) else dict.fromkeys([lesions] if isinstance(lesions, str) else lesions)
    )
    grid = validated(Grid, vary=values, lesions=spelled_out(named, settings, text), repeats=repeats, metric=metric)
    if (count := math.prod(map(len, values.values())) * (1 + len(named)) * repeats) > MAX_RUNS:
        raise UsageError(f"a sweep may have at most {MAX_RUNS:,} runs, and this has {count:,}")
    if workers is not None and workers < 1:
        raise UsageError(f"workers: should be at least 1, not {workers}")
    if out is not None and not Location.of(out).on_disk:
        raise UsageError(f"out: a sweep is kept in a folder, not at {out}")
    start = None if memory is None else Location.of(memory)
    for key in (
        key for key, own in grid.vary.items() if key in settings.overrides or len(set(map(repr, own))) < len(own)
    ):
        raise UsageError(f"vary: {key} {'is also set' if key in settings.overrides else 'has a value twice'}")
    with cluster.connected(address), importable(settings.folder_of_code):
        survey = Survey(grid, settings, text, start)
        memories = {of_role(START, role): saved.encode(each, Path(str(memory))) for role, each in survey.starts.items()}
        if out is not None and (Location.of(out) / SWEEP).exists():
            _check_sameness(folder := RunFolder.open(out), grid, settings, memories)
        else:
            folder = RunFolder.create(out, f"{Path(settings.agent).stem}-sweep")
            for name, content in {AGENT: text.encode(), **memories}.items():
                (folder.location / name).write(content)
            settings.write(folder.location)
            folder.claimed().write_status(Status("stopped"))
            write_json(folder.location / SWEEP, dict(grid) | {"files_sha256": survey.digest})
        return _carry_out(folder, survey, workers, progress)


def go_on(place: Place, *, address: str | None = None, progress: bool = False) -> Sweep:
    location = (folder := RunFolder.open(place)).location
    settings, memory = Settings.read(location), location / START if memories_in(location) else None
    with cluster.connected(address), importable(settings.folder_of_code):
        survey = Survey(read_grid(location), settings, settings.read_agent(location), memory)
        return _carry_out(folder, survey, None, progress)


def _check_sameness(folder: RunFolder, grid: Grid, settings: Settings, memories: dict[str, bytes]) -> None:
    def essence(grid: Grid, settings: Settings) -> tuple[str, dict[str, Any]]:
        places = {"agent", "code_folder", "code_folder_from_run"}
        return grid.model_dump_json(exclude={"metric", "files_sha256"}), settings.model_dump(exclude=places)

    location = folder.location
    if (
        essence(read_grid(location), Settings.read(location)) != essence(grid, settings)
        or memories_in(location) != memories
    ):
        raise UsageError(
            f"{location}: holds another sweep, and is never overwritten; `icarus resume` goes on with that"
        )


def _carry_out(folder: RunFolder, survey: Survey, workers: int | None, progress: bool) -> Sweep:
    path, plan = Path(folder.location.for_users), survey.plans[0]
    with folder.locked() as lock:
        folder = RunFolder(folder.location.absolute()).claimed()
        _take_stock(folder.location, survey)
        places = plan.import_path, Path.cwd(), plan.settings.folder_of_code
        files = shipment.packed(survey.files) if cluster.is_connected() else b""
        work = Work(folder, survey.grid, list(map(Parcel, survey.plans)), workers, *places, files)
        is_live = any(each.binding.extent.is_live for each in survey.plans)
        folder.write_status(Status("running"))
        try:
            with stopping_on_signals(folder), following(folder, path.name, bool, bar=progress, unit="run"):
                _share_out(work, lock, 1 if is_live else workers)
                done = work.count - len(work.left())
                folder.write_status(
                    Status("finished" if done == work.count else "stopped", done, progress=done / work.count)
                )
        except KeyboardInterrupt:
            folder.mark_ended("stopped")
            raise Stopped(path) from None
        except IcarusError as error:
            error.folder = path
            with suppress(IcarusError):
                folder.mark_ended("failed", str(error))
                (found := Sweep(path)).export()
                if done := len(found.table):
                    print(f"{done:,} of {found.planned:,} runs are done; see {path / 'table.csv'}", file=sys.stderr)
            raise
    (found := Sweep(path)).export()
    return found


def _take_stock(folder: Location, survey: Survey) -> None:
    """Of what an earlier launch has left. The metric may have changed."""
    stored = read_grid(folder)
    for file in (files := files_of_runs(Path(folder.path))).values():
        try:
            figures_in(file)
        except Damaged:
            file.unlink()
    if files and stored.files_sha256 != survey.digest:
        print(
            f"warning: the files that the agent names have changed, and {len(files):,} runs are from before",
            file=sys.stderr,
        )
    write_json(folder / SWEEP, dict(stored) | {"metric": survey.grid.metric})


def _share_out(work: Work, lock: BinaryIO | None, workers: int | None) -> None:
    begins_here = workers == 1 or (workers is None and not cluster.is_connected())
    if begins_here and work.do_here(may_give_up=workers is None and cluster.capacity(on_ray=False).cores > 1):
        return
    if work.left():
        work.run_on_ray(None) if cluster.is_connected() else run_embedded(work, lock, bool)
