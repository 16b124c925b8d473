"""Finds the files that a run wrote without reading the rest of its events."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    wrote = sa.text("type = 'run.wrote'")
    op.create_index("events_wrote", "events", ["run_id", "type"], sqlite_where=wrote)
