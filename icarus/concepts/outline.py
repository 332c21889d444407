"""The top of a hierarchy in words, for text, JSON and pictures alike."""

from typing import Any, NamedTuple

from icarus.actors.memory.reading import Concept, Hierarchy
from icarus.runtime.errors import printable

DEPTH = 2
_TRAITS, _FILLERS, _ROLES = 3, 3, 8
_LONGEST = 32


class Entry(NamedTuple):
    concept: Concept
    name: str
    lines: list[str]
    children: list[Entry]
    hidden: int
    """How many children are not shown."""


def outline(hierarchy: Hierarchy, depth: int, attribute: str | None = None) -> dict[str, Entry]:
    """By title. Each concept has the traits that most set it apart from its parent, and first `attribute`, if any."""
    roots = {"objects": (hierarchy.root, "#"), "parts": (hierarchy.root_of_parts, "p")}
    return {title: _entry(root, None, mark, depth, attribute) for title, (root, mark) in roots.items() if root}


def as_text(trees: dict[str, Entry]) -> str:
    lines = []
    for title, top in trees.items():
        lines += [title] * (len(trees) > 1)
        pending = [(top, "", "")]
        while pending:
            entry, branch, indent = pending.pop()
            more = f"  (+{entry.hidden} below)" if entry.hidden else ""
            lines.append(
                f"{branch}{entry.name}  {entry.concept.count:,}  {', '.join(entry.lines[: _traits(entry)])}{more}"
            )
            lines += [f"{indent}{'│ ' if entry.children else '  '}  {role}" for role in entry.lines[_traits(entry) :]]
            for order, child in enumerate(reversed(entry.children)):
                pending.append((child, indent + ("├─ " if order else "└─ "), indent + ("│  " if order else "   ")))
    return "\n".join(line.rstrip() for line in lines) or "no concepts yet"


def as_json(entry: Entry) -> dict[str, Any]:
    concept = entry.concept
    roles = [
        _described(role) | {"fillers": [[part.id, count] for part, count in role.fillers]} for role in concept.roles
    ]
    return {"id": concept.id, **_described(concept), "roles": roles, "children": list(map(as_json, entry.children))}


def _described(concept: Concept) -> dict[str, Any]:
    numbers = {name: normal._asdict() for name, normal in concept.numbers.items()}
    return {"count": concept.count, "values": concept.values, "numbers": numbers}


def _traits(entry: Entry) -> int:
    return len(entry.lines) - min(len(entry.concept.roles), _ROLES + 1)


def _entry(concept: Concept, parent: Concept | None, mark: str, depth: int, attribute: str | None) -> Entry:
    children = sorted(concept.children, key=lambda child: -child.count)
    roles = sorted(concept.roles, key=lambda role: -role.count)
    lines = _telling(concept, parent, attribute) + [_role(role, concept) for role in roles[:_ROLES]]
    lines += [f"and {len(roles) - _ROLES} more roles"] * (len(roles) > _ROLES)
    shown = [_entry(child, concept, mark, depth - 1, attribute) for child in children] if depth > 0 else []
    return Entry(concept, f"{mark}{concept.id}", lines, shown, len(children) - len(shown))


def _telling(concept: Concept, parent: Concept | None, first: str | None) -> list[str]:
    """A trait tells as much as it raises the chance of guessing the attribute. At the root, that chance itself."""
    traits = []
    for name, counts in concept.values.items():
        shares = {value: count / concept.count for value, count in counts.items()}
        before = {value: parent.values.get(name, {}).get(value, 0) / parent.count if parent else 0 for value in shares}
        usual = [value for value, share in shares.items() if share >= 0.5 or name == first][
            : 1 if name == first else None
        ]
        value = max(usual or shares, key=lambda each: shares[each] * (shares[each] - before[each]))
        chance = "" if shares[value] == 1 else f" {_percent(shares[value])}"
        telling = shares[value] * (shares[value] - before[value]) if parent else shares[value] * (len(shares) > 1)
        traits.append((name != first, -telling, f"{_short(name)}={_short(value)}{chance}"))
    for name, (observed, mean, sd) in concept.numbers.items():
        whole = parent.numbers.get(name) if parent else None
        shift = abs(mean - whole.mean) / whole.sd if whole and whole.sd else 0.0
        telling = (
            observed / concept.count * (shift / (1 + shift + sd / whole.sd) if shift and whole else 0.5 * (not parent))
        )
        spread, share = (
            f"±{sd:.2g}" * (sd > 0),
            f" in {_percent(observed / concept.count)}" * (observed < concept.count),
        )
        traits.append((name != first, -telling, f"{_short(name)}={mean:.4g}{spread}{share}"))
    return [text for _, _, text in sorted(traits)[: _TRAITS + (first is not None)]]


def _role(role: Concept, concept: Concept) -> str:
    fillers = role.fillers
    names = [f"p{part.id}" for part, _ in fillers[:_FILLERS]] + ["…"] * (len(fillers) > _FILLERS)
    share = "" if role.count == concept.count else f" ({_percent(role.count / concept.count)})"
    return f"part {'|'.join(names)}{share}: {', '.join(_telling(role, None, None))}".removesuffix(": ")


def _percent(share: float) -> str:
    return f"{min(max(share, 0.01), 0.99):.0%}"


def _short(value: object) -> str:
    text = printable(str(value)[: _LONGEST + 1])
    return text if len(text) <= _LONGEST else text[: _LONGEST - 1] + "…"
