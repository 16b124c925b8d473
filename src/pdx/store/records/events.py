"""The event log. `Tx.event` writes it; `seq` is its order."""

import json
import sqlite3
from typing import TypedDict

from pdx.domain.errors import Invalid
from pdx.store.transaction import Tx

DAY = 86400.0

# The condition of the index. A task's first heartbeat changes its status, so it is history.
_HEARTBEATS = """events INDEXED BY events_heartbeats
    WHERE type IN ('run.heartbeat', 'task.heartbeat')
    AND json_extract(payload_json, '$.previous_status') IS NOT 'claimed'"""


class Event(TypedDict):
    id: str
    type: str
    task_id: str | None
    run_id: str | None
    actor_run_id: str | None
    created_at: str
    payload: dict[str, object]


def from_row(row: sqlite3.Row) -> Event:
    return {
        "id": row["id"],
        "type": row["type"],
        "task_id": row["task_id"],
        "run_id": row["run_id"],
        "actor_run_id": row["actor_run_id"],
        "created_at": row["created_at"],
        "payload": json.loads(row["payload_json"]),
    }


def get(tx: Tx, event_id: str) -> Event:
    return from_row(tx.all("SELECT * FROM events WHERE id = ?", (event_id,))[0])


def newest_id(tx: Tx) -> str | None:
    found: str | None = tx.value("SELECT id FROM events ORDER BY seq DESC LIMIT 1")
    return found


def tail(tx: Tx, limit: int = 100) -> list[Event]:
    """The newest events, oldest first."""
    if limit < 1:
        raise Invalid(f"The limit is {limit}. Give a whole number of 1 or more.")
    rows = tx.all("SELECT * FROM events ORDER BY seq DESC LIMIT ?", (limit,))
    return [from_row(row) for row in reversed(rows)]


def first_at(tx: Tx, task_id: str) -> float | None:
    """When a task was queued, finer than the second in its row. None once that is pruned."""
    sql = "SELECT at FROM events WHERE task_id = ? AND type = 'task.created'"
    found: float | None = tx.value(sql, (task_id,))
    return found


def saved_aside(tx: Tx, task_id: str) -> list[str]:
    """Where the work of its remote runs was put, when it could not go on the task's git branch."""
    sql = "SELECT payload_json FROM events WHERE task_id = ? AND type = 'run.saved' ORDER BY seq"
    found = (name for row in tx.all(sql, (task_id,)) for name in json.loads(row[0])["names"])
    return list(dict.fromkeys(found))


def prune(tx: Tx, keep_days: float | None = None) -> int:
    """Delete heartbeats after a day, and the rest only after `keep_days`. Returns the count."""
    count = tx.run(f"DELETE FROM {_HEARTBEATS} AND at < ?", (tx.now - DAY,))
    if keep_days:
        before = tx.now - keep_days * DAY
        history = tx.run("DELETE FROM events WHERE at < ? AND type != 'events.pruned'", (before,))
        if history:
            note_pruned(tx, before)
        count += history
    return count


def note_pruned(tx: Tx, before: float) -> None:
    """Keep the one mark that says where history now starts."""
    before = max(before, pruned_before(tx) or before)
    tx.run("DELETE FROM events WHERE type = 'events.pruned'")
    tx.event("events.pruned", before=before)


def pruned_before(tx: Tx) -> float | None:
    """The moment before which events may be missing, if any are."""
    payload = tx.value("SELECT payload_json FROM events WHERE type = 'events.pruned'")
    return json.loads(payload)["before"] if payload else None
