"""Work that agents noticed and did not queue."""

from sqlalchemy import Index
from sqlmodel import Field, SQLModel


class SuggestionRow(SQLModel, table=True):
    __tablename__ = "suggestions"
    __table_args__ = (
        Index("suggestions_id", "id", unique=True),
        Index("suggestions_status", "status", "decided_at"),
        Index("suggestions_accepted", "accepted_task_id"),
    )

    seq: int = Field(primary_key=True)
    id: str
    status: str
    # Where the first run to suggest it was, and what it was doing.
    scope_id: str = Field(foreign_key="scopes.id")
    run_id: str = Field(foreign_key="runs.id")
    task_id: str | None = Field(default=None, foreign_key="tasks.id")
    role: str
    accepted_task_id: str | None = Field(default=None, foreign_key="tasks.id")
    created_at: str
    decided_at: str | None = None
    # Why the person dismissed it, if they said.
    reason: str | None = None
    title: str
    body: str


class SuggesterRow(SQLModel, table=True):
    __tablename__ = "suggesters"
    __table_args__ = (Index("suggesters_run", "run_id"),)

    suggestion_id: str = Field(primary_key=True, foreign_key="suggestions.id")
    run_id: str = Field(primary_key=True, foreign_key="runs.id")
