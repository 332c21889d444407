"""What a sweep is to run. Stored with a copy of the agent file, this is all that resuming needs."""

import json
from itertools import product
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, JsonValue

from icarus.runtime.errors import Damaged, UsageError
from icarus.runtime.files import read_json
from icarus.runtime.run_folder import SWEEP
from icarus.runtime.storage import Location
from icarus.settings import Settings, plain, validated

RUNS, NO_LESION = "runs", "none"
MAX_RUNS = 100_000
SEED_SPACING = 1_000_000
"""Between repeats. Agent i of a Gymnasium world starts from seed + i, so closer seeds could share worlds."""


class Condition(NamedTuple):
    labels: dict[str, Any]
    """Its columns in the table."""
    overrides: dict[str, Any]

    def __str__(self) -> str:
        return ", ".join(f"{key} = {value}" for key, value in self.labels.items())


class Grid(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True)

    vary: Annotated[dict[str, Annotated[list[JsonValue], Field(min_length=1)]], BeforeValidator(plain)]
    lesions: Annotated[dict[str, dict[str, JsonValue]], BeforeValidator(plain)]
    repeats: Annotated[int, BeforeValidator(plain), Field(ge=1)]
    metric: str
    files_sha256: str = ""
    """Of those that the agent named when it began."""

    def conditions(self) -> list[Condition]:
        conditions = []
        for values in product(*self.vary.values()):
            chosen = dict(zip(self.vary, values, strict=True))
            labels = {
                key: value if isinstance(value, str | int | float) else json.dumps(value)
                for key, value in chosen.items()
            }
            for lesion, overrides in {NO_LESION: {}, **self.lesions}.items():
                conditions.append(Condition(labels | ({"lesion": lesion} if self.lesions else {}), chosen | overrides))
        return conditions

    def seed_of(self, base: Settings, repeat: int) -> int:
        """All conditions meet the same worlds in one repeat, so they can be compared in pairs."""
        return base.seed + repeat * SEED_SPACING * -(-(base.agents or 1) // SEED_SPACING)


def file_of(number: int) -> str:
    return f"{number:06}.parquet"


def files_of_runs(folder: Path) -> dict[int, Path]:
    return {int(file.stem): file for file in sorted((folder / RUNS).glob("[0-9]" * 6 + ".parquet"))}


def read_grid(folder: Location) -> Grid:
    fields = read_json(file := folder / SWEEP)
    try:
        return validated(Grid, **fields)
    except UsageError as error:
        raise Damaged(f"{file}: {error}") from None
