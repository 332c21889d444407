"""How `pursuit` perceives: for each evader in sight, the post that it would take to help hem that one in."""

from typing import Any

import numpy as np

_SIDES = ((-1, 0), (1, 0), (0, -1), (0, 1))
Cell = tuple[int, int]


def posts(observation: Any, info: Any) -> list[dict[str, float]]:
    """`x` and `y` are from the agent. `steps` are those of all who are needed, and `vacant` posts have nobody."""
    walls, pursuers, evaders = np.transpose(observation)
    middle, found = len(walls) // 2, []
    team = (np.argwhere(pursuers).repeat(pursuers[pursuers > 0].astype(int), axis=0) - middle).tolist()
    is_open = np.pad(walls == 0, 1, constant_values=True)
    for x, y in (np.argwhere(evaders) - middle).tolist():
        sides = [(x + dx, y + dy) for dx, dy in _SIDES if is_open[middle + 1 + x + dx, middle + 1 + y + dy]]
        manned = _manning(sides, team)
        own = [side for side, (_, pursuer) in manned.items() if team[pursuer] == [0, 0]]
        # Pursuers in one cell share out their posts by their numbers. One who is not needed keeps close.
        a, b = own[(info["number"] >> (x + y) % 3) % len(own)] if own else (x, y)
        steps, vacant = sum(distance for distance, _ in manned.values()), len(sides) - len(manned)
        found.append({"x": a, "y": b, "steps": steps, "vacant": vacant})
    return found


def _manning(sides: list[Cell], team: list[list[int]]) -> dict[Cell, tuple[int, int]]:
    """The nearest take the posts first. All who see the same work out the same."""
    manned: dict[Cell, tuple[int, int]] = {}
    pairs = [(abs(a - u) + abs(b - v), (a, b), pursuer) for a, b in sides for pursuer, (u, v) in enumerate(team)]
    for distance, side, pursuer in sorted(pairs):
        if side not in manned and all(pursuer != other for _, other in manned.values()):
            manned[side] = distance, pursuer
    return manned
