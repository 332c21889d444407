"""Groups of like things, each with sensors of its own. What ranges over a group is written out for each member.

So every instantiation is a state like any other, with its own sensors to read and its own statistics.
"""

import re
from dataclasses import replace
from itertools import groupby
from typing import Any

from icarus.knowledge.agent_file import AgentFile
from icarus.knowledge.schema import MAX_DEFINITIONS, MAX_STATES, GroupsSection
from icarus.knowledge.sections import one_or_more

_WITH_EXPRESSIONS = ("when", "effects", "action", "priority", "target")


def written_out(file: AgentFile) -> AgentFile:
    """For the member `first` of the group `gate`, `gate.left` becomes `first_left`."""
    if "groups" not in file.table:
        return file
    groups = replace(file, table={"groups": file.table["groups"]}).checked(GroupsSection).groups
    for group in (group for group, members in groups.items() if len(set(members)) < len(members)):
        raise file.mistake(("groups", group), "names a member twice")
    table, origins = dict(file.table), list[int]()
    if isinstance(definitions := table.get("definitions"), dict):
        table["definitions"] = _definitions(file, definitions, groups)
    if isinstance(states := table.get("states"), list) and all(isinstance(state, dict) for state in states):
        origins, table["states"] = _states(file, states, groups)
    overridden = [keys for keys in file.overridden if keys[0] != "states" or len(keys) == 1]
    overridden += [
        ("states", index, *keys[2:])
        for keys in file.overridden
        for index, origin in enumerate(origins)
        if keys[:2] == ("states", origin)
    ]
    return replace(file, table=table, overridden=tuple(overridden))


def _definitions(file: AgentFile, definitions: dict[str, Any], groups: dict[str, list[str]]) -> dict[str, Any]:
    written = {}
    for name, source in definitions.items():
        if name not in groups or not isinstance(source, dict):
            written[name] = source
            continue
        if len(written) + len(source) * len(groups[name]) > MAX_DEFINITIONS:
            raise file.mistake(("definitions", name), f"with one for each member, there are over {MAX_DEFINITIONS:,}")
        for member in groups[name]:
            for attribute, each in source.items():
                if (own := f"{member}_{attribute}") in definitions:
                    raise file.mistake(("definitions", own), f"is also defined by {name}.{attribute}")
                written[own] = _of_member(each, name, member)
    return written


def _states(file: AgentFile, states: list[Any], groups: dict[str, list[str]]) -> tuple[list[int], list[Any]]:
    """With the place in the file of each. Neighbours that range over one group go member by member."""
    over = [_group_of(file, index, state, groups) for index, state in enumerate(states)]
    if sum(len(groups[group]) if group else 1 for group in over) > MAX_STATES:
        raise file.mistake(("states",), f"with one for each member of its group, there are over {MAX_STATES:,}")
    instances = []
    for group, neighbours in groupby(range(len(states)), over.__getitem__):
        indices = list(neighbours)
        instances += [(index, member) for member in groups.get(group, [""]) for index in indices]
    names: dict[str, list[str]] = {}
    for index, member in instances:
        if member:
            names.setdefault(name := str(states[index].get("name")), []).append(f"{name}({member})")
    written = [_instance(states[index], over[index], member, names) for index, member in instances]
    return [index for index, _ in instances], written


def _group_of(file: AgentFile, index: int, state: dict[str, Any], groups: dict[str, list[str]]) -> str:
    variables = one_or_more(state.get("over", []))
    named = [each for each in variables if isinstance(each, str) and each in groups]
    for group in (each for each in groups if each not in named):
        if any(_of_member(state[key], group, "") != state[key] for key in _WITH_EXPRESSIONS if key in state):
            raise file.mistake(("states", index), f"mentions the group {group!r}, so it needs: over = {group!r}")
    if named and len(variables) > 1:
        raise file.mistake(("states", index, "over"), "a state that ranges over a group can range over nothing else")
    return named[0] if named else ""


def _instance(state: dict[str, Any], group: str, member: str, names: dict[str, list[str]]) -> dict[str, Any]:
    state = dict(state)
    if group:
        del state["over"]
        state |= {key: _of_member(state[key], group, member) for key in _WITH_EXPRESSIONS if key in state}
        if isinstance(state.get("name"), str):
            state["name"] += f"({member})"
    if "successors" in state:
        state["successors"] = [
            each
            for name in one_or_more(state["successors"])
            for each in names.get(str(name), [name])
            if each == name or each != state.get("name")
        ]
    return state


def _of_member(source: Any, group: str, member: str) -> Any:
    """Whatever lies deeper than a list of tables is left for the schema to refuse."""

    def text(each: Any) -> Any:
        return re.sub(rf"(?<![\w.]){group}\.(?=\w)", f"{member}_", each) if isinstance(each, str) else each

    def item(each: Any) -> Any:
        return {key: text(value) for key, value in each.items()} if isinstance(each, dict) else text(each)

    return list(map(item, source)) if isinstance(source, list) else item(source)
