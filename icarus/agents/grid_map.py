"""How `doorkey` perceives: it pieces MiniGrid's partial views together by dead reckoning, and states them as facts."""

from typing import Any

import gymnasium

from icarus.environments.protocol import Scene

_UNSEEN, _EMPTY, _WALL, _FLOOR, _DOOR, _KEY, _BALL, _BOX, _EXIT = range(9)
_OPEN, _LOCKED, _FORWARD = 0, 2, 2
_HEADINGS = {"east": (1, 0), "south": (0, 1), "west": (-1, 0), "north": (0, -1)}
Cell = tuple[int, int]


class GridMap(gymnasium.Wrapper[Any, Any, Any, Any]):
    """It uses only the view, the compass and the agent's own actions. Cells are counted from where it starts."""

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        observation, info = self.env.reset(seed=seed, options=options)
        self._at, self._seen = (0, 0), {(0, 0): (_EMPTY, 0, 0)}
        self._look(observation)
        return observation, info

    def step(self, action: Any) -> Any:
        result = self.env.step(action)
        if action == _FORWARD and self._is_free(ahead := _next(self._at, self._heading)):
            self._at = ahead
        self._look(result[0])
        return result

    def scene(self) -> Scene:
        facts: set[tuple[str, ...]] = {("at", _name(self._at)), ("facing", self._heading)}
        facts.add(("holding", f"colour{self._held[1]}") if self._held[0] == _KEY else ("empty-handed",))
        for cell, (kind, colour, state) in self._seen.items():
            name, is_free = _name(cell), self._is_free(cell)
            if is_free or kind in (_DOOR, _KEY):
                facts.update(("next", name, heading, _name(_next(cell, heading))) for heading in _HEADINGS)
            claims = {"free": is_free, "exit": kind == _EXIT, "locked": kind == _DOOR and state == _LOCKED}
            facts.update((predicate, name) for predicate, holds in claims.items() if holds)
            if kind in (_DOOR, _KEY):
                facts.add(("door" if kind == _DOOR else "key", name, f"colour{colour}"))
        return Scene(frozenset(facts.union(("unseen", _name(cell)) for cell in self._frontier)))

    def frontier(self) -> list[dict[str, Any]]:
        x, y = self._at
        return [{"name": _name(cell), "distance": abs(cell[0] - x) + abs(cell[1] - y)} for cell in self._frontier]

    def _look(self, observation: Any) -> None:
        view, self._heading = observation["image"].tolist(), list(_HEADINGS)[observation["direction"]]
        (x, y), (dx, dy), size = self._at, _HEADINGS[self._heading], len(view)
        for right, column in enumerate(view, -(size // 2)):
            for ahead, content in enumerate(reversed(column)):
                if not (right or ahead):
                    self._held = content  # its own cell shows what it carries
                elif content[0] != _UNSEEN:
                    self._seen[x + ahead * dx - right * dy, y + ahead * dy + right * dx] = tuple(content)
        around = {_next(cell, heading) for cell in self._seen if self._is_free(cell) for heading in _HEADINGS}
        self._frontier = sorted(around - self._seen.keys())

    def _is_free(self, cell: Cell) -> bool:
        kind, _, state = self._seen[cell]
        return kind in (_EMPTY, _FLOOR, _EXIT) or (kind == _DOOR and state == _OPEN)


def _next(cell: Cell, heading: str) -> Cell:
    return cell[0] + _HEADINGS[heading][0], cell[1] + _HEADINGS[heading][1]


def _name(cell: Cell) -> str:
    return f"c{cell[0]}_{cell[1]}"
