"""How far a task's work got towards trunk."""

import json

from pdx.domain.records import Task
from pdx.store.landing import awaiting
from pdx.store.transaction import Tx

# A land task itself, or the land tasks of a task's worktree.
_LANDERS = """
    SELECT task_id FROM landings JOIN tasks ON id = task_id
    WHERE (task_id = :task OR landings.scope_id = :scope)
"""
# Of a task `t`. Older results do not say, but there a check that passed left its output.
UNCHECKED = """
    CASE WHEN t.capability = 'land' AND t.status = 'done'
        AND EXISTS (SELECT 1 FROM landings WHERE task_id = t.id)
    THEN json_extract(t.result_json, '$.commit') IS NOT NULL AND NOT coalesce(
        json_extract(t.result_json, '$.checked'),
        EXISTS (SELECT 1 FROM artifacts
                WHERE task_id = t.id AND kind = 'check_output' AND title NOT GLOB '*` exited with *'
                AND title NOT GLOB '*` timed out*'))
    END
"""


def unchecked(tx: Tx, task: Task) -> bool:
    """Whether it is a land task whose work arrived without the check passing on exactly that."""
    if awaiting.is_parked(task):
        return not landing_events(tx, task).get("land.proposed", {}).get("checked")
    sql = f"SELECT {UNCHECKED} FROM tasks t WHERE id = ?"
    return task.capability == "land" and bool(tx.value(sql, (task.id,)))


def unfinished(tx: Tx, task: Task) -> bool:
    """Whether a land task for its work is not done."""
    return tx.one(f"{_LANDERS} AND status != 'done'", _keys(task)) is not None


def landing_events(tx: Tx, task: Task) -> dict[str, dict[str, object]]:
    """The last payload of each type, from the end of a task's own work until that landed."""
    rows = tx.all(
        f"""SELECT type, payload_json FROM events WHERE task_id IN ({_LANDERS})
            AND type GLOB 'land.*' AND (task_id = :task OR seq > (
                SELECT max(seq) FROM events WHERE task_id = :task AND type = 'task.completed'))
            ORDER BY seq""",
        _keys(task),
    )
    seen = {}
    for kind, payload in rows:
        seen[kind] = json.loads(payload)
        if kind == "land.landed":
            return seen
    if (proposed := seen.get("land.proposed")) and (merge := _merge(tx, task, proposed["url"])):
        seen["land.landed"] = json.loads(merge)
    return seen


def _merge(tx: Tx, land: Task, url: str) -> str | None:
    """The merge of a pull request may be told on a later land task than the one that pushed."""
    payload: str | None = tx.value(
        """SELECT e.payload_json FROM landings mine JOIN landings l ON l.scope_id = mine.scope_id
           JOIN events e ON e.task_id = l.task_id
           WHERE mine.task_id = ? AND +e.type = 'land.landed'
           AND json_extract(e.payload_json, '$.url') = ?""",
        (land.id, url),
    )
    return payload


def _keys(task: Task) -> dict[str, str]:
    return {"task": task.id, "scope": task.scope_id}
