"""Starting a sweep, and going on with one."""

import math
import sys
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, BinaryIO

from icarus import run_memory
from icarus.actors.memory import saved
from icarus.bench import Bench
from icarus.named_files import named_files
from icarus.progress import following
from icarus.requests import request
from icarus.result import figures
from icarus.run_plan import planned_from, resolved
from icarus.runtime import cluster, shipment
from icarus.runtime.errors import Damaged, IcarusError, Stopped, UsageError, did_you_mean
from icarus.runtime.files import write_json
from icarus.runtime.keeper import run_embedded
from icarus.runtime.roles import of_role
from icarus.runtime.run_folder import RunFolder, Status
from icarus.runtime.signals import stopping_on_signals
from icarus.runtime.storage import Location, Place
from icarus.settings import AGENT, DEFAULT_STEPS, Settings, validated
from icarus.sweeps.grid import FILE, MAX_RUNS, NO_LESION, Grid, read_grid
from icarus.sweeps.lesions import overrides_for
from icarus.sweeps.results import Sweep, columns_of, figures_in
from icarus.sweeps.work import RUNS, Work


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
    steps = DEFAULT_STEPS if steps is None and episodes is None else steps
    settings, text = request(agent, overrides, agents=agents, steps=steps, episodes=episodes, seed=seed)
    values = {
        key: [own] if isinstance(own, str) or not isinstance(own, Iterable) else list(own)
        for key, own in (vary or {}).items()
    }
    named = (
        lesions if isinstance(lesions, Mapping) else dict.fromkeys([lesions] if isinstance(lesions, str) else lesions)
    )
    grid = validated(Grid, vary=values, lesions=_spelled_out(named, settings, text), repeats=repeats, metric=metric)
    if (count := math.prod(map(len, values.values())) * (1 + len(named)) * repeats) > MAX_RUNS:
        raise UsageError(f"a sweep may have at most {MAX_RUNS:,} runs, and this has {count:,}")
    if workers is not None and workers < 1:
        raise UsageError(f"workers: should be at least 1, not {workers}")
    if out is not None and not Location.of(out).on_disk:
        raise UsageError(f"out: a sweep is kept in a folder, not at {out}")
    start = None if memory is None else Location.of(memory)
    with cluster.connected(address):
        survey = _Survey(grid, settings, text, start)
        _check_metric(grid, settings, text, start)
        memories = {
            of_role(run_memory.START, role): saved.encode(each, Path(str(memory)))
            for role, each in survey.starts.items()
        }
        if out is not None and (Location.of(out) / FILE).exists():
            _check_sameness(folder := RunFolder.open(out), grid, settings, memories)
        else:
            folder = (
                RunFolder.create_under(Path("runs"), f"{Path(settings.agent).stem}-sweep")
                if out is None
                else RunFolder.create(out)
            )
            for name, content in {AGENT: text.encode(), **memories}.items():
                (folder.location / name).write(content)
            settings.write(folder.location)
            folder.claimed().write_status(Status("stopped"))
            write_json(folder.location / FILE, dict(grid))
        return _carry_out(folder, survey, workers, progress)


def go_on(place: Place, *, workers: int | None = None, address: str | None = None, progress: bool = False) -> Sweep:
    folder = RunFolder.open(place)
    location = folder.location
    settings, has_memory = Settings.read(location), any(name.startswith(run_memory.START) for name in location.names())
    with cluster.connected(address):
        survey = _Survey(
            read_grid(location),
            settings,
            settings.read_agent(location),
            location / run_memory.START if has_memory else None,
        )
        return _carry_out(folder, survey, workers, progress)


