"""Escalations and reviews that are due, and what a person needs to know of them."""

from pdx.domain.records import Task
from pdx.domain.times import epoch
from pdx.store.records import tasks
from pdx.store.transaction import Tx

_READY = (
    "tasks INDEXED BY tasks_queued "
    "WHERE status = 'queued' AND capability = ? AND blockers = 0 AND parked IS NULL"
)


def due(tx: Tx, capability: str, most: int) -> list[Task]:
    """Those that are held, and the oldest `most` that could be."""
    held = "tasks INDEXED BY tasks_status WHERE status IN ('claimed', 'running') AND capability = ?"
    rows = tx.all(f"SELECT {tasks.COLUMNS} FROM {held}", (capability,))
    rows += tx.all(f"SELECT {tasks.COLUMNS} FROM {_READY} ORDER BY seq LIMIT ?", (capability, most))
    return sorted(map(tasks.from_row, rows), key=lambda task: task.seq)


def count_unclaimed(tx: Tx, capability: str) -> int:
    return int(tx.value(f"SELECT count(*) FROM {_READY}", (capability,)))


def due_since(tx: Tx, task: Task) -> float:
    """A review is planned early, and falls due when the last thing that it waits for is done."""
    last = tx.value(
        """SELECT max(t.completed_at) FROM task_edges e
           LEFT JOIN branch_members m ON e.kind = 'gate' AND m.root_task_id = e.target_task_id
           JOIN tasks t ON t.id = coalesce(m.canonical_task_id, e.target_task_id)
           WHERE e.task_id = ? AND e.kind IN ('after', 'gate')""",
        (task.id,),
    )
    return epoch(max(task.created_at, last or ""))


def is_rewound(tx: Tx) -> bool:
    return tx.one("SELECT 1 FROM sqlite_temp_master WHERE name = 'events'") is not None


def why_broken(tx: Tx, task_id: str) -> str:
    return how_broken(tx, task_id)[0]


def how_broken(tx: Tx, task_id: str) -> tuple[str, str]:
    """The reason, and the last output of a run that crashed."""
    row = tx.one(
        """SELECT json_extract(payload_json, '$.reason'), json_extract(payload_json, '$.evidence')
           FROM events WHERE task_id = ?
           AND type IN ('task.failed', 'task.interrupted', 'task.dead_lettered')
           ORDER BY seq DESC LIMIT 1""",
        (task_id,),
    )
    reason, evidence = row or ("", "")
    return str(reason or ""), str(evidence or "")
