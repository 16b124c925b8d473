"""Worktrees, and the landings of their branches."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.create_table(
        "worktrees",
        sa.Column("scope_id", sa.String, sa.ForeignKey("scopes.id"), primary_key=True),
        sa.Column("repo_path", sa.String, nullable=False),
        sa.Column("path", sa.String, nullable=False),
        sa.Column("branch", sa.String, nullable=False),
        sa.Column("state", sa.String, nullable=False),
        sa.Column("kept_reason", sa.String),
        sa.Column("created_at", sa.String, nullable=False),
    )
    op.create_index("worktrees_state", "worktrees", ["state"])
    op.create_table(
        "landings",
        sa.Column("task_id", sa.String, sa.ForeignKey("tasks.id"), primary_key=True),
        sa.Column("scope_id", sa.String, sa.ForeignKey("scopes.id"), nullable=False),
        sa.Column("source_commit", sa.String),
        sa.Column("merge_commit", sa.String),
        sa.Column("landed_at", sa.String),
        sa.Column("pull_request_url", sa.String),
    )
    op.create_index("landings_scope", "landings", ["scope_id"])
