"""Everything that sensing's kernels work on."""

from typing import NamedTuple

import numpy as np

from icarus.actors.messages import NO_STATE
from icarus.actors.sensing.conditions import Conditions, Watch, new_conditions, new_watch
from icarus.actors.sensing.durations import Durations, new_durations
from icarus.actors.sensing.state_table import StateTable
from icarus.actors.sensing.successors import Successors, new_successors
from icarus.knowledge.agent import Agent
from icarus.runtime.kernels import BLOCK
from icarus.runtime.module import Array


class Tracking(NamedTuple):
    table: StateTable
    selective: bool
    """If not, everything is read and checked once in `period` steps."""
    period: int
    learns: bool
    conditions: Conditions
    durations: Durations
    successors: Successors

    # Where each agent is. Agents are the last axis.
    watch: Watch
    state: Array
    age: Array
    """Steps taken in the state."""
    overdue_age: Array
    """The age past which its successors are checked."""
    successor_sensors: Array
    steps_to_read: Array
    unmatched: Array
    """Steps spent in no state."""

    # What this cycle has found so far.
    tests: Array
    wanted: Array
    watching: Array
    """The agent has a state, and this is a step at which it may read."""
    overdue: Array
    searching: Array
    """All states are to be matched."""
    broken: Array
    """A condition or an effect has failed."""
    contested: Array
    """The state is broken, or it is overdue and another may match."""
    listed: Array
    """Room for the agents of one block."""


def new_tracking(agent: Agent, table: StateTable, tests: Array) -> Tracking:
    settings, count = agent.sections.sensing, tests.shape[1]
    selective = settings.policy == "learned"
    sets = (len(table.all_sensors), count)
    return Tracking(
        table,
        selective,
        period=(settings.every or 1) if settings.policy == "every" else 1,
        learns=settings.learn,
        conditions=new_conditions(agent, count, count if selective and settings.learn_conditions else 0),
        durations=new_durations(agent, count if selective and settings.learn_durations else 0),
        successors=new_successors(agent, count if selective and settings.learn_successors else 0),
        watch=new_watch(table, count),
        state=np.full(count, NO_STATE, np.int16),
        age=np.zeros(count),
        overdue_age=np.zeros(count),
        successor_sensors=np.zeros(sets, np.uint64),
        steps_to_read=np.zeros(count, np.int32),
        unmatched=np.zeros(count, np.int64),
        tests=tests,
        wanted=np.zeros(sets, np.uint64),
        watching=np.zeros(count, bool),
        overdue=np.zeros(count, bool),
        searching=np.zeros(count, bool),
        broken=np.zeros(count, bool),
        contested=np.zeros(count, bool),
        listed=np.zeros(BLOCK, np.uint64),
    )


def lasting_arrays(tracking: Tracking) -> dict[str, Array]:
    """Views, with a row for each agent, of all that outlives a cycle."""
    learned = {
        "conditions": tracking.conditions.counts,
        "durations": tracking.durations.moments,
        "successors": tracking.successors.counts,
    }
    names = ("state", "age", "overdue_age", "successor_sensors", "steps_to_read", "unmatched")
    return {
        **{name: counts for name, counts in learned.items() if len(counts)},
        **{name: getattr(tracking, name).T for name in names},
        **{f"watch.{name}": slots.T for name, slots in tracking.watch._asdict().items()},
    }
