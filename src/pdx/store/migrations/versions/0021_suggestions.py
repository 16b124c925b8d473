"""Work that agents noticed and did not queue, and the runs that saw each."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.create_table(
        "suggestions",
        sa.Column("seq", sa.Integer, primary_key=True),
        sa.Column("id", sa.String, nullable=False),
        sa.Column("status", sa.String, nullable=False),
        sa.Column("scope_id", sa.String, sa.ForeignKey("scopes.id"), nullable=False),
        sa.Column("run_id", sa.String, sa.ForeignKey("runs.id"), nullable=False),
        sa.Column("task_id", sa.String, sa.ForeignKey("tasks.id")),
        sa.Column("role", sa.String, nullable=False),
        sa.Column("accepted_task_id", sa.String, sa.ForeignKey("tasks.id")),
        sa.Column("created_at", sa.String, nullable=False),
        sa.Column("decided_at", sa.String),
        sa.Column("reason", sa.String),
        sa.Column("title", sa.String, nullable=False),
        sa.Column("body", sa.String, nullable=False),
    )
    op.create_index("suggestions_id", "suggestions", ["id"], unique=True)
    op.create_index("suggestions_status", "suggestions", ["status", "decided_at"])
    op.create_index("suggestions_accepted", "suggestions", ["accepted_task_id"])
    op.create_table(
        "suggesters",
        sa.Column("suggestion_id", sa.String, sa.ForeignKey("suggestions.id"), primary_key=True),
        sa.Column("run_id", sa.String, sa.ForeignKey("runs.id"), primary_key=True),
    )
    op.create_index("suggesters_run", "suggesters", ["run_id"])
