"""A run may hold agents of several roles. The modules, edges, tables and totals of each have its name after theirs."""


def of_role(name: str, role: str) -> str:
    """An ordinary run has the one role ''."""
    return f"{name}@{role}" if role else name


def split_role(name: str) -> tuple[str, str]:
    plain, _, role = name.partition("@")
    return plain, role
