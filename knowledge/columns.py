"""Variables that stand for objects in expressions, and the columns of the readings that they need."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from functools import partial
from typing import NamedTuple

from icarus.knowledge.expressions import Expressions


class Column(NamedTuple):
    """What expressions need to know of one of their objects."""

    place: int
    """Among the readings."""
    variable: int
    attribute: str | None
    """None stands for the object's number."""
    text: str | None
    """With this, the column says whether the attribute has that value."""


class ObjectVariables:
    def __init__(self, expressions: Expressions, names: Iterable[str]) -> None:
        self._expressions = expressions
        self._variables = {name: partial(self._node_for, number) for number, name in enumerate(names)}
        self.nodes: dict[tuple[int, str | None, str | None], int] = {}

    def in_scope(self) -> AbstractContextManager[None]:
        """For the expressions that are parsed inside."""
        return self._expressions.with_variables(self._variables)

    @property
    def columns(self) -> list[Column]:
        """Those that the expressions so far have used."""
        return [Column(self._expressions.nodes[node].value, *key) for key, node in self.nodes.items()]

    def _node_for(self, variable: int, attribute: str | None, text: str | None) -> int:
        if (key := (variable, attribute, text)) not in self.nodes:
            self.nodes[key] = self._expressions.new_column()
        return self.nodes[key]
