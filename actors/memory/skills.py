"""Motor schemas as a saved memory holds them."""

import hashlib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from icarus.knowledge.arm import FARTHEST, VIEWER_STATES, ArmSection
from icarus.runtime.module import Array

Shown = tuple[str, Array]
"""A skill, and the states of a viewer-centred schema of it: times, and the hand's positions and velocities."""


def arm_key(section: ArmSection) -> str:
    """Joint-centred schemas serve only arms of one build."""
    build = np.array([section.base * 2, *(joint.axis + joint.link for joint in section.joints)], "<f8")
    return f"{len(section.joints)}-{hashlib.sha256(build.tobytes()).hexdigest()[:16]}"


def identity(shown: Shown) -> tuple[str, bytes]:
    return shown[0], shown[1].tobytes()


def distinct(schemas: Iterable[Shown]) -> list[Shown]:
    return list({identity(each): (each[0], each[1]) for each in schemas}.values())


def practice_of(
    schemas: Iterable[Shown], viewer: Array, ends: Array, joint: Array, last_error: Array
) -> dict[str, Any]:
    """Each agent's pairs, without the room that none has used. `viewer` counts the `schemas` from 1."""
    used = int((viewer >= 0).sum(axis=1).max())
    arrays = {"viewer": viewer, "ends": ends, "joint": joint, "last_error": last_error}
    return {"schemas": distinct(schemas), **{name: each[:, :used] for name, each in arrays.items()}}


def check(movements: Iterable[Any], practice: Mapping[str, Any]) -> None:
    """Kernels check no bounds. It raises ValueError, or whatever else a value of a wrong type does."""
    for skill, states in (*movements, *(each for stored in practice.values() for each in stored["schemas"])):
        has_form = type(skill) is str and states.dtype == float and states.shape[1:] == (7,)
        if not (has_form and len(states) <= VIEWER_STATES and (np.abs(states) < 1e3 * FARTHEST).all()):
            raise ValueError("a movement makes no sense")
        if (states[0, 0], states[-1, 0]) != (0, 1) or (np.diff(states[:, 0]) <= 0).any():
            raise ValueError("a movement's times make no sense")
    for key, stored in practice.items():
        viewer, ends, joint = (stored[name] for name in ("viewer", "ends", "joint"))
        shapes, width = (ends.shape, joint.shape[:2], joint.shape[3:]), 2 * int(key.partition("-")[0])
        if not (len(viewer) and shapes == ((*viewer.shape, 6 + width), viewer.shape, (1 + width,))):
            raise ValueError("its pairs of schemas make no sense")
        is_known = (
            stored["last_error"].shape == viewer.shape
            and viewer.dtype.kind == "i"
            and ((viewer >= -1) & (viewer <= len(stored["schemas"]))).all()
        )
        if not (is_known and (np.abs(ends) <= 1e3 * FARTHEST).all() and np.isfinite(joint).all()):
            raise ValueError("its pairs of schemas make no sense")
        times = joint[viewer >= 0][..., 0]
        is_before_the_end = (times[:, :-1] == 1).cumsum(axis=1) == 0
        if times[:, 0].any() or not (times == 1).any(axis=1).all() or (np.diff(times)[is_before_the_end] <= 0).any():
            raise ValueError("the times of its pairs of schemas make no sense")
