"""A run's saved memories: the one that it starts from, and the one that it leaves."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from icarus.actors.memory import saved, skills, statistics
from icarus.actors.memory.know_how import KnowHow
from icarus.actors.memory.packed import Packed
from icarus.actors.memory.saved import Memory, Shelf
from icarus.actors.memory.statistics import Statistics
from icarus.actors.sensing.experience import Experience
from icarus.actors.sensing.learners import of_one
from icarus.environments.binding import Binding
from icarus.knowledge.agent import Agent
from icarus.runtime import cluster
from icarus.runtime.checkpoints import Checkpoints
from icarus.runtime.errors import UsageError
from icarus.runtime.module import section_of
from icarus.runtime.roles import of_role, split_role
from icarus.runtime.run_folder import EXPORT_DUE, RunFolder
from icarus.runtime.storage import Location

START, EXPORT = "start.memory", "memory"
_WORLDS_AT_ONCE = 100_000


class OfNoUse(UsageError):
    """A memory to start from has nothing for the agent."""


def open_starts(path: Location, bindings: Mapping[str, Binding], worlds: int) -> dict[str, Memory]:
    """By role. Of a team's memories, which have the roles after their name, there must be at least one."""
    if not (found := found_by_role(path, bindings) if "" not in bindings else {"": path}):
        near = path / EXPORT, path.parent / split_role(path.name)[0]
        hint = next((f"; did you mean {each}?" for each in near if found_by_role(each, bindings)), "")
        raise UsageError(f"{path}: a team needs memories of this name with @ROLE after it, and there are none{hint}")
    return {
        role: _open_start(own, bindings[role].agent, worlds * bindings[role].agents_per_world)
        for role, own in found.items()
    }


def found_by_role(path: Location, roles: Iterable[str]) -> dict[str, Location]:
    """The memories of this name that are there."""
    return {role: own for role in roles if (own := path.of_role(role)).exists()}


def _open_start(path: Location, agent: Agent, agents: int) -> Memory:
    memory, sections = saved.read(path), agent.sections
    if sections.recognition and memory.hierarchies and sections.memory.scope == "private":
        # In use, a hierarchy takes about three times its size on disk.
        size = 3 * sum(group.nodes.nbytes + group.moments.nbytes + group.entries.nbytes for group in memory.objects)
        if (needed := size * agents / memory.hierarchies) > cluster.capacity(on_ray=True).bytes:
            raise UsageError(f"{path}: a copy for each agent needs {needed / 1e9:,.0f} GB; set memory.scope=shared")
    return memory


def check_use(path: Location, starts: Mapping[str, Memory], bindings: Mapping[str, Binding]) -> None:
    for role, memory in starts.items():
        _check_use(path.of_role(role), memory, bindings[role].agent)


def _check_use(path: Location, memory: Memory, agent: Agent) -> None:
    recognises = agent.sections.recognition is not None and memory.hierarchies > 0
    senses = memory.sensing is not None and not set(memory.sensing.keys).isdisjoint(Experience(agent).keys)
    plans = agent.planning is not None and agent.planning.base.domain.name in memory.plans
    moves = agent.limb and (memory.movements or skills.arm_key(agent.limb.section) in memory.practice)
    learners = of_one(agent)[1]
    for name in sorted(memory.know_how.keys() & learners.know_how().keys() - {*learners.usable(memory.know_how)}):
        states, sensors, _ = memory.know_how[name]
        needs = f"the states {', '.join(states)}" + f" and the sensors {', '.join(sensors)}" * bool(sensors)
        raise UsageError(f"{path}: its {name} are for an agent with {needs}, in that order and with like actions")
    if not (
        recognises
        or senses
        or learners.usable(memory.know_how)
        or plans
        or moves
        or (agent.geography and memory.charts)
        or _serves_goals(path, memory, agent)
    ):
        raise OfNoUse(
            f"{path}: holds nothing that this agent uses: concepts need [recognition], plan cases and anomalies a "
            "domain of the same name, goal trees a generator of the same name, movements an arm, charts "
            "[places], sensing statistics the policy 'learned' and states of the same names, models of sensors the "
            "policy 'predictive', and priorities `learn_priorities`"
        )


