"""Tool calls that waited for a person, and the answers."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    texts = ("role", "tool", "summary", "detail", "cwd", "rule", "reason", "fingerprint", "status")
    op.create_table(
        "approvals",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("run_id", sa.String, sa.ForeignKey("runs.id"), nullable=False),
        sa.Column("task_id", sa.String, sa.ForeignKey("tasks.id")),
        sa.Column("scope_id", sa.String, sa.ForeignKey("scopes.id"), nullable=False),
        *(sa.Column(name, sa.String, nullable=False) for name in texts),
        sa.Column("standing", sa.Integer, nullable=False),
        sa.Column("answer", sa.String),
        sa.Column("decided_by", sa.String),
        sa.Column("requested_at", sa.Float, nullable=False),
        sa.Column("expires_at", sa.Float, nullable=False),
        sa.Column("decided_at", sa.Float),
    )
    op.create_index("approvals_status", "approvals", ["status", "requested_at"])
    op.create_index("approvals_standing", "approvals", ["standing", "scope_id", "fingerprint"])
