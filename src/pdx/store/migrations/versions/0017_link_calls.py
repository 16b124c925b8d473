"""The answers to the calls of confined runs, so that one which is sent again takes effect once."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.create_table(
        "link_calls",
        sa.Column("run_id", sa.String, sa.ForeignKey("runs.id"), primary_key=True),
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("step", sa.String, primary_key=True),
        sa.Column("code", sa.Integer, nullable=False),
        sa.Column("stdout", sa.LargeBinary, nullable=False),
        sa.Column("stderr", sa.LargeBinary, nullable=False),
    )
