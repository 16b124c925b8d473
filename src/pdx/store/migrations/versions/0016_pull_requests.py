"""Pull requests that are followed, what a forge holds against them, and issues taken in."""

from typing import Any

import sqlalchemy as sa
from alembic import op

# Those that were opened before, and whose worktree is still kept. A link ends with the number.
_ALREADY_OPEN = """
INSERT OR REPLACE INTO pull_requests (
    id, scope_id, task_id, number, url, branch, pushed_commit, checked, head_commit, opened_at,
    state, draft, ci, review, conflicts, given_up, followed)
SELECT scope_id || '#' || number, scope_id, task_id, number, url, branch, head, 0, head, at,
    'open', 0, 'none', 'none', 0, 0, 1
FROM (
    SELECT l.scope_id, l.task_id, l.pull_request_url AS url, w.branch, l.source_commit AS head,
        CAST(substr(l.pull_request_url, length(rtrim(l.pull_request_url, '0123456789')) + 1)
            AS INTEGER) AS number,
        coalesce(strftime('%s', t.updated_at), 0) AS at
    FROM landings l JOIN worktrees w USING (scope_id) JOIN tasks t ON t.id = l.task_id
    WHERE w.state = 'ready' AND l.source_commit IS NOT NULL ORDER BY l.rowid)
WHERE number > 0
"""


def _required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def upgrade() -> None:
    op.create_table(
        "pull_requests",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("scope_id", sa.String, sa.ForeignKey("scopes.id"), nullable=False),
        sa.Column("task_id", sa.String, sa.ForeignKey("tasks.id"), nullable=False),
        *_required(sa.Integer, "number"),
        *_required(sa.String, "url", "branch", "pushed_commit", "head_commit"),
        *_required(sa.String, "state", "ci", "review"),
        *_required(sa.Boolean, "checked", "draft", "conflicts", "given_up", "followed"),
        *_required(sa.Float, "opened_at"),
        sa.Column("merge_commit", sa.String),
        sa.Column("ended_at", sa.Float),
    )
    op.create_index("pull_requests_scope", "pull_requests", ["scope_id"])
    followed = sa.text("followed = 1")
    op.create_index("pull_requests_followed", "pull_requests", ["opened_at"], sqlite_where=followed)
    op.create_table(
        "findings",
        sa.Column("pull_id", sa.String, sa.ForeignKey("pull_requests.id"), primary_key=True),
        sa.Column("key", sa.String, primary_key=True),
        *_required(sa.String, "kind", "title", "head_commit", "state"),
        *_required(sa.Float, "since"),
        sa.Column("task_id", sa.String, sa.ForeignKey("tasks.id")),
        *_required(sa.String, "evidence"),
    )
    op.create_index("findings_state", "findings", ["state"])
    op.create_table(
        "issues",
        sa.Column("url", sa.String, primary_key=True),
        *_required(sa.String, "repo"),
        *_required(sa.Integer, "number"),
        sa.Column("task_id", sa.String, sa.ForeignKey("tasks.id"), nullable=False),
        *_required(sa.Boolean, "answered"),
    )
    op.create_index("issues_task", "issues", ["task_id"])
    op.execute(_ALREADY_OPEN)
