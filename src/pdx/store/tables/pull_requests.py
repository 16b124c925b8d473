"""The pull requests that the box follows, what a forge holds against them, and issues taken in."""

from sqlalchemy import Index, text
from sqlmodel import Field, SQLModel


class PullRequestRow(SQLModel, table=True):
    __tablename__ = "pull_requests"
    __table_args__ = (
        Index("pull_requests_scope", "scope_id"),
        Index("pull_requests_followed", "opened_at", sqlite_where=text("followed = 1")),
    )

    id: str = Field(primary_key=True)
    scope_id: str = Field(foreign_key="scopes.id")
    task_id: str = Field(foreign_key="tasks.id")
    number: int
    url: str
    branch: str
    pushed_commit: str
    checked: bool
    head_commit: str
    opened_at: float
    state: str
    draft: bool
    ci: str
    review: str
    conflicts: bool
    merge_commit: str | None = None
    ended_at: float | None = None
    given_up: bool
    followed: bool


class FindingRow(SQLModel, table=True):
    __tablename__ = "findings"
    __table_args__ = (Index("findings_state", "state"),)

    pull_id: str = Field(primary_key=True, foreign_key="pull_requests.id")
    key: str = Field(primary_key=True)
    kind: str
    title: str
    head_commit: str
    since: float
    state: str
    task_id: str | None = Field(default=None, foreign_key="tasks.id")
    evidence: str


class IssueRow(SQLModel, table=True):
    __tablename__ = "issues"
    __table_args__ = (Index("issues_task", "task_id"),)

    url: str = Field(primary_key=True)
    repo: str
    number: int
    task_id: str = Field(foreign_key="tasks.id")
    answered: bool
