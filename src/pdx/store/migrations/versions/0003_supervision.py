"""Launches, the inbox and pauses."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.create_table(
        "launches",
        sa.Column("run_id", sa.String, sa.ForeignKey("runs.id"), primary_key=True),
        sa.Column("capability", sa.String, nullable=False),
        sa.Column("for_task_id", sa.String),
        sa.Column("phase", sa.String, nullable=False),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("pid", sa.Integer),
        sa.Column("activity", sa.String, nullable=False),
        sa.Column("activity_since", sa.Float, nullable=False),
        sa.Column("reported_at", sa.Float, nullable=False),
        sa.Column("launched_at", sa.Float, nullable=False),
        sa.Column("session_began_at", sa.Float),
        sa.Column("stop_reason", sa.String),
        sa.Column("kill_attempts", sa.Integer, nullable=False),
        sa.Column("ended_at", sa.Float),
        sa.Column("exit_status", sa.Integer),
        sa.Column("resumes_run_id", sa.String),
        sa.Column("move_to", sa.String),
    )
    op.create_index(
        "launches_current", "launches", ["launched_at"], sqlite_where=sa.text("phase != 'gone'")
    )
    op.create_index(
        "launches_resuming",
        "launches",
        ["resumes_run_id"],
        sqlite_where=sa.text("resumes_run_id IS NOT NULL"),
    )
    op.create_table(
        "messages",
        sa.Column("seq", sa.Integer, primary_key=True),
        sa.Column("id", sa.String, nullable=False),
        sa.Column("role", sa.String, nullable=False),
        sa.Column("run_id", sa.String),
        sa.Column("task_id", sa.String),
        sa.Column("sender", sa.String, nullable=False),
        sa.Column("key", sa.String),
        sa.Column("state", sa.String, nullable=False),
        sa.Column("created_at", sa.String, nullable=False),
        sa.Column("read_at", sa.String),
        sa.Column("read_by_run_id", sa.String),
        sa.Column("text", sa.String, nullable=False),
    )
    op.create_index("messages_id", "messages", ["id"], unique=True)
    op.create_index("messages_key", "messages", ["key"], unique=True)
    op.create_index("messages_reader", "messages", ["read_by_run_id"])
    op.create_index(
        "messages_unread", "messages", ["role", "seq"], sqlite_where=sa.text("state = 'unread'")
    )
    op.create_table(
        "pauses",
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("reason", sa.String, nullable=False),
        sa.Column("since", sa.Float, nullable=False),
        sa.Column("until", sa.Float),
        sa.Column("failures", sa.Integer, nullable=False),
        sa.Column("alert_key", sa.String),
    )
