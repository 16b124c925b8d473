"""Each launch records its host. Until now the run's mode decided it."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.add_column("launches", sa.Column("host", sa.String))
    op.execute(
        """UPDATE launches SET host = (
               SELECT CASE mode WHEN 'hitl' THEN 'tmux' ELSE 'process' END
               FROM runs WHERE id = run_id)"""
    )
