"""Runs the phases of a tick that fall to one host."""

from collections.abc import Callable, Mapping, Sequence
from time import perf_counter
from typing import TYPE_CHECKING, Any, NamedTuple

from icarus.runtime.errors import RunFailed
from icarus.runtime.graph import Edge, Phase, Table
from icarus.runtime.mailbox import Mailbox
from icarus.runtime.module import Module
from icarus.runtime.routes import Channel, Routes, Seat

if TYPE_CHECKING:
    from icarus.runtime.table_writer import TableWriter


class _Port(NamedTuple):
    """A seat's end of an edge."""

    edge: Edge
    channels: dict[str, Channel | None]
    """By name, with None for one that stays within the host."""
    direct: str | None
    """The name of the only channel, if the message is simply handed over."""


class Call(NamedTuple):
    seat: Seat
    phase: Phase
    method: Callable[..., Any]
    inputs: list[_Port]
    outputs: list[_Port | TableWriter]
    lag: int
    """Of its input, if that comes from another host."""
    is_late: bool
    """Its input lags, or is an answer that no tick waits for."""
    spent: list[float]
    """The seconds inside it, as the only item."""
    local_inputs: list[str] | None = None
    """Their names, if all are simply handed over."""
    local_outputs: Sequence[tuple[int, tuple[str, Any]]] = ()
    """By place, the name and type of each that is; a table has the type None, and the rest one that no message has."""


def _with_shortcuts(call: Call) -> Call:
    """With one agent, routing would otherwise take as long as a module does."""
    names = [port.direct for port in call.inputs if port.direct]
    outputs = [
        ("", None) if not isinstance(port, _Port) else (port.direct, port.edge.message) if port.direct else ("", Call)
        for port in call.outputs
    ]
    return call._replace(
        local_inputs=names if len(names) == len(call.inputs) else None, local_outputs=list(enumerate(outputs))
    )


class Ticker:
    """A message between two modules of the host is handed over as it is; the rest go through the mailbox."""

    def __init__(
        self,
        routes: Routes,
        modules: Mapping[Seat, Module],
        open_table: Callable[[Table, Seat], TableWriter],
        mailbox: Mailbox | None,
        tick: int,
        watched: Callable[[Seat, Phase, Any], Any] = lambda seat, phase, method: method,
    ) -> None:
        def port(edge: Edge, channels: list[Channel]) -> _Port:
            named = {
                each.name: None if each.sender in modules and each.receiver in modules else each for each in channels
            }
            return _Port(edge, named, None if edge.gathered or any(named.values()) else channels[0].name)

        self.tick = self._first_tick = tick
        self.running: Call | None = None
        """The call whose code is running, or has raised."""
        self._calls = [
            Call(
                seat,
                phase,
                watched(seat, phase, getattr(module, phase.method)),
                [port(edge, routes.into(seat, edge)) for edge in phase.inputs],
                [
                    open_table(edge, seat) if isinstance(edge, Table) else port(edge, routes.out_of(seat, edge))
                    for edge in phase.outputs
                ],
                max((edge.lag for edge in phase.inputs if routes.into(seat, edge)[0].sender not in modules), default=0),
                any(
                    (edge.lag or (edge.aside and not phase.outputs))
                    and routes.into(seat, edge)[0].sender not in modules
                    for edge in phase.inputs
                ),
                [0.0],
            )
            for phase in routes.phases
            for seat, module in modules.items()
            if seat.module == phase.module
        ]
        self._calls = list(map(_with_shortcuts, self._calls))
        self._mailbox: Any = mailbox
        self._local: dict[str, object] = {}
        self._taken: dict[tuple[Seat, Phase], int] = {}
        self._asking: set[Seat] = set()
        """Those that have sent a request aside, and have no answer yet."""

    def step(self) -> None:
        self._run(self._calls)
        self.tick += 1

    def step_up_to(self, phase: Phase) -> None:
        """Leaves this phase and the rest of the tick to `step_from`."""
        self._run(self._calls[: self._place_of(phase)])

    def step_from(self, phase: Phase) -> None:
        self._run(self._calls[self._place_of(phase) :])
        self.tick += 1

    def _place_of(self, phase: Phase) -> int:
        return next(place for place, call in enumerate(self._calls) if call.phase is phase)

    def _run(self, calls: list[Call]) -> None:
        local = self._local
        for call in calls:
            if call.is_late:
                self._take_late(call, self.tick + 1 - call.lag, waits=False)
                continue
            if call.local_inputs is None:
                inputs = [
                    local.pop(port.direct) if port.direct else self._take(port, self.tick) for port in call.inputs
                ]
            self.running, began = call, perf_counter()
            returned = call.method(*(inputs if call.local_inputs is None else map(local.pop, call.local_inputs)))
            call.spent[0] += perf_counter() - began
            outputs = call.outputs
            if len(outputs) == 1:
                returned = (returned,)
            elif outputs and (type(returned) is not tuple or len(returned) != len(outputs)):
                raise self._misdelivery(f"a tuple of {len(outputs)} messages", returned)
            for place, (name, kind) in call.local_outputs:
                if type(message := returned[place]) is kind:
                    local[name] = message
                elif message is not None or kind is not None:
                    self._deliver(outputs[place], message)
            self.running = None

    def finish(self) -> None:
        """Takes the messages that lag, so that none is in flight."""
        for call in (call for call in self._calls if call.is_late):
            self._take_late(call, self.tick, waits=True)

    def messages(self, seat: Seat) -> int:
        """How many messages the module has taken since the host started."""
        per_tick = sum(len(port.channels) for call in self._calls if call.seat == seat for port in call.inputs)
        return per_tick * (self.tick - self._first_tick)

    def seconds(self, seat: Seat) -> float:
        """How long the module has been at work since the host started."""
        return round(sum(call.spent[0] for call in self._calls if call.seat == seat), 6)

    def _take_late(self, call: Call, until: int, *, waits: bool) -> None:
        ticks = range(self._taken.get(call[:2], self._first_tick), until)
        if not call.lag:
            if call.seat not in self._asking or not (waits or self._mailbox.has(*call.inputs[0].channels)):
                return
            self._asking.remove(call.seat)
            ticks = range(1)
        for tick in ticks:
            message, self.running = self._take(call.inputs[0], tick), call
            call.method(message)
            self._taken[call[:2]], self.running = tick + 1, None

    def _take(self, port: _Port, tick: int) -> Any:
        messages = [
            self._mailbox.take(name, tick) if remote else self._local.pop(name)
            for name, remote in port.channels.items()
        ]
        return messages if port.edge.gathered else messages[0]

    def _deliver(self, port: _Port | TableWriter, sent: Any) -> None:
        if not isinstance(port, _Port):
            if sent is not None:
                port.append(sent)
            return
        if port.direct and isinstance(sent, port.edge.message):
            self._local[port.direct] = sent
            return
        if port.edge.aside and self.running:
            if sent is None:
                return
            self._asking.add(self.running.seat)
        messages = sent if port.edge.gathered and type(sent) is list else [sent] * len(port.channels)
        for (name, remote), message in zip(port.channels.items(), messages, strict=True):
            if not isinstance(message, port.edge.message):
                raise self._misdelivery(port.edge.message.__name__, message)
            if remote:
                self._mailbox.send(name, self.tick, message)
            else:
                self._local[name] = message

    def _misdelivery(self, expected: str, returned: object) -> RunFailed:
        assert self.running
        phase = self.running.phase
        return RunFailed(f"{phase.module}.{phase.method} must return {expected}, not {type(returned).__name__}")
