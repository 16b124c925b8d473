"""Schedules, monitors, and how far each watching hook has read."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.create_table(
        "schedules",
        sa.Column("name", sa.String, primary_key=True),
        *(sa.Column(name, sa.String, nullable=False) for name in ("timing", "job", "chains")),
        *(sa.Column(name, sa.String) for name in ("sleeper", "last_task_id", "problem")),
        *(sa.Column(name, sa.Float) for name in ("next_at", "fired_at")),
        sa.Column("skipped", sa.Integer, nullable=False),
    )
    op.create_index("schedules_next", "schedules", ["next_at"])
    op.create_table(
        "monitors",
        sa.Column("name", sa.String, primary_key=True),
        *(sa.Column(name, sa.String, nullable=False) for name in ("watch", "title")),
        *(sa.Column(name, sa.String) for name in ("sleeper", "output", "problem")),
        sa.Column("next_at", sa.Float, nullable=False),
        *(sa.Column(name, sa.Float) for name in ("expires_at", "changed_at")),
        sa.Column("failures", sa.Integer, nullable=False),
    )
    op.create_index("monitors_next", "monitors", ["next_at"])
    op.create_table(
        "hook_cursors",
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("seq", sa.Integer, nullable=False),
    )
