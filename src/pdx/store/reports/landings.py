"""How far a task's work got towards trunk."""

import json

from pdx.domain.records import Task
from pdx.store.transaction import Tx

# A land task itself, or the land tasks of a task's worktree.
_LANDERS = """
    SELECT task_id FROM landings JOIN tasks ON id = task_id
    WHERE (task_id = :task OR landings.scope_id = :scope)
"""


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
            break
    return seen


def _keys(task: Task) -> dict[str, str]:
    return {"task": task.id, "scope": task.scope_id}
