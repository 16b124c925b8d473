"""Tool calls that waited for a person, and the answers."""

from sqlalchemy import Index
from sqlmodel import Field, SQLModel


class ApprovalRow(SQLModel, table=True):
    __tablename__ = "approvals"
    __table_args__ = (
        Index("approvals_status", "status", "requested_at"),
        Index("approvals_standing", "standing", "scope_id", "fingerprint"),
    )

    id: str = Field(primary_key=True)
    run_id: str = Field(foreign_key="runs.id")
    task_id: str | None = Field(default=None, foreign_key="tasks.id")
    role: str
    scope_id: str = Field(foreign_key="scopes.id")
    tool: str
    summary: str
    detail: str
    cwd: str
    rule: str
    reason: str
    fingerprint: str
    status: str
    standing: int
    answer: str | None = None
    decided_by: str | None = None
    requested_at: float
    expires_at: float
    decided_at: float | None = None
