"""Which work is held for the person, what they have let land, and what an undo reverts."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.add_column("landings", sa.Column("released_commit", sa.String))
    for name in ("owed_mend", "is_implied"):
        op.add_column("landings", sa.Column(name, sa.Boolean, nullable=False, server_default="0"))
    op.add_column("landings", sa.Column("undoes", sa.String))
    op.create_table(
        "hold_marks", sa.Column("task_id", sa.String, sa.ForeignKey("tasks.id"), primary_key=True)
    )
