"""The nodes of the Ray that this process is connected to."""

import socket
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from icarus.runtime.switchboard import Node

_PROBE_SECONDS = 2.5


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


def unreachable(suspects: Collection[str] | None = None) -> set[str]:
    """Among these or all. Ray itself takes 15 s to give up a dead node, and a minute for one that is cut off."""
    living = _living()
    asked = list((living.keys() if suspects is None else living.keys() & suspects) - {own().id})
    with ThreadPoolExecutor(128) as probes:
        silent = {
            node
            for node, answers in zip(asked, probes.map(_answers, map(living.get, asked)), strict=True)
            if not answers
        }
    return silent | set(suspects or ()) - living.keys()


def only_on(node: str) -> NodeAffinitySchedulingStrategy:
    return NodeAffinitySchedulingStrategy(node, soft=False)


def _living() -> dict[str, Any]:
    return {each["NodeID"]: each for each in ray.nodes() if each["Alive"]}  # type: ignore[no-untyped-call]


def _answers(node: Any) -> bool:
    try:
        socket.create_connection((node["NodeManagerAddress"], node["NodeManagerPort"]), _PROBE_SECONDS).close()
    except OSError:
        return False
    return True
