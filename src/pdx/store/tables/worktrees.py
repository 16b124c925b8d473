"""Worktrees, and the landings of their branches."""

from sqlalchemy import Index
from sqlmodel import Field, SQLModel


class WorktreeRow(SQLModel, table=True):
    __tablename__ = "worktrees"
    __table_args__ = (Index("worktrees_state", "state"),)

    scope_id: str = Field(primary_key=True, foreign_key="scopes.id")
    repo_path: str
    path: str
    branch: str
    state: str
    kept_reason: str | None = None
    created_at: str


class LandingRow(SQLModel, table=True):
    __tablename__ = "landings"
    __table_args__ = (Index("landings_scope", "scope_id"),)

    task_id: str = Field(primary_key=True, foreign_key="tasks.id")
    scope_id: str = Field(foreign_key="scopes.id")
    source_commit: str | None = None
    merge_commit: str | None = None
    landed_at: str | None = None
    pull_request_url: str | None = None
