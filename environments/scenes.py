"""Finds what has changed in each agent's scene, so that nothing else has to be sent."""

from collections.abc import Mapping, Sequence
from itertools import compress, count
from operator import is_not, itemgetter, ne, or_
from typing import Any

from icarus.environments.messages import SceneChange, Setting
from icarus.environments.protocol import Scene
from icarus.knowledge.logic import Atom
from icarus.runtime.errors import RunFailed
from icarus.runtime.wire import sealed

_FACTS, _SETTING = itemgetter(0), itemgetter(slice(1, None))
_FORM = "`goal` and `domain` must be PDDL text, as '(on a b)' is; `objects` and `values` must be dicts"


class SceneWatch:
    """It saves nothing: after a restart, everything counts as new."""

    def __init__(self, agents: range) -> None:
        self._agents = agents
        self._facts = [frozenset[Atom]()] * len(agents)
        self._settings: list[Any] = [None] * len(agents)

    def changes(self, scenes: Sequence[Scene] | None) -> list[SceneChange]:
        if scenes is None:
            return []
        if len(scenes) != len(self._agents) or not all(issubclass(kind, Scene) for kind in set(map(type, scenes))):
            raise RunFailed("scenes() must give an icarus.Scene for each agent")
        changes: list[SceneChange] = []
        # Most are as they were, which is found out without a loop in Python.
        has_other_facts = map(is_not, map(_FACTS, scenes), self._facts, strict=False)
        for row in compress(
            count(),
            map(or_, has_other_facts, map(ne, map(_SETTING, scenes), self._settings, strict=False), strict=False),
        ):
            scene = scenes[row]
            try:
                facts, before, setting = frozenset(scene.facts), self._facts[row], None
            except TypeError:
                raise RunFailed(f"scenes(), for agent {self._agents[row]}: a fact must be a tuple of str") from None
            if scene[1:] != self._settings[row]:
                if not _is_well_formed(scene):
                    raise RunFailed(f"scenes(), for agent {self._agents[row]}: {_FORM}")
                self._settings[row] = dict(scene.objects), scene.goal, scene.domain, dict(scene.values)
                setting = _setting_of(scene)
            if setting or (facts is not before and facts != before):
                changes.append((row, self._sealed(row, facts - before, before - facts), setting))
            self._facts[row] = facts
        return changes

    def _sealed(self, row: int, gained: frozenset[Atom], lost: frozenset[Atom]) -> bytes:
        try:
            return sealed((tuple(gained), tuple(lost)))
        except TypeError, ValueError, OverflowError:
            raise RunFailed(f"scenes(), for agent {self._agents[row]}: a fact must be a tuple of str") from None


def _is_well_formed(scene: Scene) -> bool:
    texts = all(isinstance(each, str | None) for each in (scene.goal, scene.domain))
    return texts and isinstance(scene.objects, Mapping) and isinstance(scene.values, Mapping)


def _setting_of(scene: Scene) -> Setting:
    kinds = ((kind,) if isinstance(kind, str) else kind for kind in scene.objects.values())
    objects = zip(map(str.lower, scene.objects), (tuple(map(str.lower, kind)) for kind in kinds), strict=True)
    values = ((tuple(map(str.lower, term)), float(value)) for term, value in scene.values.items())
    return tuple(objects), scene.goal, scene.domain, tuple(values)
