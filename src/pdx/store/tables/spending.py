"""What runs have spent, and the budget stops."""

from sqlalchemy import Index
from sqlmodel import Field, SQLModel


class SpendingRow(SQLModel, table=True):
    """What one run spent on one model in one local day. Null is unreported, not zero."""

    __tablename__ = "spending"
    __table_args__ = (Index("spending_day", "day"), Index("spending_chain", "chain_id"))

    run_id: str = Field(primary_key=True, foreign_key="runs.id")
    day: str = Field(primary_key=True)
    model: str = Field(primary_key=True)
    role: str
    chain_id: str | None
    input_tokens: int | None
    output_tokens: int | None
    cache_read_tokens: int | None
    cache_write_tokens: int | None
    cost_usd: float | None


class BudgetStopRow(SQLModel, table=True):
    """A budget that has been reached, by a day, a chain or a run."""

    __tablename__ = "holds"

    setting: str = Field(primary_key=True)
    subject: str = Field(primary_key=True)
    spent: float
    chain_id: str | None


class HaltRow(SQLModel, table=True):
    """An interactive run that has tried tool calls this turn under a budget stop."""

    __tablename__ = "halts"

    run_id: str = Field(primary_key=True, foreign_key="runs.id")
    calls: int
