"""A user's module may send something other than what the class that it derives from holds, and describes."""

from collections.abc import Callable
from itertools import compress
from typing import Any

import numpy as np

from icarus.actors.messages import NO_STATE
from icarus.knowledge.agent import Agent
from icarus.runtime.module import Module

_OF_A_STATE = ("conditions", "bound", "operator", "state_steps")


def overhear(module: Module, name: str, agent: Agent) -> None:
    """Makes it describe what it has last sent."""
    if name not in _SENDERS or not getattr(agent.sections.modules, name):
        return
    (methods, amended), describe, latest = _SENDERS[name], module.describe, list[Any]()

    def sending(method: Callable[..., Any]) -> Callable[..., Any]:
        def send(*messages: Any) -> Any:
            latest[:] = [method(*messages)]
            return latest[0]

        return send

    vars(module).update({each: sending(getattr(module, each)) for each in methods if hasattr(module, each)})
    vars(module)["describe"] = lambda row: amended(describe(row), *latest, row, agent) if latest else describe(row)


def _with_action(own: dict[str, Any], actions: Any, row: int, _: Agent) -> dict[str, Any]:
    return own | {"action": np.asarray(actions.values[row], float).ravel().tolist()}


def _with_situation(own: dict[str, Any], sent: Any, row: int, agent: Agent) -> dict[str, Any]:
    situation, reads = sent[:2]
    state = None if situation.state[row] == NO_STATE else agent.states[situation.state[row]].name
    kept = {key: value for key, value in own.items() if own.get("state") == state or key not in _OF_A_STATE}
    read = list(compress(agent.sensors, reads.mask[row]))
    return kept | {"active": bool(situation.active[row]), "state": state, "read": read}


_SENDERS: dict[str, tuple[tuple[str, ...], Callable[..., dict[str, Any]]]] = {
    "motor": (("act",), _with_action),
    "sensing": (("sense", "conclude"), _with_situation),
}
