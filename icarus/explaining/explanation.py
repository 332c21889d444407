"""What the modules held of one agent at one step."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from icarus.explaining.wording import paragraphs, said, title
from icarus.runtime.errors import UsageError, did_you_mean, printable


@dataclass(frozen=True, repr=False)
class Explanation:
    agent: int
    step: int
    role: str
    modules: Mapping[str, Mapping[str, Any]]
    """What each gives from `describe`."""
    source: str
    """`replay`, `trace` or `session`."""
    why_not: list[str] = field(default_factory=list)

    @property
    def state(self) -> str | None:
        return said(self, "sensing", "state")  # type: ignore[no-any-return]

    @property
    def action(self) -> Any:
        """A number, or a list if the action has several parts."""
        parts = [int(part) if part.is_integer() else part for part in said(self, "motor", "action", [])]
        return parts[0] if len(parts) == 1 else parts or None

    @property
    def sensors(self) -> dict[str, float]:
        """The values that it held, whether or not it had just read them."""
        return dict(said(self, "sensing", "sensors", {}))

    @property
    def read(self) -> list[str]:
        return list(said(self, "sensing", "read", []))

    @property
    def goal(self) -> str | None:
        return said(self, "motor", "goal")  # type: ignore[no-any-return]

    @property
    def plan(self) -> list[str]:
        """What is left of it, from the step that is under way."""
        return list(said(self, "motor", "plan", []))

    @property
    def queue(self) -> list[dict[str, Any]]:
        return sorted(said(self, "goals", "goals", []), key=lambda goal: (not goal["is_pursued"], -goal["priority"]))

    @property
    def objects(self) -> list[dict[str, Any]]:
        """In sight: the `attributes` of each, and what it was `recognised` as."""
        columns, found = said(self, "sensing", "objects", {}), said(self, "recognition", "objects", [])
        shown = [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
        return [
            {
                "attributes": {name: value for name, value in own.items() if value == value and value != ""},
                "recognised": found[index] if found else {},
            }
            for index, own in enumerate(shown)
        ]

    def summary(self) -> dict[str, Any]:
        """What `icarus explain --json` prints."""
        names = "agent step source state action sensors read objects goal queue plan why_not".split()  # noqa: SIM905
        found = {name: getattr(self, name) for name in names} | {"beliefs": said(self, "sensing", "beliefs", {})}
        return dict(_finite(found)) | {"text": str(self)}

    def __repr__(self) -> str:
        lines = [title(self)]
        for topic, sentences in paragraphs(self).items():
            lines += ["", topic, *(f"  {sentence}" for sentence in sentences)]
        return "\n".join(map(printable, lines))

    def _repr_html_(self) -> str:
        from icarus.pages import page

        return page("explanation.html", title=title(self), paragraphs=paragraphs(self))


def choose_role(role: str | None, roles: Collection[str]) -> str:
    if role is None and len(roles) == 1:
        return next(iter(roles))
    if role not in roles:
        choices = did_you_mean(role or "", roles) if any(roles) else "; this is no team"
        raise UsageError(f"role: {'is needed for a team' if role is None else f'there is no {role!r}'}{choices}")
    return str(role)


def _finite(value: Any) -> Any:
    """JSON has no infinity."""
    if isinstance(value, dict):
        return {key: _finite(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value
