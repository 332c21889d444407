"""Weaker goals to try in place of one that has no plan."""

from icarus.knowledge.pddl.syntax import Group, Text, parse

_PIECES = 8


def parts_of(goal: str) -> list[str]:
    pending, parts = list(reversed(parse(Text("the goal", goal)))), []
    while pending:
        if isinstance(item := pending.pop(), Group) and item.head == "and":
            pending += reversed(item[1:])
        else:
            parts.append(_text(item))
    return list(dict.fromkeys(parts))


def weakened(parts: list[str], tried: int, reason: str) -> tuple[list[str], int, list[str]]:
    """Takes the parts in question, how many ways of leaving some out have failed, and the planner's last reason.

    Returns the first two as they are then, and the parts to try next. Parts that the reason names are left out for
    good. Otherwise each piece is left out in turn, from the last; and if none of that helps, the last for good.
    """
    if (unnamed := [part for part in parts if part not in reason]) != parts:
        return unnamed, 0, unnamed
    size = -(-len(parts) // _PIECES)
    starts = range(0, len(parts), size)[::-1]
    if tried == len(starts):
        return weakened(parts[: starts[0]], 0, "") if starts[0] else ([], 0, [])
    return parts, tried + 1, parts[: starts[tried]] + parts[starts[tried] + size :]


def _text(item: str | Group) -> str:
    return item if isinstance(item, str) else f"({' '.join(map(_text, item))})"
