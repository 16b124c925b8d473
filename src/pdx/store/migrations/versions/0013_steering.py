"""Each task's priority, and the task that it was queued for."""

import sqlalchemy as sa
from alembic import op

# What its author had last claimed. Pandora's work is the person's, whatever she held.
_KNOWN_CAUSES = """
INSERT INTO task_causes (task_id, cause_task_id)
SELECT t.id, held.id FROM tasks t
JOIN tasks held ON held.id = (
    SELECT task_id FROM events INDEXED BY events_run
    WHERE run_id = t.created_by_run_id AND type IN ('task.claimed', 'task.handed_over')
    AND seq < (SELECT min(seq) FROM events WHERE task_id = t.id) ORDER BY seq DESC LIMIT 1)
WHERE t.origin = 'agent' AND t.depth > 0 AND held.capability != 'escalate'
"""


def upgrade() -> None:
    for name in ("priority", "own_priority"):
        op.add_column("tasks", sa.Column(name, sa.Integer, nullable=False, server_default="0"))
    op.drop_index("tasks_ready", "tasks")
    op.create_index(
        "tasks_ready",
        "tasks",
        ["scope_id", "capability", sa.text("priority DESC"), "seq"],
        sqlite_where=sa.text("status = 'queued' AND blockers = 0 AND parked IS NULL"),
    )
    op.create_table(
        "task_causes",
        *(
            sa.Column(name, sa.String, sa.ForeignKey("tasks.id"), primary_key=True)
            for name in ("task_id", "cause_task_id")
        ),
    )
    op.create_index("task_causes_cause", "task_causes", ["cause_task_id"])
    op.execute(_KNOWN_CAUSES)
