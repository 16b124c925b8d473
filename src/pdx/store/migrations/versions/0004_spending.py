"""What runs have spent, and which of them a budget has halted."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.create_table(
        "spending",
        sa.Column("run_id", sa.String, sa.ForeignKey("runs.id"), primary_key=True),
        sa.Column("day", sa.String, primary_key=True),
        sa.Column("model", sa.String, primary_key=True),
        sa.Column("role", sa.String, nullable=False),
        sa.Column("chain_id", sa.String),
        sa.Column("input_tokens", sa.Integer),
        sa.Column("output_tokens", sa.Integer),
        sa.Column("cache_read_tokens", sa.Integer),
        sa.Column("cache_write_tokens", sa.Integer),
        sa.Column("cost_usd", sa.Float),
    )
    op.create_index("spending_day", "spending", ["day"])
    op.create_index("spending_chain", "spending", ["chain_id"])
    op.create_table(
        "holds",
        sa.Column("setting", sa.String, primary_key=True),
        sa.Column("subject", sa.String, primary_key=True),
        sa.Column("spent", sa.Float, nullable=False),
        sa.Column("chain_id", sa.String),
    )
    op.create_table(
        "halts",
        sa.Column("run_id", sa.String, sa.ForeignKey("runs.id"), primary_key=True),
        sa.Column("calls", sa.Integer, nullable=False),
    )
