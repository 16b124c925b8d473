"""Which work a local model has had, which repo a global task quotes, and withheld messages."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.create_table(
        "local_work",
        sa.Column("task_id", sa.String, sa.ForeignKey("tasks.id"), primary_key=True),
        sa.Column("is_allowed", sa.Boolean, nullable=False),
    )
    op.create_table(
        "task_sources",
        sa.Column("task_id", sa.String, sa.ForeignKey("tasks.id"), primary_key=True),
        sa.Column("scope_id", sa.String, nullable=False),
    )
    op.add_column("messages", sa.Column("is_withheld", sa.Boolean))
