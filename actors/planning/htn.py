"""Total-order HTN planning in the manner of SHOP2: forwards and depth first, with methods in the order written.

What a task can make of a state is found once and remembered, as in Earley's parser. So a method may call its own
task first without looping, and failure is a proof.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from icarus.actors.planning.budget import Room, Working
from icarus.actors.planning.task_effects import last_chances
from icarus.knowledge.inference import TRIALS_AT_ONCE, Facts, Situation, Universe
from icarus.knowledge.logic import (
    Atom,
    Domain,
    Junction,
    Literal,
    Method,
    Network,
    Problem,
    bound,
    conjuncts,
    substituted,
    unifier,
)

_FAILED = -1
"""The position of an item that only stands for work done."""
_STEP_WORK, _TRIAL_WORK = 5_000, 600
_STEPS_AT_ONCE = 100
_BYTES_A_STEP, _BYTES_A_FACT = 1_000, 60


class Decomposed(NamedTuple):
    """A task, and how it was done. A primitive one has no method."""

    task: Atom
    method: str | None = None
    subtasks: tuple[Decomposed, ...] = ()


class _Call:
    """A task in a state."""

    def __init__(self, task: Atom) -> None:
        self.task = task
        self.callers: list[_Item] = []
        self.outcomes: dict[Facts, Decomposed] = {}
        self.reached: set[tuple[tuple[Atom, ...], int, Facts]] = set()


_Done = tuple[Decomposed, "_Done"] | None


class _Item(NamedTuple):
    """A method's instance, of which some subtasks are done."""

    call: _Call
    method: str
    tasks: tuple[Atom, ...]
    position: int
    done: _Done
    """The latest first."""
    facts: Facts

    def after(self, subtask: Decomposed, facts: Facts) -> _Item:
        return _Item(self.call, self.method, self.tasks, self.position + 1, (subtask, self.done), facts)


class Decomposition:
    def __init__(self, problem: Problem, room: Room) -> None:
        self._problem, self._room, self._universe = (
            problem,
            room,
            Universe(problem, lambda: room.charge(_TRIAL_WORK * TRIALS_AT_ONCE)),
        )
        self._methods = _methods_by_task(problem.domain)
        self._situation = lru_cache(64)(lambda facts: Situation(self._universe, facts))
        self._calls: dict[tuple[Atom, Facts], _Call] = {}
        self._last_chances: dict[tuple[Atom, ...], dict[Literal, int]] = {}
        self.expanded = 0

    def run(self) -> Working[tuple[Decomposed, ...] | None]:
        """None is the proof that there is no plan."""
        assert self._problem.network
        top, steps = _Call(()), 0
        network = _strengthened(self._problem.network, self._problem.domain)
        agenda = [self._instances(top, "", network, {}, self._universe.start)]
        while agenda:
            steps += 1
            if not steps % _STEPS_AT_ONCE:
                yield _STEPS_AT_ONCE * _STEP_WORK
            item = next(agenda[-1], None)
            if item is None:
                agenda.pop()
            elif (
                item.position != _FAILED
                and (progress := (item.tasks, item.position, item.facts)) not in item.call.reached
            ):
                item.call.reached.add(progress)
                self._room.take(_BYTES_A_STEP)
                if item.call is top and self._is_hopeless(item):
                    continue
                if item.position < len(item.tasks):
                    agenda.append(self._begin(item, item.tasks[item.position]))
                elif item.call is not top:
                    agenda.append(self._finish(item))
                elif self._situation(item.facts).holds(self._problem.goal, {}):
                    return _in_order(item.done)
        return None

    def _is_hopeless(self, item: _Item) -> bool:
        """A literal of the goal is false, and no task that is left could make it true."""
        if item.tasks not in self._last_chances:
            self._last_chances[item.tasks] = last_chances(self._problem, item.tasks)
        situation, chances = self._situation(item.facts), self._last_chances[item.tasks]
        return any(last < item.position and not situation.holds(literal, {}) for literal, last in chances.items())

    def _begin(self, item: _Item, task: Atom) -> Iterator[_Item]:
        situation = self._situation(item.facts)
        if task[0] in self._problem.domain.operators:
            if situation.allows(task):
                self.expanded += 1
                self._room.take(_BYTES_A_FACT * len(item.facts))
                yield item.after(Decomposed(task), situation.after(task))
            return
        is_new = (task, item.facts) not in self._calls
        call = self._calls.setdefault((task, item.facts), _Call(task))
        call.callers.append(item)
        yield from (item.after(how, facts) for facts, how in list(call.outcomes.items()))
        kinds = self._problem.domain.tasks[task[0]]
        if is_new and all(name in self._universe.members(kind) for name, kind in zip(task[1:], kinds, strict=True)):
            for method in self._methods.get(task[0], ()):
                if (binding := unifier(method.task, task)) is not None:
                    yield from self._instances(call, method.name, method.network, binding, item.facts)

    def _instances(
        self, call: _Call, name: str, network: Network, given: dict[str, str], facts: Facts
    ) -> Iterator[_Item]:
        for binding in self._situation(facts).trials(network.parameters, network.precondition, given):
            tasks = () if binding is None else tuple([bound(task, binding) for task in network.tasks])
            yield _Item(call, name, tasks, _FAILED if binding is None else 0, None, facts)

    def _finish(self, item: _Item) -> Iterator[_Item]:
        if item.facts not in item.call.outcomes:
            how = item.call.outcomes[item.facts] = Decomposed(item.call.task, item.method, _in_order(item.done))
            yield from (caller.after(how, item.facts) for caller in item.call.callers[:])


def walk(tasks: tuple[Decomposed, ...]) -> Iterator[tuple[Decomposed, int | None]]:
    """In the order of execution, each with the place of its parent."""
    pending: list[tuple[Decomposed, int | None]] = [(task, None) for task in reversed(tasks)]
    place = 0
    while pending:
        task, parent = pending.pop()
        yield task, parent
        pending += [(subtask, place) for subtask in reversed(task.subtasks)]
        place += 1


def _in_order(done: _Done) -> tuple[Decomposed, ...]:
    subtasks = []
    while done:
        subtask, done = done
        subtasks.append(subtask)
    return tuple(reversed(subtasks))


@lru_cache(8)
def _methods_by_task(domain: Domain) -> dict[str, list[Method]]:
    methods: dict[str, list[Method]] = {}
    for method in domain.methods:
        methods.setdefault(method.task[0], []).append(method._replace(network=_strengthened(method.network, domain)))
    return methods


def _strengthened(network: Network, domain: Domain) -> Network:
    """With what its first action needs, and the static needs of the others, which narrow the choice of objects."""
    needs = []
    for position, task in enumerate(network.tasks):
        if operator := domain.operators.get(task[0]):
            binding = operator.binding(task)
            literals = [part for part in conjuncts(operator.precondition) if isinstance(part, Literal)]
            needs += [
                substituted(each, binding) for each in literals if not position or each.atom[0] not in domain.changing
            ]
    return network._replace(precondition=Junction((network.precondition, *needs)))
