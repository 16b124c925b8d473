"""How much the box may spend."""

from typing import ClassVar

from pydantic import Field

from pdx.config.section import Section


class Budgets(Section):
    table: ClassVar[str] = "budgets"

    day_usd: float = Field(default=100, gt=0)
    day_tokens: int | None = Field(default=None, gt=0)
    chain_usd: float | None = Field(default=None, gt=0)
    chain_tokens: int | None = Field(default=None, gt=0)
    run_usd: float | None = Field(default=None, gt=0)
    run_tokens: int | None = Field(default=None, gt=0)
    run_seconds: float = Field(default=7200, gt=0)
