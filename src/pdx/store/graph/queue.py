"""Claimable work. Each question is a seek in one partial index, whatever else the store holds."""

from dataclasses import dataclass

from pdx.store.transaction import Tx

# The condition must stay that of the index, word for word.
_READY = "tasks INDEXED BY tasks_ready WHERE status = 'queued' AND blockers = 0 AND parked IS NULL"
_ORDER = "priority DESC, seq"


@dataclass(frozen=True)
class Ready:
    scope_id: str
    capability: str
    task_id: str
    seq: int
    priority: int = 0


def first(tx: Tx, scope_id: str, capability: str) -> str | None:
    sql = f"SELECT id FROM {_READY} AND scope_id = ? AND capability = ? ORDER BY {_ORDER} LIMIT 1"
    task_id: str | None = tx.value(sql, (scope_id, capability))
    return task_id


def first_few(tx: Tx, scope_id: str, capability: str, most: int) -> list[str]:
    return [each.task_id for each in leading(tx, scope_id, capability, most)]


def leading(tx: Tx, scope_id: str, capability: str, most: int) -> list[Ready]:
    sql = f"""SELECT scope_id, capability, id, seq, priority FROM {_READY}
              AND scope_id = ? AND capability = ? ORDER BY {_ORDER} LIMIT ?"""
    return [Ready(*row) for row in tx.all(sql, (scope_id, capability, most))]


def ready(tx: Tx) -> list[Ready]:
    """The first claimable task of each scope and capability: the most urgent, then the oldest."""
    sql = f"""SELECT scope_id, capability, id, seq, priority FROM {_READY}
              AND (scope_id, capability) >= (?, ?)
              ORDER BY scope_id, capability, {_ORDER} LIMIT 1"""
    found: list[Ready] = []
    place = ("", "")
    while row := tx.one(sql, place):
        found.append(Ready(*row))
        # The least key after this queue. With `>`, SQLite would step through the queue to pass it.
        place = (row["scope_id"], row["capability"] + "\0")
    return sorted(found, key=lambda entry: (-entry.priority, entry.seq))


def count_ready(tx: Tx, scope_id: str, capability: str, at_most: int) -> int:
    queue = f"SELECT 1 FROM {_READY} AND scope_id = ? AND capability = ? LIMIT ?"
    return int(tx.value(f"SELECT count(*) FROM ({queue})", (scope_id, capability, at_most)))


def ready_counts(tx: Tx) -> dict[str, dict[str, int]]:
    """How many tasks are claimable, by scope and then by capability."""
    rows = tx.all(
        """SELECT scope_id, capability, count(*) FROM tasks
           WHERE status = 'queued' AND blockers = 0 AND parked IS NULL
           GROUP BY scope_id, capability"""
    )
    counts: dict[str, dict[str, int]] = {}
    for scope_id, capability, count in rows:
        counts.setdefault(scope_id, {})[capability] = count
    return counts
