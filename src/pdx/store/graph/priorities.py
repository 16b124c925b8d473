"""Keeps `tasks.priority` true: a task's own, or that of the most urgent task that waits for it."""

from collections import deque

from pdx.domain.errors import Invalid
from pdx.domain.records import Task
from pdx.domain.roles import ESCALATE
from pdx.store.records import tasks
from pdx.store.transaction import Tx

MOST = 1_000_000

# A reminder is in no hurry, so it does not lift work that was put at the back.
_WANTED = f"""
SELECT max(priority) FROM tasks WHERE id IN (
    SELECT task_id FROM task_edges WHERE target_task_id = :id AND kind = 'after'
    UNION ALL
    SELECT e.task_id FROM branch_members m
    JOIN task_edges e ON e.target_task_id = m.root_task_id AND e.kind = 'gate'
    WHERE m.canonical_task_id = :id AND m.done = 0
) AND +status = 'queued' AND (+capability != '{ESCALATE}' OR priority > 0)
"""
# Those that it waits for and may have to lift, or may have lifted.
_AFFECTED = """
SELECT id FROM tasks WHERE id IN (
    SELECT target_task_id FROM task_edges WHERE task_id = :id AND kind = 'after'
    UNION ALL
    SELECT m.canonical_task_id FROM task_edges e
    JOIN branch_members m INDEXED BY branch_members_unfinished
        ON m.root_task_id = e.target_task_id AND m.done = 0
    WHERE e.task_id = :id AND e.kind = 'gate'
) AND +status != 'done' AND (priority < :priority OR priority > own_priority)
"""


def check(priority: int) -> int:
    if abs(priority) > MOST:
        raise Invalid(f"That priority is out of range. Give one from {-MOST:,} to {MOST:,}.")
    return priority


def refresh(tx: Tx, task_id: str) -> None:
    """Call it when a task's own priority, its waiters or what it waits for have changed."""
    _settle(tx, tasks.get(tx, task_id))
    pending = deque([task_id])
    while pending:
        waiter = tasks.get(tx, pending.popleft())
        for (id,) in tx.all(_AFFECTED, {"id": waiter.id, "priority": waiter.priority}):
            if _settle(tx, tasks.get(tx, id)):
                pending.append(id)


def _settle(tx: Tx, task: Task) -> bool:
    """Whether it changed. The task's own events stay those of its life, so this has another."""
    wanted = None if task.status == "done" else tx.value(_WANTED, {"id": task.id})
    priority = task.own_priority if wanted is None else max(task.own_priority, wanted)
    if priority == task.priority:
        return False
    tx.run("UPDATE tasks SET priority = ? WHERE seq = ?", (priority, task.seq))
    tx.event("priority.changed", task_id=task.id, priority=priority, previous=task.priority)
    return True
