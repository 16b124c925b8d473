"""Reading and inserting tasks. A status changes only in `store.graph.moves`."""

import sqlite3
from dataclasses import fields
from typing import Any

from pdx.domain.errors import NotFound
from pdx.domain.records import Origin, Task
from pdx.store.records import local_work, lookup
from pdx.store.searching import chain_summaries, search_index
from pdx.store.transaction import Tx

MAX_ATTEMPTS = 3

_HINT = "See the tasks with: pdx task list"
_FIELDS = [field.name for field in fields(Task)]
# What `from_row` needs. The body is left out, so that a listing never reads one.
COLUMNS = ", ".join(_FIELDS)


def from_row(row: sqlite3.Row) -> Task:
    return Task(*[row[name] for name in _FIELDS])


def get(tx: Tx, task_id: str) -> Task:
    return from_row(_row(tx, COLUMNS, task_id))


def resolve(tx: Tx, prefix: str) -> Task:
    return get(tx, lookup.resolve_id(tx, "tasks", "task", prefix, _HINT))


def body(tx: Tx, task_id: str) -> str:
    return str(_row(tx, "body", task_id)[0])


def opening(tx: Tx, task_id: str, characters: int) -> str:
    """The start of its body."""
    return str(_row(tx, f"substr(body, 1, {characters:d})", task_id)[0])


def stored_result(tx: Tx, task_id: str) -> str:
    """As it was written, which in an imported store may not be JSON."""
    return str(_row(tx, "result_json", task_id)[0])


def with_intake_key(tx: Tx, key: str | None) -> Task | None:
    """The task that this key first made."""
    task_id = tx.value("SELECT id FROM tasks WHERE intake_key = ?", (key,))
    return get(tx, task_id) if task_id else None


def newest_seq(tx: Tx) -> int:
    return tx.value("SELECT max(seq) FROM tasks") or 0


def any_open(tx: Tx) -> bool:
    return (
        tx.one("SELECT 1 FROM tasks WHERE status IN ('queued', 'claimed', 'running')") is not None
    )


def is_reading(tx: Tx, task_id: str | None) -> bool:
    """Whether it is the curator's. That holds even once she has been turned off."""
    return tx.one("SELECT 1 FROM readings WHERE task_id = ?", (task_id,)) is not None


def any_reading(tx: Tx) -> bool:
    return tx.one("SELECT 1 FROM readings LIMIT 1") is not None


def open_readings(tx: Tx) -> list[str]:
    sql = """SELECT id FROM readings CROSS JOIN tasks ON id = task_id
             WHERE status IN ('queued', 'claimed', 'running')"""
    return [row[0] for row in tx.all(sql)]


def park(tx: Tx, task_id: str, reason: str | None) -> None:
    """Keep a task from being claimed, or with None let it go."""
    task = get(tx, task_id)
    if task.parked != reason:
        sql = "UPDATE tasks SET parked = ?, updated_at = ? WHERE id = ?"
        tx.run(sql, (reason, tx.stamp, task.id))
        record(tx, "task.unparked" if reason is None else "task.parked", task, reason=reason)


def rewrite(tx: Tx, task_id: str, title: str, body: str) -> None:
    sql = "UPDATE tasks SET title = ?, body = ?, updated_at = ? WHERE id = ?"
    with search_index.rewording(tx, task_id):
        tx.run(sql, (_fit_for_argv(title), body, tx.stamp, task_id))


def insert(
    tx: Tx,
    *,
    run_id: str,
    scope_id: str,
    capability: str,
    title: str,
    body: str,
    origin: Origin,
    chain_id: str | None,
    depth: int,
    max_attempts: int = MAX_ATTEMPTS,
    intake_key: str | None = None,
    priority: int = 0,
) -> Task:
    """Write a queued task, unchecked and as yet without edges. With no chain it starts one."""
    task_id = lookup.unused_id(tx, "tasks", "task")
    tx.insert(
        "tasks",
        id=task_id,
        scope_id=scope_id,
        capability=capability,
        status="queued",
        fencing_token=0,
        attempts=0,
        claim_sequence=0,
        max_attempts=max_attempts,
        chain_id=chain_id or task_id,
        depth=depth,
        origin=origin,
        blockers=0,
        priority=priority,
        own_priority=priority,
        intake_key=intake_key,
        created_by_run_id=run_id,
        created_at=tx.stamp,
        updated_at=tx.stamp,
        title=_fit_for_argv(title),
        result_json="{}",
        body=body,
    )
    task = get(tx, task_id)
    if scope_id.startswith("worktree:"):
        local_work.join_worktree(tx, task_id, scope_id)
    record(tx, "task.created", task, actor_run_id=run_id, scope_id=scope_id, capability=capability)
    return task


def record(tx: Tx, event: str, task: Task, **details: Any) -> None:
    """Every task event carries the status and attempts, so the past can be rebuilt from events."""
    tx.event(event, task_id=task.id, status=task.status, attempts=task.attempts, **details)
    local_work.note_touch(tx, task, details.get("actor_run_id"))
    with tx.unscreened():
        search_index.note(tx, event, task.id, details)
        chain_summaries.note(tx, event, task)


def _fit_for_argv(title: str) -> str:
    """A title goes on to argv and the environment, where a NUL cannot."""
    return title.replace("\0", "\ufffd")


def _row(tx: Tx, columns: str, task_id: str) -> sqlite3.Row:
    if row := tx.one(f"SELECT {columns} FROM tasks WHERE id = ?", (task_id,)):
        return row
    raise NotFound(f"There is no task {task_id!r}. {_HINT}")
