"""LABYRINTH: operations on whole concepts, whose parts are unordered and so must be mapped to roles.

A concept without roles is CLASSIT's. A role that gets no part counts as a missing attribute does.
"""

import numpy as np

from icarus.actors.memory.counts import free_table, overlap
from icarus.actors.memory.descriptions import add_description, joined_mass, weigh
from icarus.actors.memory.hungarian import assign, row_of, set_gain
from icarus.actors.memory.pool import NONE, OWN, ROLES, Pool, new_node
from icarus.runtime.kernels import called, inlined

_GAIN_STEPS = 2.0**30


@inlined
def rounded(gain: float) -> float:
    """Sums of these are exact, so mappings that are equally good tie in the same way every time."""
    return float(np.rint(gain * _GAIN_STEPS) / _GAIN_STEPS)


@called
def map_roles(pool: Pool, tree: int, node: int, other: int) -> float:
    """Pairs the other's roles (columns) with the node's (rows). Returns the mass that joining the pairs adds."""
    rows, columns, role = 0, 0, pool.nodes[node]["first_role"]
    while role != NONE:
        columns, part = 0, pool.nodes[other]["first_role"]
        while part != NONE:
            joined = joined_mass(pool, role, part, overlap(pool, role, part), pool.sharpness[tree, ROLES])
            apart = pool.nodes[role]["own_mass"] + pool.nodes[part]["own_mass"]
            set_gain(pool.work, rows, columns, rounded(joined - apart))
            columns, part = columns + 1, pool.nodes[part]["next"]
        rows, role = rows + 1, pool.nodes[role]["next"]
    return assign(pool.work, rows, columns)


@inlined
def mass_together(pool: Pool, tree: int, node: int, other: int, shared: float) -> float:
    first, second = pool.nodes[node], pool.nodes[other]
    total = joined_mass(pool, node, other, shared, pool.sharpness[tree, OWN])
    total += (first["mass"] - first["own_mass"]) + (second["mass"] - second["own_mass"])
    if first["first_role"] != NONE and second["first_role"] != NONE:
        total += map_roles(pool, tree, node, other)
    return float(total)


@inlined
def nth_role(pool: Pool, node: int, index: int) -> int:
    role: int = pool.nodes[node]["first_role"]
    while index and role != NONE:
        index, role = index - 1, pool.nodes[role]["next"]
    return role


@called
def incorporate(pool: Pool, tree: int, node: int, other: int) -> None:
    """Adds the other's instances to the node."""
    add_description(pool, node, other)
    if pool.nodes[other]["first_role"] != NONE:
        _fill_roles(pool, tree, node, other)
    reweigh(pool, tree, node)


@called
def _fill_roles(pool: Pool, tree: int, node: int, other: int) -> None:
    roles = 0
    while nth_role(pool, node, roles) != NONE:
        roles += 1
    if roles:
        map_roles(pool, tree, node, other)
    last = nth_role(pool, node, roles - 1)
    column, part = 0, pool.nodes[other]["first_role"]
    while part != NONE:
        if roles and row_of(pool.work, column) < roles:
            role = nth_role(pool, node, row_of(pool.work, column))
        else:
            role = new_node(pool)
            if last == NONE:
                pool.nodes[node]["first_role"] = role
            else:
                pool.nodes[last]["next"] = role
            last = role
        add_description(pool, role, part)
        column, part = column + 1, pool.nodes[part]["next"]


@called
def reweigh(pool: Pool, tree: int, node: int) -> None:
    """Brings the concept's masses and bulk up to date."""
    mass, bulk, member = 0.0, 0, node
    while member != NONE:
        weigh(pool, member, pool.sharpness[tree, OWN if member == node else ROLES])
        mass += pool.nodes[member]["own_mass"]
        bulk += pool.nodes[member]["size"] + 2
        member = next_member(pool, node, member)
    pool.nodes[node]["mass"], pool.nodes[node]["bulk"] = mass, bulk


@inlined
def next_member(pool: Pool, node: int, member: int) -> int:
    """Goes through a concept and then its roles."""
    return int(pool.nodes[node]["first_role"] if member == node else pool.nodes[member]["next"])


@inlined
def delete(pool: Pool, node: int) -> None:
    member = node
    while member != NONE:
        record, later = pool.nodes[member], next_member(pool, node, member)
        free_table(pool, record["table"], record["capacity"])
        record["next"] = pool.state[0]["free_node"]
        pool.state[0]["free_node"] = member
        member = later
