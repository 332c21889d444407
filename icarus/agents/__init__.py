"""The built-in agents, and finding the file that an AGENT argument means."""

from pathlib import Path

from icarus.runtime.errors import UsageError, did_you_mean

BUILT_IN = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}


def find(agent: str | Path) -> Path:
    path = Path(agent)
    if path.is_file():
        return path
    if str(agent) in BUILT_IN:
        return BUILT_IN[str(agent)]
    if path.exists() and not path.is_dir():
        raise UsageError(f"{agent}: not a regular file")
    nearby = [*BUILT_IN, *map(str, sorted(path.parent.glob("*.toml")))]
    raise UsageError(f"{agent}: not an agent file or a built-in agent{did_you_mean(str(agent), nearby)}")
