"""A run may hold agents of several roles. The modules, edges, tables and totals of each have its name after theirs."""

from collections.abc import Mapping
from typing import Any


def of_role(name: str, role: str) -> str:
    """An ordinary run has the one role ''."""
    return f"{name}@{role}" if role else name


def split_role(name: str) -> tuple[str, str]:
    plain, _, role = name.partition("@")
    return plain, role


def by_role(totals: Mapping[str, Mapping[str, Any]]) -> dict[str, dict[str, Any]]:
    """From those by module."""
    found: dict[str, dict[str, Any]] = {}
    for module, own in totals.items():
        for name, rows in own.items():
            plain, role = split_role(name)
            found.setdefault(role or split_role(module)[1], {})[plain] = rows
    return found
