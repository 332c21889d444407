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
    from icarus.concepts.contents import Memory
    from icarus.concepts.estimator import Concepts
    from icarus.environments.messages import Actions, Percepts, Reads
    from icarus.environments.protocol import Environment, Outcome, Scene
    from icarus.environments.spaces import ActionSpace
    from icarus.experiments import reproduce
    from icarus.explaining.animation import render
    from icarus.explaining.asking import Session, explain
    from icarus.explaining.explanation import Explanation
    from icarus.goals.goal_tree import GoalTree
    from icarus.handle import Run, start
    from icarus.planning.planner import Planner
    from icarus.planning.plans import Plan
    from icarus.reporting.report import report
    from icarus.result import Result
    from icarus.runtime.errors import IcarusError, RunFailed, UsageError
    from icarus.runtime.module import Module
    from icarus.skills.skills import Skills
    from icarus.sweeps.results import Sweep
    from icarus.sweeps.sweep import sweep

__all__ = [
    "ActionSpace",
    "Actions",
    "Advice",
    "Beliefs",
    "Concepts",
    "Environment",
    "Explanation",
    "GoalTree",
    "Goals",
    "IcarusError",
    "Memory",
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
    "Session",
    "Situation",
    "Skills",
    "Sweep",
    "UsageError",
    "check",
    "explain",
    "load",
    "new",
    "render",
    "report",
    "reproduce",
    "resume",
    "run",
    "send",
    "start",
    "status",
    "stop",
    "sweep",
]

_HOMES = {
    "actors.goals.module": "Goals",
    "actors.messages": "Advice Beliefs Plans Situation",
    "actors.meta.module": "Meta",
    "actors.motor.module": "Motor",
    "actors.planning.module": "Planning",
    "actors.recognition.module": "Recognition",
    "actors.sensing.module": "Sensing",
    "api": "check load new resume run send status stop",
    "concepts.contents": "Memory",
    "concepts.estimator": "Concepts",
    "environments.messages": "Actions Percepts Reads",
    "environments.protocol": "Environment Outcome Scene",
    "environments.spaces": "ActionSpace",
    "experiments": "reproduce",
    "explaining.animation": "render",
    "explaining.asking": "Session explain",
    "explaining.explanation": "Explanation",
    "goals.goal_tree": "GoalTree",
    "handle": "Run start",
    "planning.planner": "Planner",
    "planning.plans": "Plan",
    "reporting.report": "report",
    "result": "Result",
    "runtime.errors": "IcarusError RunFailed UsageError",
    "runtime.module": "Module",
    "skills.skills": "Skills",
    "sweeps.results": "Sweep",
    "sweeps.sweep": "sweep",
}


def __getattr__(name: str) -> Any:
    """Importing `icarus` costs nothing until a name is used."""
    for home in (home for home, names in _HOMES.items() if name in names.split()):
        return getattr(importlib.import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
