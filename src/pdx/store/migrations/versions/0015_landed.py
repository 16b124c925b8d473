"""Finds what landed lately without reading every other task that ended."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    landed = sa.text("capability = 'land' AND status = 'done'")
    op.create_index("tasks_landed", "tasks", ["completed_at"], sqlite_where=landed)
