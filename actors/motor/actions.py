"""The action of each state, as a table that a kernel can look up."""

from typing import NamedTuple

import numpy as np

from icarus.actors.messages import NO_STATE
from icarus.environments.spaces import ActionSpace, allows, nearest_to_zero, refusal
from icarus.knowledge.agent import Agent
from icarus.knowledge.evaluation import constant_value
from icarus.runtime.kernels import kernel
from icarus.runtime.module import Array

_CONSTANT = -1


class ActionTable(NamedTuple):
    """A row for each state and a last one for the idle action; a column for each part of the action."""

    constants: Array
    formulas: Array
    """Which of the evaluated expressions gives the part, if it is not constant."""


def tabulate(agent: Agent, space: ActionSpace) -> tuple[ActionTable, list[int]]:
    """The table and the expressions that it needs. Refuses a constant that is outside the space."""
    actions = agent.actions
    table = ActionTable(np.full((len(actions), space.size), np.nan), np.full((len(actions), space.size), _CONSTANT))
    formulas: dict[int, int] = {}
    for row, action in enumerate(actions):
        if action is None:
            continue
        if len(action.parts) != space.size:
            cause = f"the environment's action has {space.size} part{'s' * (space.size > 1)}, not {len(action.parts)}"
            raise agent.file.mistake(action.place, cause)
        for column, node in enumerate(action.parts):
            value = constant_value(agent.expressions, node)
            if value is None:
                table.formulas[row, column] = formulas.setdefault(node, len(formulas))
                value = nearest_to_zero(space)[column]
            table.constants[row, column] = value
        if not allows(space, table.constants[row]).all():
            raise agent.file.mistake(action.place, refusal(space, table.constants[row]))
    return table, list(formulas)


@kernel
def look_up(table: ActionTable, states: Array, active: Array, evaluated: Array, actions: Array) -> int:
    """Returns the first agent whose state is not one of the table's, or -1."""
    idle = len(table.constants) - 1
    for agent in range(len(actions)):
        if not active[agent]:
            continue
        if not NO_STATE <= states[agent] < idle:
            return agent
        row = idle if states[agent] == NO_STATE else states[agent]
        for part in range(actions.shape[1]):
            formula = table.formulas[row, part]
            actions[agent, part] = table.constants[row, part] if formula == _CONSTANT else evaluated[formula, agent]
    return -1
