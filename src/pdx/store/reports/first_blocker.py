"""The one task to name when saying what a blocked task waits for."""

from typing import NamedTuple

from pdx.domain.records import EdgeKind, TaskStatus
from pdx.store.transaction import Tx

_BLOCKERS = """
    SELECT e.kind, t.title, t.status FROM task_edges e JOIN tasks t ON t.id = CASE e.kind
        WHEN 'after' THEN e.target_task_id
        WHEN 'gate' THEN (
            SELECT u.id FROM tasks u WHERE u.id IN (
                SELECT canonical_task_id FROM branch_members INDEXED BY branch_members_unfinished
                WHERE root_task_id = e.target_task_id AND done = 0 LIMIT 50)
            ORDER BY u.status NOT IN ('failed', 'dead_letter', 'cancelled'), u.seq LIMIT 1
        ) END
    WHERE e.task_id = ? AND t.status != 'done'
    ORDER BY t.status NOT IN ('failed', 'dead_letter', 'cancelled'), t.seq LIMIT 1
"""


class Blocker(NamedTuple):
    edge: EdgeKind
    title: str
    status: TaskStatus


def of(tx: Tx, task_id: str) -> Blocker | None:
    """An unfinished target, or member of a gate edge's branch: a broken one, else the oldest."""
    row = tx.one(_BLOCKERS, (task_id,))
    return Blocker(*row) if row else None
