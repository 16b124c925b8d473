"""What can be searched, and what finished chains came to. FTS5's own table cannot be declared."""

from sqlalchemy import Index, text
from sqlmodel import Field, SQLModel

from pdx.store.tables.core import TaskRow

Index(
    "tasks_open",
    TaskRow.metadata.tables["tasks"].c.chain_id,
    sqlite_where=text("status IN ('queued', 'claimed', 'running')"),
)


class SearchEntryRow(SQLModel, table=True):
    __tablename__ = "search_entries"
    __table_args__ = (Index("search_entries_task", "task_id"),)

    seq: int = Field(primary_key=True)
    kind: str
    task_id: str | None = None
    artifact_id: str | None = None
    artifact_kind: str | None = None
    scope_id: str
    created_at: str
    text: str | None = None


class ChainSummaryRow(SQLModel, table=True):
    __tablename__ = "chain_summaries"
    __table_args__ = (
        Index("chain_summaries_chain", "chain_id", unique=True),
        Index("chain_summaries_finished", "finished_at"),
    )

    number: int = Field(primary_key=True)
    chain_id: str
    scope_id: str
    title: str
    outcome: str
    tasks: int
    finished_at: str
    text: str


class SkillUseRow(SQLModel, table=True):
    """A skill that a run was given."""

    __tablename__ = "skill_uses"

    run_id: str = Field(primary_key=True, foreign_key="runs.id")
    skill: str = Field(primary_key=True)
    # When the run first loaded it.
    used_at: str | None = None
