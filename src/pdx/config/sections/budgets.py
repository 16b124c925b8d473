"""How much the box may spend, and what tokens cost where a harness does not say."""

from typing import Any, ClassVar

from pydantic import ConfigDict, Field, model_validator

from pdx.config.section import Section, Table


class Price(Table):
    """In USD for a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cache_read: float | None = Field(default=None, ge=0)
    cache_write: float | None = Field(default=None, ge=0)

    @model_validator(mode="before")
    @classmethod
    def _has_a_whole_name(cls, given: Any) -> Any:
        # Most models have a dot in their name, at which TOML begins a new table.
        if isinstance(given, dict) and any(isinstance(it, dict) for it in given.values()):
            raise ValueError('holds a table. Put a name with a dot in quotes: [prices."model-2.5"]')
        return given

    @property
    def rates(self) -> tuple[float, ...]:
        """In that order. Cached tokens with no price of their own cost what other input does."""
        cached = (self.input if it is None else it for it in (self.cache_read, self.cache_write))
        return (self.input, self.output, *cached)


class Budgets(Section):
    table: ClassVar[str] = "budgets"

    day_usd: float = Field(default=100, gt=0)
    day_tokens: int | None = Field(default=None, gt=0)
    chain_usd: float | None = Field(default=None, gt=0)
    chain_tokens: int | None = Field(default=None, gt=0)
    run_usd: float | None = Field(default=None, gt=0)
    run_tokens: int | None = Field(default=None, gt=0)
    run_seconds: float = Field(default=7200, gt=0)
    # Hers are for a day.
    curator_usd: float = Field(default=1, gt=0)
    curator_tokens: int = Field(default=1_000_000, gt=0)


class Prices(Section):
    table: ClassVar[str] = "prices"

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Price] = Field(init=False)

    @property
    def by_model(self) -> dict[str, Price]:
        """In the order of the file. A name may have `*` in it."""
        return self.__pydantic_extra__
