"""The nodes of the Ray that this process is connected to."""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from icarus.runtime import cluster
from icarus.runtime.switchboard import Node

_PROBE_SECONDS = 1.8
"""Enough for a second try."""


def own() -> Node:
    node = str(ray.get_runtime_context().get_node_id())
    return Node(node, _living()[node]["NodeManagerAddress"])


def head() -> str | None:
    return next((node for node, each in _living().items() if "node:__internal_head__" in each["Resources"]), None)


def resources(name: str, without: Collection[str] = ()) -> dict[str, float]:
    """Of the nodes that take cohorts: those with CPUs, if there are any."""
    living = {node: each["Resources"] for node, each in _living().items() if node not in without}
    working = {node: own for node, own in living.items() if own.get("CPU")} or living
    return {node: own.get(name) or 1.0 for node, own in working.items()}


def others() -> set[str]:
    return _living().keys() - {own().id}


def unreachable(suspects: set[str]) -> set[str]:
    """Ray itself takes 15 s to give up a dead node, and a minute for one that is cut off."""
    living = _living()
    with ThreadPoolExecutor(128) as probes:
        answers = {node: probes.submit(_answers, living[node]) for node in suspects & living.keys()}
    return {node for node in suspects if not (node in answers and answers[node].result())}


def only_on(node: str) -> NodeAffinitySchedulingStrategy:
    return NodeAffinitySchedulingStrategy(node, soft=False)


def _living() -> dict[str, Any]:
    return {each["NodeID"]: each for each in ray.nodes() if each["Alive"]}  # type: ignore[no-untyped-call]


def _answers(node: Any) -> bool:
    return cluster.answers(node["NodeManagerAddress"], node["NodeManagerPort"], _PROBE_SECONDS)
