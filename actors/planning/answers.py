"""The finished deliberations that agents may ask for again."""

import hashlib
from collections import Counter, OrderedDict
from typing import NamedTuple

from icarus.actors.memory.cases import Library
from icarus.actors.planning.deliberation import Deliberation

_BYTES, _BYTES_AN_AGENT = 20_000_000, 20_000
_ANSWER_BYTES, _STEP_BYTES, _LIBRARY_BYTES = 600, 80, 15_000


class Question(NamedTuple):
    """All that the answer depends on."""

    request: bytes
    basis: bytes | None
    library: Library


class Answers:
    """The latest used are kept. An answer may be all that keeps its library alive, so that counts too."""

    def __init__(self, agents: int) -> None:
        self._kept: OrderedDict[tuple[bytes, Library], Deliberation] = OrderedDict()
        self._libraries, self._room = Counter[Library](), max(_BYTES, _BYTES_AN_AGENT * agents)

    def to(self, question: Question) -> Deliberation | None:
        if work := self._kept.get(key := _key(question)):
            self._kept.move_to_end(key)
        return work

    def keep(self, question: Question, work: Deliberation) -> None:
        if (key := _key(question)) in self._kept:
            return
        self._kept[key] = work
        self._libraries[question.library] += 1
        self._room -= _size(work)
        while self._room < _LIBRARY_BYTES * len(self._libraries):
            (_, library), oldest = self._kept.popitem(last=False)
            self._room += _size(oldest)
            self._libraries[library] -= 1
            if not self._libraries[library]:
                del self._libraries[library]


def _key(question: Question) -> tuple[bytes, Library]:
    return hashlib.sha256(question.request + (question.basis or b"")).digest(), question.library


def _size(work: Deliberation) -> int:
    return _ANSWER_BYTES + _STEP_BYTES * len(work.plan) + _LIBRARY_BYTES * bool(work.cases)
