"""What the tables of an agent file have in common."""

from collections.abc import Callable
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainValidator, model_validator

from icarus.runtime.errors import did_you_mean


def _expression(value: object) -> str | float:
    if not isinstance(value, str | int | float):
        raise ValueError("should be a number, or an expression in quotes")
    return value


def one_or_more(value: object) -> list[Any]:
    value = value.tolist() if hasattr(value, "tolist") else value
    return list(value) if isinstance(value, list | tuple) else [value]


def short_for(key: str) -> BeforeValidator:
    """Lets a bare value stand for a table that has only this key."""
    return BeforeValidator(lambda value: value if isinstance(value, dict) else {key: value})


Expression = Annotated[str | float, PlainValidator(_expression)]
Steps = Annotated[int, Field(ge=1, lt=2**31)]


class Section(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True, allow_inf_nan=False)

    @model_validator(mode="wrap")
    @classmethod
    def _refuse_unknown_keys(cls, table: Any, validate: Callable[[Any], Self]) -> Self:
        if not isinstance(table, dict):
            raise ValueError("should be a table")
        for key in table:
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}{did_you_mean(str(key), cls.model_fields)}")
        return validate(table)
