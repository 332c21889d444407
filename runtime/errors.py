"""The errors that users see."""

import difflib
import re
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


class IcarusError(Exception):
    """An error whose message is complete without a traceback."""

    exit_code = 1
    folder: Path | str | None = None
    """The run folder, if the run had begun."""


class UsageError(IcarusError):
    """A mistake in an agent file, an option or a path."""

    exit_code = 2


class NotInstalled(UsageError):
    """A module that an agent file names is nowhere to be found."""


class RunFailed(IcarusError):
    """An environment, a module or the machine let the run down."""


class SimulatorLost(RunFailed):
    """An environment in another process has failed. The agents are sound, so what they have learned can be saved."""


class StorageFailed(RunFailed):
    """A disk is full, or a store cannot be reached."""


class Damaged(UsageError):
    """A file in a run folder is missing, or is not what was written."""


class PeerLost(Exception):
    """A host cannot reach another, which may have failed. Saying why is then left to that, or to the supervisor."""


class Stopped(KeyboardInterrupt):
    """Ctrl-C ended the run in `folder`."""

    def __init__(self, folder: Path | str) -> None:
        super().__init__(f"stopped; resume {str(folder)!r} to go on")
        self.folder = folder


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, or else the choices."""
    names = {name.lower(): name for name in known}
    if nearest := difflib.get_close_matches(word.lower(), names, n=1):
        return f"; did you mean {names[nearest[0]]!r}?"
    if not names or len(names) > 40:
        return ""
    return "; choose from " + ", ".join(names.values())


def printable(value: object) -> str:
    """Control characters in a user's text must not reach a terminal."""
    text = str(value)
    return text if text.isprintable() else "".join(each if each.isprintable() else "�" for each in text)


def uncoloured(error: BaseException) -> str:
    """Ray's errors hold a traceback, with a terminal's colours."""
    return re.sub(r"\x1b\[\d+m", "", str(error))


def explained(error: BaseException, culprit: str) -> IcarusError:
    """`error` as users should see it. A foreign one carries its traceback as text, which survives any journey."""
    if isinstance(error, IcarusError):
        return error
    return RunFailed(f"{culprit} failed:\n{''.join(traceback.format_exception(error)).rstrip()}")


def at_step(tick: int, error: BaseException, culprit: str) -> IcarusError:
    if isinstance(error, IcarusError):
        return type(error)(f"at step {tick}: {error}")
    return explained(error, f"at step {tick}: {culprit}")


@contextmanager
def blaming(culprit: str) -> Iterator[None]:
    """Turns whatever foreign code raises into a `RunFailed` that names it."""
    try:
        yield
    except IcarusError:
        raise
    except (Exception, SystemExit) as error:
        raise explained(error, culprit) from error
