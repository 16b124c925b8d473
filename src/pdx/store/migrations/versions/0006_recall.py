"""The search index and the summaries of chains. `maintenance.migrate` fills them."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.create_table(
        "search_entries",
        sa.Column("seq", sa.Integer, primary_key=True),
        sa.Column("kind", sa.String, nullable=False),
        *(sa.Column(name, sa.String) for name in ("task_id", "artifact_id", "artifact_kind")),
        *(sa.Column(name, sa.String, nullable=False) for name in ("scope_id", "created_at")),
        sa.Column("text", sa.String),
    )
    op.create_index("search_entries_task", "search_entries", ["task_id"])
    op.execute(
        "CREATE VIRTUAL TABLE search_words USING fts5"
        "(title, body, content='', tokenize='porter unicode61 remove_diacritics 2')"
    )
    texts = ("chain_id", "scope_id", "title", "outcome")
    op.create_table(
        "chain_summaries",
        sa.Column("number", sa.Integer, primary_key=True),
        *(sa.Column(name, sa.String, nullable=False) for name in texts),
        sa.Column("tasks", sa.Integer, nullable=False),
        *(sa.Column(name, sa.String, nullable=False) for name in ("finished_at", "text")),
    )
    op.create_index("chain_summaries_chain", "chain_summaries", ["chain_id"], unique=True)
    op.create_index("chain_summaries_finished", "chain_summaries", ["finished_at"])
    unfinished = sa.text("status IN ('queued', 'claimed', 'running')")
    op.create_index("tasks_open", "tasks", ["chain_id"], sqlite_where=unfinished)