def _serves_goals(path: Location, memory: Memory, agent: Agent) -> bool:
    if not (agent.motives and agent.planning):
        return False
    from icarus.actors.goals.anomalies import Anomalies

    domain, section = agent.planning.base.domain, agent.sections.anomalies
    stored = memory.troubles.get(domain.name)
    if section and stored and stored["anomalies"]:
        try:
            Anomalies(section, domain, 1).start_from(stored["anomalies"], range(1))
        except (ValueError, TypeError) as error:
            raise UsageError(f"{path}: {error}") from None
    return bool(stored) or any(each.name in memory.goals for each in agent.sections.generators)


def inherited_options(memory: Memory, role: str, agent: Agent) -> dict[str, Any]:
    """Overrides that keep the memory's options, where the agent file sets none."""
    section = agent.sections.recognition
    return {
        f"roles.{role}." * bool(role) + f"recognition.{name}": getattr(group, name)
        for group in memory.objects[:1]
        for name in ("acuity", "cutoff", "weights")
        if section and name not in section.model_fields_set and getattr(group, name) != getattr(section, name)
    }


def export(folder: RunFolder, bindings: Mapping[str, Binding], worlds: int) -> None:
    folder.check_claim()
    for role, binding in bindings.items():
        _export(folder.location, role, binding, worlds)
    (folder.location / EXPORT_DUE).remove()


def _export(run: Location, role: str, binding: Binding, worlds: int) -> None:
    """Writes what the agents knew at the latest checkpoint, with whatever they started from and did not use."""
    checkpoints = Checkpoints(run, role)
    tick = checkpoints.latest()
    if tick is None:
        return
    start = saved.read(path) if (path := run / of_role(START, role)).exists() else Memory()
    objects = _objects(checkpoints, tick, binding.agent, worlds)
    sensing = _sensing(checkpoints, tick, binding, worlds, start.sensing)
    plans = {**start.plans, **_plans(checkpoints, tick, binding.agent, worlds)}
    troubles = {**start.troubles, **_troubles(checkpoints, tick, binding.agent, worlds)}
    movements = [*start.movements, *binding.schemas]
    practice = {**start.practice, **_practice(checkpoints, tick, binding, worlds)}
    learned = objects or start.objects, sensing or start.sensing, plans, {**start.goals, **binding.trees}
    charts = _charts(checkpoints, tick, binding.agent, worlds) or start.charts
    know_how = {**start.know_how, **_know_how(checkpoints, tick, binding.agent, worlds)}
    if any(memory := Memory(*learned, troubles, movements, practice, charts, know_how)):
        (path := run / of_role(EXPORT, role)).write(saved.encode(memory, path))


def _objects(checkpoints: Checkpoints, tick: int, agent: Agent, worlds: int) -> tuple[Packed, ...]:
    if agent.sections.recognition is None:
        return ()
    dumps = (dump["objects"] for dump in checkpoints.dumps(tick, "memory", range(worlds)))
    if agent.sections.memory.scope == "private":
        return tuple(Packed(**dump["trees"]) for dump in dumps)
    from icarus.actors.memory.sharing import SharedHolding

    holding = SharedHolding(agent.sections.recognition, agent.sections.memory.cut, 0, 1)
    holding.load(dumps)
    return (holding.export(),)


