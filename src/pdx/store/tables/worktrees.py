"""Worktrees, and the landings of their branches."""

from sqlalchemy import Index, text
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
    base_commit: str | None = None


class LandingRow(SQLModel, table=True):
    __tablename__ = "landings"
    __table_args__ = (
        Index("landings_scope", "scope_id"),
        Index("landings_waiting", "wait_key", sqlite_where=text("wait_key IS NOT NULL")),
    )

    task_id: str = Field(primary_key=True, foreign_key="tasks.id")
    scope_id: str = Field(foreign_key="scopes.id")
    source_commit: str | None = None
    merge_commit: str | None = None
    landed_at: str | None = None
    pull_request_url: str | None = None
    base_commit: str | None = None
    settings_mark: str | None = None
    wait_key: str | None = None
    mends: int = Field(default=0, sa_column_kwargs={"server_default": "0"})
    overtaken: bool = Field(default=False, sa_column_kwargs={"server_default": "0"})
    released_commit: str | None = None
    owed_mend: bool = Field(default=False, sa_column_kwargs={"server_default": "0"})
    is_implied: bool = Field(default=False, sa_column_kwargs={"server_default": "0"})
    undoes: str | None = None
    verify_task_id: str | None = None


class VerificationRow(SQLModel, table=True):
    __tablename__ = "verifications"
    __table_args__ = (
        Index("verifications_scope", "scope_id"),
        Index("verifications_open", "task_id", sqlite_where=text("verdict IS NULL")),
    )

    task_id: str = Field(primary_key=True, foreign_key="tasks.id")
    scope_id: str = Field(foreign_key="scopes.id")
    source_commit: str
    commits_mark: str
    patch_mark: str
    work_mark: str
    verdict: str | None = None
    reader: str | None = None


class HoldMarkRow(SQLModel, table=True):
    __tablename__ = "hold_marks"

    task_id: str = Field(primary_key=True, foreign_key="tasks.id")


class CheckVerdictRow(SQLModel, table=True):
    __tablename__ = "check_verdicts"

    commit_id: str = Field(primary_key=True)
    check_mark: str = Field(primary_key=True)
    passed: bool
    exact: bool
    summary: str
    evidence: str
    checked_at: float


class LandingWaitRow(SQLModel, table=True):
    __tablename__ = "landing_waits"

    key: str = Field(primary_key=True)
    scope_id: str = Field(foreign_key="scopes.id")
    cause: str
    title: str
    detail: str
    command: str
    settings_mark: str
    trunk_commit: str | None = None
    since: float
    retry_at: float
    tries: int
