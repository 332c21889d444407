"""Tries an agent and its environment for a few steps, and states any rule that they break."""

from dataclasses import replace

from icarus.environments.binding import Binding
from icarus.environments.checker import check_behaviour, check_shared
from icarus.knowledge.agent import Agent
from icarus.run_plan import RunPlan
from icarus.runtime.errors import RunFailed, blaming
from icarus.runtime.trial import check_modules


def check_plan(plan: RunPlan) -> None:
    binding, file = plan.binding, plan.binding.agent.file
    kind = binding.agent.sections.environment.kind
    with blaming("the environment"), file.at("environment", kind):
        try:
            if kind == "pettingzoo":
                check_shared(binding.make)
            elif kind != "domain":
                check_behaviour(binding.make, binding.extent.worlds, is_live=binding.extent.is_live)
        except RunFailed as error:
            cause = str(error).removeprefix(f"{(file.team or file).label}: ")
            raise file.mistake(("environment", kind), cause) from None
    if kind == "pettingzoo" or any(_needs_a_trial(each.agent) for each in plan.bindings.values()):
        graph = replace(plan, bindings={role: _alone(each) for role, each in plan.bindings.items()}).graph
        with blaming("a trial of the agent"), file.at():
            worlds = (binding.extent.worlds or 1) if binding.extent.is_live else None
            check_modules(graph.phases, graph.factories, plan.agents_per_world, live_worlds=worlds)


def _needs_a_trial(agent: Agent) -> bool:
    sections, recognition = agent.sections, agent.sections.recognition
    meets_objects = agent.arguments.gates or (recognition and (recognition.focus or recognition.track))
    return bool(sections.functions or agent.replaces_modules or agent.planning or agent.limb or meets_objects)


def _alone(binding: Binding) -> Binding:
    """In lockstep and with a private memory, nothing but its world decides what an agent does."""
    sections = binding.agent.sections
    private = sections.model_copy(update={"memory": sections.memory.model_copy(update={"scope": "private"})})
    return replace(binding, agent=replace(binding.agent, sections=private), rate=None)