def _plans(checkpoints: Checkpoints, tick: int, agent: Agent, worlds: int) -> dict[str, Shelf]:
    if agent.planning is None:
        return {}
    shelf = Shelf([], [])
    if agent.sections.memory.scope == "private":
        for dump in checkpoints.dumps(tick, "planning", range(worlds)):
            shelf.of_agent.extend(number + len(shelf.libraries) for number in dump["of_agent"])
            shelf.libraries.extend(dump["libraries"])
    else:
        from icarus.actors.memory.shared_cases import SharedCases

        cases = SharedCases(None, 1, 0)
        cases.load(next(dump["plans"] for dump in checkpoints.dumps(tick, "memory", range(worlds)) if dump["plans"]))
        cases.study([])
        shelf = Shelf([cases.dump()["library"]], [0])
    return {agent.planning.base.domain.name: shelf} if any(shelf.libraries) else {}


def _charts(checkpoints: Checkpoints, tick: int, agent: Agent, worlds: int) -> list[dict[str, Any]]:
    if agent.geography is None:
        return []
    if agent.sections.memory.scope == "private":
        return list(checkpoints.read(tick, "recognition", "state", range(worlds))["charts"])
    from icarus.actors.memory.shared_chart import SharedChart

    shared = SharedChart(None, 1, 0)
    shared.load(next(dump["places"] for dump in checkpoints.dumps(tick, "memory", range(worlds)) if dump["places"]))
    shared.close_epoch()
    return [shared.dump()["chart"]]


def _troubles(checkpoints: Checkpoints, tick: int, agent: Agent, worlds: int) -> dict[str, Any]:
    section = agent.sections.anomalies
    if not (agent.planning and (section or agent.sections.explanations)):
        return {}
    from icarus.actors.goals.anomalies import Anomalies

    state, domain = checkpoints.read(tick, "goals", "state", range(worlds)), agent.planning.base.domain
    anomalies = section and Anomalies(section, domain, 0).export(state)
    return {domain.name: {"records": state["records"], "anomalies": anomalies}}


def _practice(checkpoints: Checkpoints, tick: int, binding: Binding, worlds: int) -> dict[str, Any]:
    if not (limb := binding.agent.limb):
        return {}
    state = checkpoints.read(tick, "motor", "state", range(worlds))
    pairs = [rows for name, rows in state.items() if name.startswith("arm.pairs.")]
    return {skills.arm_key(limb.section): skills.practice_of(binding.schemas, *pairs)} if pairs else {}


def _know_how(checkpoints: Checkpoints, tick: int, agent: Agent, worlds: int) -> dict[str, KnowHow]:
    blank = of_one(agent)[1].know_how()
    state = checkpoints.read(tick, "sensing", "state", range(worlds)) if blank else {}
    return {
        name: each._replace(arrays={key: rows[key] for key in each.arrays})
        for name, each in blank.items()
        if (rows := section_of(state, name))  # a user's own module may save something else
    }


def _sensing(
    checkpoints: Checkpoints, tick: int, binding: Binding, worlds: int, start: Statistics | None
) -> Statistics | None:
    experience, rows = Experience(binding.agent), []
    if not experience.keys:
        return None
    total = statistics.share_of(start, experience.keys, None)
    for first in range(0, worlds, _WORLDS_AT_ONCE):
        state = checkpoints.read(tick, "sensing", "state", some := range(worlds)[first:][:_WORLDS_AT_ONCE])
        if not experience.is_in(state):
            return None
        rows.append(statistics.compact(counts := experience.of(state)))
        agents = range(some.start * binding.agents_per_world, some.stop * binding.agents_per_world)
        total += (counts - statistics.share_of(start, experience.keys, agents)).sum(axis=0)
    counts = np.concatenate(rows)
    if binding.agent.sections.memory.scope == "shared":
        dumps = checkpoints.dumps(tick, "memory", range(worlds))
        before = next(dump["sensing"] for dump in dumps if dump["sensing"] is not None)
        counts = total = statistics.pooled(before, counts.sum(axis=0, dtype=np.int64), len(counts))[None]
    return Statistics(experience.keys, statistics.compact(counts), statistics.compact(total))
