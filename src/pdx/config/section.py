"""The base of every table in a config file."""

from typing import ClassVar

from pydantic import BaseModel, ConfigDict


class Table(BaseModel):
    """A TOML table that refuses keys it does not know."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Section(Table):
    """One table of supervisor.toml, in its own file under `sections/`. Every key has a default."""

    table: ClassVar[str]
