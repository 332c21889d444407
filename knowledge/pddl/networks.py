"""Reads HDDL's task networks, which must be totally ordered."""

from icarus.knowledge.logic import Atom, Domain, Junction, Network
from icarus.knowledge.pddl.formulas import FormulaReader, Scope, unsupported
from icarus.knowledge.pddl.syntax import Group
from icarus.runtime.errors import did_you_mean

_LISTS = (":ordered-subtasks", ":ordered-tasks", ":subtasks", ":tasks")
KEYS = (":parameters", *_LISTS, ":ordering", ":order", ":constraints")


def read_network(fields: dict[str, Group], domain: Domain, reader: FormulaReader) -> tuple[Network, Scope]:
    parameters, scope = reader.variables(fields.get(":parameters"), {})
    conditions = tuple(reader.condition(fields.get(key), scope) for key in (":precondition", ":constraints"))
    keys = [key for key in _LISTS if key in fields]
    if len(keys) > 1:
        raise fields[keys[1]].mistake(f"{keys[0]} is given already")
    known = domain.tasks | {name: tuple(kind for _, kind in each.parameters) for name, each in domain.operators.items()}
    tasks, labels = list[Atom](), dict[str, int]()
    for item in _items(fields[keys[0]]) if keys else ():
        if len(item) == 2 and isinstance(task := item[1], Group):
            if labels.setdefault(item.word(0, "a label"), len(tasks)) != len(tasks):
                raise item.mistake(f"an earlier task has the label {item.head!r}")
            item = task
        tasks.append(reader.atom(item, scope, known, "task"))
    pairs = [_pair(item, labels) for key in (":ordering", ":order") if key in fields for item in _items(fields[key])]
    if keys and "ordered" in keys[0]:
        pairs += [(place, place + 1) for place in range(len(tasks) - 1)]
    order = _total_order(len(tasks), pairs, fields[keys[0]]) if keys else []
    return Network(parameters, Junction(conditions), tuple(tasks[place] for place in order)), scope


def _items(group: Group) -> list[Group]:
    return list(group.groups("a task or an ordering")) if group.head == "and" else [group] * bool(group)


def _pair(item: Group, labels: dict[str, int]) -> tuple[int, int]:
    if len(item) != 3 or "<" not in item[:2]:
        raise item.mistake("expected (< FIRST SECOND)")
    places = (1, 2) if item.head == "<" else (0, 2)
    for place in places:
        if (label := item.word(place, "a task's label")) not in labels:
            raise item.mistake(f"no task has the label {label!r}{did_you_mean(label, labels)}", place)
    return labels[str(item[places[0]])], labels[str(item[places[1]])]


def _total_order(count: int, pairs: list[tuple[int, int]], group: Group) -> list[int]:
    later, waiting = [list[int]() for _ in range(count)], [0] * count
    for first, second in pairs:
        later[first].append(second)
        waiting[second] += 1
    order, ready = list[int](), [place for place in range(count) if not waiting[place]]
    while len(order) < count:
        if len(ready) != 1:
            raise (
                unsupported(group, "partially ordered tasks; use :ordered-subtasks, or order them all")
                if ready
                else group.mistake("the ordering has a cycle")
            )
        order.append(ready.pop())
        for place in later[order[-1]]:
            waiting[place] -= 1
            ready += [place] * (not waiting[place])
    return order
