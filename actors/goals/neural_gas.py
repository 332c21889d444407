"""Growing neural gas (Fritzke, 1995), one for each agent. Its inputs have length 1, and each node is a type."""

from typing import NamedTuple

import numpy as np

from icarus.runtime.kernels import called, kernel
from icarus.runtime.module import Array

WINNER_RATE, NEIGHBOUR_RATE, OLDEST_EDGE, INSERTION_PERIOD = 0.02, 0.0006, 50, 100
"""The rates are a tenth of Fritzke's, at which one long anomaly would drag a node over from another kind."""
ERROR_SHARE, ERROR_DECAY = 0.5, 0.995
NOVELTY = 1.0
"""The squared distance beyond which an input is a node at once, since a new kind of trouble cannot wait for one."""
WORTH_SPLITTING = 10.0
"""The error below which nothing is inserted, or one kind of trouble would come to fill the gas."""
NO_EDGE, NO_NODE = 0, -1


class Gas(NamedTuple):
    nodes: Array
    errors: Array
    edges: Array
    """The age of each, from 1."""
    sizes: Array
    inputs: Array


def new_gas(agents: int, nodes: int, width: int) -> Gas:
    return Gas(
        np.zeros((agents, nodes, width), np.float32),
        np.zeros((agents, nodes)),
        np.zeros((agents, nodes, nodes), np.int8),
        np.zeros(agents, np.int64),
        np.zeros(agents, np.int64),
    )


@kernel
def adapt(gas: Gas, rows: Array, vectors: Array, winners: Array) -> None:
    for index, row in enumerate(rows):
        vector = vectors[index]
        winner, distance = _nearest(gas, row, vector, NO_NODE)
        if distance > NOVELTY and gas.sizes[row] < gas.nodes.shape[1]:
            winner, distance = _add_node(gas, row, vector, vector), 0.0
        gas.errors[row, winner] += distance
        _attract(gas, row, winner, vector)
        gas.inputs[row] += 1
        if gas.inputs[row] % INSERTION_PERIOD == 0 and gas.sizes[row] < gas.nodes.shape[1]:
            _insert(gas, row)
        for node in range(gas.sizes[row]):
            gas.errors[row, node] *= ERROR_DECAY
        winners[index] = winner


@called
def _nearest(gas: Gas, row: int, vector: Array, other_than: int) -> tuple[int, float]:
    nearest, least = NO_NODE, np.inf
    for node in range(gas.sizes[row]):
        distance = 0.0
        for axis in range(len(vector)):
            distance += (vector[axis] - gas.nodes[row, node, axis]) ** 2
        if distance < least and node != other_than:
            nearest, least = node, distance
    return nearest, least


@called
def _attract(gas: Gas, row: int, winner: int, vector: Array) -> None:
    second = _nearest(gas, row, vector, winner)[0]
    for node in range(gas.sizes[row]):
        age = gas.edges[row, winner, node]
        if node == winner or age != NO_EDGE:
            rate = WINNER_RATE if node == winner else NEIGHBOUR_RATE
            for axis in range(len(vector)):
                gas.nodes[row, node, axis] += rate * (vector[axis] - gas.nodes[row, node, axis])
        _set_edge(gas, row, winner, node, 1 if node == second else age + 1 if 0 < age <= OLDEST_EDGE else NO_EDGE)


@called
def _insert(gas: Gas, row: int) -> None:
    """Between the node with the largest error and its worst neighbour."""
    errors, worst, neighbour = gas.errors[row], gas.errors[row].argmax(), NO_NODE
    for node in range(gas.sizes[row]):
        if gas.edges[row, worst, node] != NO_EDGE and (neighbour == NO_NODE or errors[node] > errors[neighbour]):
            neighbour = node
    if neighbour == NO_NODE or errors[worst] < WORTH_SPLITTING:
        return
    new = _add_node(gas, row, gas.nodes[row, worst], gas.nodes[row, neighbour])
    _set_edge(gas, row, worst, neighbour, NO_EDGE)
    for node in (worst, neighbour):
        _set_edge(gas, row, node, new, 1)
        errors[node] *= ERROR_SHARE
    errors[new] = errors[worst]


@called
def _add_node(gas: Gas, row: int, one: Array, other: Array) -> int:
    """Halfway between the two."""
    new: int = gas.sizes[row]
    for axis in range(len(one)):
        gas.nodes[row, new, axis] = (one[axis] + other[axis]) / 2
    gas.sizes[row] += 1
    return new


@called
def _set_edge(gas: Gas, row: int, one: int, other: int, age: int) -> None:
    gas.edges[row, one, other] = gas.edges[row, other, one] = age
