"""The agent of a stored run, which may be on another machine than the one that started it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import BadZipFile

from icarus.knowledge.planning_options import with_paths
from icarus.runtime import shipment
from icarus.runtime.errors import Damaged
from icarus.runtime.scratch import scratch_folder
from icarus.runtime.storage import Location
from icarus.settings import Settings


@contextmanager
def stored(run: Location, settings: Settings) -> Iterator[tuple[Settings, str]]:
    """With the agent's text. If any of the files that it names is gone, the run's copies stand in for all."""
    text, file = settings.read_agent(run), run / shipment.FILE
    with scratch_folder() as root:
        try:
            if file.exists() and (gone := _first_missing(settings, shipment.members(archive := file.read_bytes()))):
                print(f"{gone} is not here, so the copies in {file} are used", file=sys.stderr)
                shipment.unpack(archive, root)
                settings = _copied(settings, root)
        except BadZipFile as error:
            raise Damaged(f"{file}: damaged: {error}") from None
        yield settings, text


def _first_missing(settings: Settings, members: list[Path]) -> Path | None:
    """A project that has been moved with its runs has its files elsewhere, and lacks none."""
    places = [Path(settings.code_folder)] if settings.code_folder else []

    def note(path: Path) -> Path:
        places.append(path)
        return path

    with_paths(settings.overrides, note)
    needed = [*(each for each in members if any(map(each.is_relative_to, places))), *places]
    return next((each for each in needed if not each.exists()), None)


def _copied(settings: Settings, root: Path) -> Settings:
    return settings.changed(
        code_folder=settings.code_folder and str(shipment.under(root, Path(settings.code_folder))),
        overrides=with_paths(settings.overrides, lambda path: shipment.under(root, path.parent) / path.name),
    )
