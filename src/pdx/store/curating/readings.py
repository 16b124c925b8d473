"""The curator's readings. Each is one task in a repo, and covers the events up to a point."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pdx.domain.moves import CANCEL, DROP
from pdx.domain.records import HELD, SYSTEM_RUN, TERMINAL, Scope, Task
from pdx.domain.roles import CURATE
from pdx.store.graph import moves, priorities
from pdx.store.records import runs, tasks
from pdx.store.supervision import launches
from pdx.store.transaction import Tx

_SELECT = """SELECT r.*, t.status, t.created_at, t.result_json
             FROM readings r CROSS JOIN tasks t ON t.id = r.task_id"""


@dataclass(frozen=True)
class Reading:
    task_id: str
    scope_id: str
    # The last event that it covers.
    through_seq: int
    # By task, the kinds of trouble that she was shown.
    cited: Mapping[str, Sequence[str]]
    created_at: str
    # Why it came to nothing, if it did.
    trouble: str | None


def begin(
    tx: Tx, scope: Scope, title: str, body: str, through_seq: int, cited: Mapping[str, list[str]]
) -> Task:
    """It has one attempt, and comes after all other work."""
    task = tasks.insert(
        tx,
        run_id=SYSTEM_RUN,
        scope_id=scope.id,
        capability=CURATE,
        title=title,
        body=body,
        origin="system",
        chain_id=None,
        depth=0,
        max_attempts=1,
        priority=-priorities.MOST,
    )
    tx.insert(
        "readings",
        task_id=task.id,
        scope_id=scope.id,
        through_seq=through_seq,
        cited_json=json.dumps(cited),
        gave_way=False,
    )
    return task


def get(tx: Tx, task_id: str | None) -> Reading | None:
    return next(iter(_where(tx, "r.task_id = ?", task_id)), None)


def last(tx: Tx, scope_id: str, *, finished: bool = False) -> Reading | None:
    """One that gave way does not count."""
    condition = "t.status = 'done'" if finished else "NOT gave_way"
    found = _where(tx, f"r.scope_id = ? AND {condition} ORDER BY r.rowid DESC LIMIT 1", scope_id)
    return next(iter(found), None)


def fruitless(tx: Tx, since: str) -> list[Reading]:
    """Each repo's last reading, where that came to nothing."""
    newest = "SELECT max(rowid) FROM readings WHERE NOT gave_way GROUP BY scope_id"
    condition = f"t.status = 'cancelled' AND t.completed_at >= ? AND r.rowid IN ({newest})"
    return _where(tx, condition, since)


def abandon(tx: Tx, task_id: str, reason: str, *, gives_way: bool = False) -> None:
    """Cancel it, and end its run. Safe to repeat."""
    task = tasks.get(tx, task_id)
    if task.status in TERMINAL:
        return
    if holder := runs.holder(tx, task.id):
        launches.terminating(tx, holder.id, "killed")
    moves.apply(
        tx,
        task,
        DROP if task.status in HELD else CANCEL,
        actor_run_id=SYSTEM_RUN,
        run_id=holder.id if holder else None,
        result={"reason": reason},
        reason=reason,
    )
    tx.run("UPDATE readings SET gave_way = ? WHERE task_id = ?", (gives_way, task.id))


def _where(tx: Tx, condition: str, value: str | None) -> list[Reading]:
    return [
        Reading(
            row["task_id"],
            row["scope_id"],
            row["through_seq"],
            json.loads(row["cited_json"]),
            row["created_at"],
            json.loads(row["result_json"]).get("reason", "It was cancelled.")
            if row["status"] == "cancelled"
            else None,
        )
        for row in tx.all(f"{_SELECT} WHERE {condition}", (value,))
    ]
