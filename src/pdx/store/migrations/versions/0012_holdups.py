"""Which tasks wait for a passing condition, such as a full disk."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.create_table(
        "holdups",
        sa.Column("task_id", sa.String, sa.ForeignKey("tasks.id"), primary_key=True),
        *(sa.Column(name, sa.String, nullable=False) for name in ("key", "title")),
        sa.Column("place", sa.String),
        sa.Column("at_work", sa.Boolean, nullable=False),
    )
