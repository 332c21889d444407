"""Sends a goal to the agents of a run that is going."""

from collections.abc import Iterable
from numbers import Integral

from icarus.knowledge.goals import checked_goal
from icarus.knowledge.schema import MAX_PRIORITY
from icarus.run_plan import resolved
from icarus.runtime.errors import UsageError, did_you_mean
from icarus.runtime.orders import Orders
from icarus.runtime.roles import of_role
from icarus.runtime.run_folder import RunFolder
from icarus.settings import Settings
from icarus.stored_agent import stored


def send_goal(folder: RunFolder, goal: str, agents: Iterable[int] | int | None, priority: float, role: str) -> int:
    settings = Settings.read(folder.location)
    with stored(folder.location, settings) as request, resolved(*request) as by_role:
        if (agent := by_role.get(role)) is None:
            raise UsageError(f"role: the run has no role {role!r}{did_you_mean(role, filter(None, by_role))}")
    if not (agent.motives and agent.planning):
        raise UsageError(f"{agent.file.label}: only an agent that chooses its goals takes one; add a [goals] section")
    if not agent.motives.section.forget < priority <= MAX_PRIORITY:
        raise UsageError(f"priority: should be above goals.forget and at most {MAX_PRIORITY:g}, not {priority!r}")
    agents = agents if isinstance(agents, Iterable | None) else [agents]
    count, numbers = settings.agents_by_role[role], None if agents is None else list(agents)
    for number in (each for each in numbers or () if not (isinstance(each, Integral) and 0 <= each < count)):
        raise UsageError(f"agents: are numbered from 0 to {count - 1:,}, so there is no {number!r}")
    order = {"module": of_role("goals", role), "goal": checked_goal(goal, agent.planning.base.domain)}
    chosen = None if numbers is None else sorted(set(map(int, numbers)))
    return Orders(folder).give(order | {"priority": float(priority), "agents": chosen})
