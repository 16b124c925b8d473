"""The skills that each run was given, and which of them it used."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.create_table(
        "skill_uses",
        sa.Column("run_id", sa.String, sa.ForeignKey("runs.id"), primary_key=True),
        sa.Column("skill", sa.String, primary_key=True),
        sa.Column("used_at", sa.String),
    )
