"""Which of the config's harnesses a run was started on, and whether that one was local."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.add_column("runs", sa.Column("harness", sa.String))
    op.add_column("runs", sa.Column("is_local", sa.Integer, nullable=False, server_default="0"))
