"""Where each worktree was cut, what checks found, and why landings wait."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.add_column("worktrees", sa.Column("base_commit", sa.String))
    for name in ("base_commit", "settings_mark", "wait_key"):
        op.add_column("landings", sa.Column(name, sa.String))
    op.add_column("landings", sa.Column("mends", sa.Integer, nullable=False, server_default="0"))
    overtaken = sa.Column("overtaken", sa.Boolean, nullable=False, server_default="0")
    op.add_column("landings", overtaken)
    waiting = sa.text("wait_key IS NOT NULL")
    op.create_index("landings_waiting", "landings", ["wait_key"], sqlite_where=waiting)
    op.create_table(
        "check_verdicts",
        sa.Column("commit_id", sa.String, primary_key=True),
        sa.Column("check_mark", sa.String, primary_key=True),
        *(sa.Column(name, sa.Boolean, nullable=False) for name in ("passed", "exact")),
        *(sa.Column(name, sa.String, nullable=False) for name in ("summary", "evidence")),
        sa.Column("checked_at", sa.Float, nullable=False),
    )
    texts = ("cause", "title", "detail", "command", "settings_mark")
    op.create_table(
        "landing_waits",
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("scope_id", sa.String, sa.ForeignKey("scopes.id"), nullable=False),
        *(sa.Column(name, sa.String, nullable=False) for name in texts),
        sa.Column("trunk_commit", sa.String),
        *(sa.Column(name, sa.Float, nullable=False) for name in ("since", "retry_at")),
        sa.Column("tries", sa.Integer, nullable=False),
    )
