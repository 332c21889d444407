"""Runs the phases of one cohort that fall to one host."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from icarus.runtime.errors import RunFailed
from icarus.runtime.graph import Edge, Phase, Table
from icarus.runtime.mailbox import Mailbox
from icarus.runtime.module import Module

if TYPE_CHECKING:
    from icarus.runtime.table_writer import TableWriter


class _Call(NamedTuple):
    phase: Phase
    method: Callable[..., Any]


def crossing_edges(phases: Sequence[Phase], modules: Sequence[str]) -> tuple[list[Edge], list[Edge]]:
    """The edges that come into these modules from others, and those that go out to others."""
    own = [phase for phase in phases if phase.module in modules]
    taken = [edge for phase in own for edge in phase.inputs]
    sent = [edge for phase in own for edge in phase.outputs if isinstance(edge, Edge)]
    return [edge for edge in taken if edge not in sent], [edge for edge in sent if edge not in taken]


class Ticker:
    """A message between two modules of the host is handed over as it is; the rest go through the mailbox."""

    def __init__(
        self,
        phases: Sequence[Phase],
        modules: Mapping[str, Module],
        tables: Mapping[str, "TableWriter"],
        mailbox: Mailbox | None,
        tick: int,
    ) -> None:
        self.tick = self._first_tick = tick
        self.running: Phase | None = None
        """The phase whose code is running, or has raised."""
        self._calls = [
            _Call(phase, getattr(modules[phase.module], phase.method)) for phase in phases if phase.module in modules
        ]
        incoming, outgoing = crossing_edges(phases, list(modules))
        self._remote = {edge.name for edge in incoming + outgoing}
        self._tables = tables
        self._mailbox: Any = mailbox
        self._local: dict[str, object] = {}

    def step(self) -> None:
        local, remote, tick = self._local, self._remote, self.tick
        for phase, method in self._calls:
            inputs = [
                self._mailbox.take(edge, tick) if edge.name in remote else local.pop(edge.name) for edge in phase.inputs
            ]
            self.running = phase
            returned = method(*inputs)
            outputs = phase.outputs
            if len(outputs) == 1:
                self._deliver(outputs[0], returned)
            elif outputs:
                if type(returned) is not tuple or len(returned) != len(outputs):
                    raise self._misdelivery(f"a tuple of {len(outputs)} messages", returned)
                for edge, message in zip(outputs, returned, strict=True):
                    self._deliver(edge, message)
            self.running = None
        self.tick = tick + 1

    def messages(self, module: str) -> int:
        """How many messages the module has taken since the host started."""
        per_tick = sum(len(call.phase.inputs) for call in self._calls if call.phase.module == module)
        return per_tick * (self.tick - self._first_tick)

    def _deliver(self, edge: Edge | Table, message: Any) -> None:
        if isinstance(edge, Table):
            if message is not None:
                self._tables[edge.name].append(message)
        elif not isinstance(message, edge.message):
            raise self._misdelivery(edge.message.__name__, message)
        elif edge.name in self._remote:
            self._mailbox.send(edge.name, self.tick, message)
        else:
            self._local[edge.name] = message

    def _misdelivery(self, expected: str, returned: object) -> RunFailed:
        assert self.running
        return RunFailed(
            f"{self.running.module}.{self.running.method} must return {expected}, not {type(returned).__name__}"
        )
