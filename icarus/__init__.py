"""ICARUS runs many agents that sense selectively, as cooperating Ray actors."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from icarus.actors.goals.module import Goals
    from icarus.actors.messages import Advice, Beliefs, Plans, Situation
    from icarus.actors.meta.module import Meta
    from icarus.actors.motor.module import Motor
    from icarus.actors.planning.module import Planning
    from icarus.actors.recognition.module import Recognition
    from icarus.actors.sensing.module import Sensing
    from icarus.api import check, load, new, resume, run, send, status, stop
    from icarus.concepts.estimator import Concepts
    from icarus.environments.messages import Actions, Percepts, Reads
    from icarus.environments.protocol import Environment, Outcome, Scene
    from icarus.environments.spaces import ActionSpace
    from icarus.experiments import reproduce
    from icarus.goals.goal_tree import GoalTree
    from icarus.handle import Run, start
    from icarus.planning.planner import Planner
    from icarus.planning.plans import Plan
    from icarus.result import Result
    from icarus.runtime.errors import IcarusError, RunFailed, UsageError
    from icarus.runtime.module import Module
    from icarus.skills.skills import Skills

__all__ = [
    "ActionSpace",
    "Actions",
    "Advice",
    "Beliefs",
    "Concepts",
    "Environment",
    "GoalTree",
    "Goals",
    "IcarusError",
    "Meta",
    "Module",
    "Motor",
    "Outcome",
    "Percepts",
    "Plan",
    "Planner",
    "Planning",
    "Plans",
    "Reads",
    "Recognition",
    "Result",
    "Run",
    "RunFailed",
    "Scene",
    "Sensing",
    "Situation",
    "Skills",
    "UsageError",
    "check",
    "load",
    "new",
    "reproduce",
    "resume",
    "run",
    "send",
    "start",
    "status",
    "stop",
]

# Lightest first: a name is looked for in each in turn, so that importing `icarus` costs nothing.
_HOMES = (
    "runtime.errors",
    "runtime.module",
    "environments.protocol",
    "environments.messages",
    "actors.messages",
    "api",
    "handle",
    "experiments",
    "goals.goal_tree",
    "planning.planner",
    "concepts.estimator",
    "skills.skills",
    "actors.motor.module",
    "actors.sensing.module",
    "actors.recognition.module",
    "actors.goals.module",
    "actors.meta.module",
    "actors.planning.module",
)


def __getattr__(name: str) -> Any:
    if name in __all__:
        for home in _HOMES:
            if found := getattr(importlib.import_module(f"{__name__}.{home}"), name, None):
                return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
