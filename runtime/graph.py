"""The phases of a tick, and the edges between them."""

from collections.abc import Sequence
from typing import Any, NamedTuple


class Edge(NamedTuple):
    """Carries one message a tick from one phase to a later one."""

    name: str
    message: type[Any]
    """A named tuple whose fields msgpack can hold, arrays included."""
    gathered: bool = False
    """The receiver gets a list, with a message from each of its peers. The sender may return a list of one for each."""
    loose: bool = False
    """Its lists may arrive as tuples. Many small tuples cross between hosts several times as fast that way."""
    lag: int = 0
    """Its receiver need not wait for a message until so many ticks later. It gets them in order, and all before it is
    saved, in a phase that does nothing else."""
    aside: bool = False
    """A request or its answer, outside the pace of the ticks. The asker returns None unless it has its last answer,
    and takes answers, whenever they have come, in a phase that does nothing else and may stand before the request."""


class Table(NamedTuple):
    """An edge into the run folder. It carries a dict of equally long columns, or None when there are no rows."""

    name: str


class Phase(NamedTuple):
    """One call of one module."""

    module: str
    method: str
    inputs: tuple[Edge, ...] = ()
    outputs: tuple[Edge | Table, ...] = ()


def check_wiring(phases: Sequence[Phase]) -> None:
    """Raises ValueError unless running the phases in order gives every edge one sender and then one receiver."""
    sent: set[Edge] = set()
    waiting = {edge for phase in phases if not phase.outputs for edge in phase.inputs if edge.aside}
    answers = set(waiting)
    paced = {phases[0].module}
    for phase in phases:
        name = f"{phase.module}.{phase.method}"
        if not phase.inputs and phase.module not in paced:
            raise ValueError(f"{name} has no input to set its pace")
        paced.add(phase.module)
        for edge in phase.inputs:
            if edge not in waiting:
                raise ValueError(f"{name} takes {edge.name!r}, which no earlier phase of the tick has left for it")
            waiting.remove(edge)
        for output in phase.outputs:
            if isinstance(output, Edge):
                if output in sent:
                    raise ValueError(f"{name} sends {output.name!r}, which already has a sender")
                sent.add(output)
                waiting |= {output} - answers
    if waiting:
        raise ValueError(f"no phase takes {min(edge.name for edge in waiting)!r}")
