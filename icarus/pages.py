"""Pages and tables for other programs to show. In each, a user's text stays text."""

from functools import cache
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined

if TYPE_CHECKING:
    from pathlib import Path

    import pandas

_FORMULA_SIGNS = ("=", "+", "-", "@", "\t", "\r")


def page(template: str, **content: Any) -> str:
    return str(_templates().get_template(template).render(content))


def write_csv(table: pandas.DataFrame, path: Path) -> None:
    """Text that a spreadsheet would take for a formula gets an apostrophe before it."""
    table.map(_inert).rename(columns=_inert).to_csv(path, index=False)


def figure(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1_000 else f"{value:.4g}"
    return "none" if value is None else f"{value:,}" if type(value) is int else str(value)


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_SIGNS) else cell


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("icarus"), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.filters["figure"] = figure
    return templates
