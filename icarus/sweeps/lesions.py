"""A lesion leaves a module working, but keeps it from learning or deliberating."""

from typing import Any

from icarus.knowledge.agent import Agent
from icarus.runtime.errors import UsageError, did_you_mean

LESIONS: dict[str, dict[str, dict[str, Any]]] = {
    "sensing": {"sensors": {"sensing.policy": "full", "sensing.budget": None}},
    "recognition": {"recognition": {"recognition.learn": False}},
    "goals": {"goals": {"goals.interrupt": False, "meta.advise": False}},
    "planning": {"planning": {"modules.planning": "icarus.sweeps.impulses:Impulses"}},
    "motor": {"arm": {"arm.learn": False}},
    "memory": {name: {f"{name}.learn": False} for name in ("sensing", "recognition", "places", "planning", "arm")},
}
"""The overrides of each, by the section that an agent must have for them."""


def overrides_for(lesion: str, agent: Agent, role: str) -> dict[str, Any]:
    if lesion not in LESIONS:
        raise UsageError(f"lesion: there is none called {lesion!r}{did_you_mean(lesion, LESIONS)}")
    sections = dict(agent.sections) | {"goals": agent.motives}
    found = {key: value for name, own in LESIONS[lesion].items() if sections[name] for key, value in own.items()}
    return {f"roles.{role}." * bool(role) + key: value for key, value in found.items()}
