"""Holds an environment against the protocol. Each failure states the broken rule."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

import numpy as np

from icarus.environments.adapters.attached import Attached, offers
from icarus.environments.ledger import FIXED_COLUMNS
from icarus.environments.protocol import Environment, Objects, Outcome
from icarus.environments.scenes import SceneWatch
from icarus.environments.spaces import ActionSpace
from icarus.runtime import wire
from icarus.runtime.checkpoints import check_rows
from icarus.runtime.errors import UsageError
from icarus.runtime.module import Array

_WORLDS = 3
_STEPS = 4
_METRICS = ("unmatched", "interrupted_episodes", "recognitions", "attributes_shown", "attributes_read", "failed_steps")
_GOAL_METRICS = ("goals_posted", "goals_achieved", "goals_interrupted", "goals_dropped", "anomalies")
_TAKEN = (
    *FIXED_COLUMNS,
    *_METRICS,
    *_GOAL_METRICS,
    *("mean_return", "deadlines", "missed_deadlines", "latency_median", "latency_99th", "latency_most", "role"),
    "arrivals",
    "exits_in_doubt",
    "movements",
    "unreachable_targets",
    "missed_targets",
    "plans",
    "plans_recalled",
    "problems_unsolved",
    "states_expanded",
)


def _require(holds: object, rule: str) -> None:
    if not holds:
        raise UsageError(f"the environment breaks the protocol: {rule}")


def check_declarations(world: object) -> None:
    _require(isinstance(world, Environment), "its class must derive from icarus.Environment")
    for name, least in (("observation_size", 0), ("agents_per_world", 1)):
        value = getattr(world, name, None)
        _require(isinstance(value, int | np.integer) and value >= least, f"{name} must be a whole number from {least}")
    _require(isinstance(getattr(world, "actions", None), ActionSpace), "actions must be an icarus.ActionSpace")
    names = getattr(world, "sensor_names", ())
    _require(
        not names or len(set(names)) == len(names) == getattr(world, "observation_size", 0),
        "sensor_names must have a different name for each number of the observation",
    )
    measures = getattr(world, "measures", ())
    _require(
        isinstance(measures, tuple | list)
        and all(str(name).isidentifier() and not name.startswith(("reads_", "sensing_rate")) for name in measures)
        and len({*measures, *_TAKEN}) == len(measures) + len(_TAKEN),
        "measures must be a tuple of distinct names, none of which the results have already",
    )


def check_behaviour(make: Callable[[range, int], Environment], worlds: int | None, *, is_live: bool) -> None:
    """Plays a few steps with a few worlds, or with all that there are. In a live one, nothing need happen twice."""
    count = worlds or (1 if is_live else _WORLDS)

    @contextmanager
    def begun(some: range) -> Iterator[Environment]:
        with closing(make(some, 0)) as world:
            world.reset(np.ones(len(some), bool))
            yield world

    with begun(range(count)) as batch:
        history = _play(batch, count)
        saved = wire.round_trip(check_rows("the environment", batch.save(), range(count)))
        sequel, before = _play(batch, count), _observe(batch, count)
        if not (isinstance(batch, Attached) and batch.steps_regardless):
            batch.step(_some_actions(batch, len(before)), np.zeros(len(before), bool))
            _require(
                np.array_equal(before, _observe(batch, count), equal_nan=True),
                "step() must leave a world with no active agent as it is",
            )
    if is_live:
        return
    with begun(range(count - 1, count)) as alone:
        _require(
            np.array_equal(history[:, -alone.agents_per_world :], _play(alone, 1), equal_nan=True),
            "a world must depend only on the seed, its number and its actions, whatever its batch and whatever is read",
        )
    with begun(range(count)) as restored:
        lost = restored.restore(saved)
        _require(
            (lost is not None and np.any(lost)) or np.array_equal(sequel, _play(restored, count), equal_nan=True),
            "after restore() a world must go on as the saved one does, or be flagged as lost",
        )


def check_shared(make: Callable[[range, int], Any]) -> None:
    """Of worlds that roles share. A trial of the agents in them shows the rest."""
    with closing(make(range(1), 0)) as shared:
        shared.reset(flags := np.ones(1, bool))
        actions = np.concatenate([_some_actions(view, view.agents_per_world) for view in shared.views.values()], None)
        for _ in range(_STEPS):
            _require(not (rule := shared.broken_rule()), rule)
            shared.reset(shared.step(actions[None], flags))


def _play(world: Environment, worlds: int) -> Array:
    """For each step and agent, the observation and the reward."""
    agents = worlds * world.agents_per_world
    active, history = np.ones(agents, bool), []
    for _ in range(_STEPS):
        observation = _observe(world, worlds)
        outcome = world.step(_some_actions(world, agents), active)
        _require(isinstance(outcome, Outcome), "step() must return an icarus.Outcome")
        reward, terminated, truncated, measures = outcome
        for name, values in {"reward": reward, "terminated": terminated, "truncated": truncated}.items():
            _require(np.shape(values) == (agents,), f"step() must give {name} an entry for each agent")
        _require(
            np.isfinite(np.asarray(reward, float)[active]).all(), "step() must give each active agent a finite reward"
        )
        _require(
            not world.measures or np.shape(measures) == (agents, len(world.measures)),  # type: ignore[arg-type]
            "step() must give measures a row for each agent and a column for each name",
        )
        history.append(np.column_stack([observation, np.where(active, reward, 0)]))
        active = active & ~np.logical_or(terminated, truncated)
        over = np.logical_not(active.reshape(worlds, -1).any(axis=1))
        if over.any():
            world.reset(over)
        active |= over.repeat(world.agents_per_world)
    return np.array(history)


def _observe(world: Any, worlds: int) -> Array:
    shape = (worlds * world.agents_per_world, world.observation_size)
    # An adapter that reads on request has no other way to observe.
    only_reads = isinstance(world, Attached) and offers(world, "read")
    observation = np.array(world.read(np.ones(shape, bool)) if only_reads else world.observe(), float)
    if isinstance(world, Attached):
        _require(not (rule := world.broken_rule()), str(rule))
    _require(observation.shape == shape, "observe() must give a row of observation_size numbers for each agent")
    if offers(world, "read") and not only_reads:
        chequered = np.indices(shape).sum(axis=0) % 2 == 0
        for mask in (chequered, ~chequered):
            values = np.asarray(world.read(mask), float)
            _require(
                values.shape == shape and np.array_equal(values[mask], observation[mask], equal_nan=True),
                "read(mask) must agree with observe() wherever the mask is set",
            )
    if (objects := world.objects()) is not None:
        check_objects(objects, shape[0])
    SceneWatch(range(shape[0])).changes(world.scenes())
    return observation


def check_objects(objects: Objects, agents: int) -> None:
    _require(
        isinstance(objects, dict)
        and objects.keys() == Objects.__required_keys__
        and type(objects["attributes"]) is dict,
        "objects() must give a dict of `owner`, `whole` and `attributes`, which is a dict too",
    )
    owner, whole = objects["owner"], objects["whole"]
    _require(
        all(isinstance(column, np.ndarray) and column.dtype.kind == "i" for column in (owner, whole)),
        "`owner` and `whole` must be arrays of integers",
    )
    for name, column in (("whole", whole), *objects["attributes"].items()):
        is_plain = type(column) is np.ndarray and column.shape == (len(owner),) and column.dtype.kind in "biufU"
        if is_plain and name and type(name) is str:
            continue
        _require(
            np.shape(column) == (len(owner),),
            f"{name!r} of objects() must have an entry for each object, and so the shape ({len(owner)},)",
        )
        _require(
            type(name) is str and bool(name) and isinstance(column, np.ndarray) and column.dtype.kind in "biufU",
            f"the attribute {name!r} must have a name, and be an array of numbers or of str, and not of Python objects",
        )
    _require(
        owner.min(initial=0) >= 0 and owner.max(initial=0) < agents, "an object's owner must be the row of an agent"
    )
    parts = np.flatnonzero(whole != -1)
    _require(
        np.all((whole[parts] >= 0) & (whole[parts] < parts)) and np.array_equal(owner[whole[parts]], owner[parts]),
        "a part must come after its whole, and have the same owner",
    )


def _some_actions(world: Environment, agents: int) -> Array:
    return np.tile(np.clip(np.ones(world.actions.size), world.actions.low, world.actions.high), (agents, 1))
