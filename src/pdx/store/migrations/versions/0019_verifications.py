"""Doubt's verdicts, which one a landing went by, and the model that each run was asked to use."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.create_table(
        "verifications",
        sa.Column("task_id", sa.String, sa.ForeignKey("tasks.id"), primary_key=True),
        sa.Column("scope_id", sa.String, sa.ForeignKey("scopes.id"), nullable=False),
        sa.Column("source_commit", sa.String, nullable=False),
        sa.Column("commits_mark", sa.String, nullable=False),
        sa.Column("patch_mark", sa.String, nullable=False),
        sa.Column("work_mark", sa.String, nullable=False),
        sa.Column("verdict", sa.String),
        sa.Column("reader", sa.String),
    )
    op.create_index("verifications_scope", "verifications", ["scope_id"])
    op.create_index(
        "verifications_open", "verifications", ["task_id"], sqlite_where=sa.text("verdict IS NULL")
    )
    op.add_column("landings", sa.Column("verify_task_id", sa.String))
    op.add_column("launches", sa.Column("model", sa.String))