class _Survey:
    """Finds every condition's mistakes before any is run."""

    def __init__(self, grid: Grid, settings: Settings, text: str, memory: Location | None) -> None:
        self.grid, self.settings, self.text, self.is_live = grid, settings, text, False
        self.files: set[Path] = set()
        grid.settings_of(settings, (conditions := grid.conditions())[0], grid.repeats - 1)
        for condition in conditions:
            try:
                with planned_from(memory, grid.settings_of(settings, condition, 0), text) as (plan, self.starts):
                    if plan.binding.rate:
                        raise UsageError("a sweep needs lockstep, and this agent runs in real time")
                    self.is_live |= plan.binding.extent.is_live
                    if cluster.is_connected():
                        self.files.update(*(named_files(each.agent) for each in plan.bindings.values()))
            except UsageError as error:
                raise UsageError(f"with {condition}: {error}" if condition.labels else str(error)) from None


def _check_metric(grid: Grid, settings: Settings, text: str, memory: Location | None) -> None:
    """Only an agent's modules know what they count."""
    if grid.metric in ("mean_return", "sensing_rate"):
        return
    own = grid.settings_of(settings, grid.conditions()[0], 0)
    with (
        planned_from(memory, own, text) as (plan, _),
        closing(
            Bench(
                plan.remembering(memory) if memory else plan,
                range(plan.worlds if plan.binding.extent.is_one_batch else 1),
            )
        ) as bench,
    ):
        known = columns_of(figures(bench.totals())).keys() - {"fingerprint"}
    if grid.metric not in known:
        raise UsageError(f"metric: the runs have no {grid.metric!r}{did_you_mean(grid.metric, sorted(known))}")


def _spelled_out(lesions: Mapping[str, Any], settings: Settings, text: str) -> dict[str, Any]:
    if NO_LESION in lesions:
        raise UsageError(f"lesion: {NO_LESION!r} stands for the whole agent, which is always run")
    found = dict(lesions)
    for name in (name for name, own in lesions.items() if own is None):
        with resolved(settings, text) as agents:
            found[name] = {
                key: value for role, each in agents.items() for key, value in overrides_for(name, each, role).items()
            }
        if not found[name]:
            raise UsageError(f"lesion: this agent has nothing that a lesion of {name} would change")
    return found


def _check_sameness(folder: RunFolder, grid: Grid, settings: Settings, memories: dict[str, bytes]) -> None:
    location, unimportant = folder.location, {"agent", "code_folder", "code_folder_from_run"}
    stored = {name: (location / name).read_bytes() for name in location.names() if name.startswith(run_memory.START)}
    theirs = read_grid(location).model_dump_json(), Settings.read(location).model_dump(exclude=unimportant), stored
    if theirs != (grid.model_dump_json(), settings.model_dump(exclude=unimportant), memories):
        raise UsageError(
            f"{location}: holds another sweep, and is never overwritten; `icarus resume` goes on with that"
        )


def _carry_out(folder: RunFolder, survey: _Survey, workers: int | None, progress: bool) -> Sweep:
    path = Path(folder.location.for_users)
    with folder.locked() as lock:
        folder = RunFolder(folder.location.absolute()).claimed()
        for file in (path / RUNS).glob("[0-9]*.parquet"):
            try:
                figures_in(file)
            except Damaged:
                file.unlink()
        import_path = tuple(str(Path(entry).absolute()) for entry in sys.path)
        work = Work(
            folder,
            survey.grid,
            survey.settings,
            survey.text,
            workers,
            import_path,
            Path.cwd(),
            shipment.packed(survey.files),
        )
        folder.write_status(Status("running"))
        try:
            with stopping_on_signals(folder), following(folder, path.name, bool, bar=progress, unit="run"):
                _share_out(work, lock, 1 if survey.is_live else workers)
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
            raise
    (found := Sweep(path)).export()
    return found


def _share_out(work: Work, lock: BinaryIO | None, workers: int | None) -> None:
    if workers == 1 or (workers is None and not cluster.is_connected()):
        work.do_here(may_give_up=workers is None and cluster.capacity(on_ray=False).cores > 1)
    if work.left() and not work.folder.stop_requested():
        work.run_on_ray(None) if cluster.is_connected() else run_embedded(work, lock, bool)
