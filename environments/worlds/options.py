"""Checks of the built-in worlds' options."""

from icarus.runtime.errors import UsageError

LARGE = 10**12


def require(holds: object, option: str, rule: str) -> None:
    if not holds:
        raise UsageError(f"the option {option!r} must be {rule}")


def require_wholes(**options: tuple[object, int, int]) -> None:
    """Each is a value, with the least and the most that it may be."""
    for name, (value, least, most) in options.items():
        require(
            type(value) is int and least <= value <= most,
            name,
            f"a whole number from {least} to {most:,}, not {value!r}",
        )


def require_shares(**options: object) -> None:
    for name, value in options.items():
        require(type(value) in (int, float) and 0 <= value <= 1, name, f"from 0 to 1, not {value!r}")  # type: ignore[operator]
