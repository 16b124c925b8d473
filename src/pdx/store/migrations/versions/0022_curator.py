"""What the curator was given to read, and what she has proposed."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.create_table(
        "readings",
        sa.Column("task_id", sa.String, sa.ForeignKey("tasks.id"), primary_key=True),
        sa.Column("scope_id", sa.String, sa.ForeignKey("scopes.id"), nullable=False),
        sa.Column("through_seq", sa.Integer, nullable=False),
        sa.Column("cited_json", sa.String, nullable=False),
        sa.Column("gave_way", sa.Boolean, nullable=False),
    )
    op.create_table(
        "proposals",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("task_id", sa.String, sa.ForeignKey("tasks.id"), nullable=False),
        sa.Column("scope_id", sa.String, sa.ForeignKey("scopes.id"), nullable=False),
        sa.Column("state", sa.String, nullable=False),
        sa.Column("created_at", sa.String, nullable=False),
        sa.Column("skill", sa.String),
        sa.Column("why", sa.String, nullable=False),
        sa.Column("evidence_json", sa.String, nullable=False),
        sa.Column("before_json", sa.String, nullable=False),
        sa.Column("after_json", sa.String, nullable=False),
        sa.Column("decided_at", sa.String),
        sa.Column("applied_commit", sa.String),
        sa.Column("answer", sa.String),
    )
