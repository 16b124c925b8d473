"""Work that the person wants to read before it lands.

A task is marked when they ask for that. Its land task is held once the change has passed its
check: it is queued and parked, so it takes no slot and spends no attempt.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from pdx.domain.records import Origin, Run, Task
from pdx.domain.times import epoch
from pdx.store.graph import caps, edges
from pdx.store.records import tasks, worktrees
from pdx.store.transaction import Tx

REASON = "held for you to read"
TITLE_PREFIX = "Land: "

_HELD = """
    SELECT t.id, t.updated_at, l.scope_id, l.source_commit, e.at,
        json_extract(e.payload_json, '$.commit') AS commit_then,
        json_extract(e.payload_json, '$.checked') AS checked,
        json_extract(e.payload_json, '$.why') AS why
    FROM tasks t INDEXED BY tasks_queued JOIN landings l ON l.task_id = t.id
    LEFT JOIN events e ON e.seq = (
        SELECT max(seq) FROM events WHERE task_id = t.id AND type = 'land.held')
    WHERE t.status = 'queued' AND t.capability = 'land' AND t.parked = :reason AND t.blockers = 0
"""


@dataclass(frozen=True)
class Held:
    # The land task.
    task: Task
    title: str
    # The worktree's.
    scope_id: str
    # The tip of its git branch, which names this version of the change.
    commit: str
    checked: bool
    since: float
    # What in it calls for a hold, even if nobody asked for one.
    why: str = ""


def mark(tx: Tx, task_id: str) -> None:
    tx.run("INSERT OR IGNORE INTO hold_marks (task_id) VALUES (?)", (task_id,))


def any_marked(tx: Tx, task_ids: Iterable[str]) -> bool:
    """A Repair Alert counts as the task that it is for, since its repair is the same work."""
    sql = """SELECT 1 FROM hold_marks WHERE task_id = :id OR task_id IN
             (SELECT target_task_id FROM task_edges WHERE task_id = :id AND kind = 'repair')"""
    return any(tx.one(sql, {"id": task_id}) for task_id in task_ids)


def inherit(tx: Tx, task_id: str, sources: Iterable[str]) -> None:
    if any_marked(tx, sources):
        mark(tx, task_id)


def passes_on(tx: Tx, run: Run, origin: Origin, causes: Iterable[str]) -> bool:
    """Whether new work is queued because of held work. No `--chain` gets an agent out of that."""
    cause = caps.cause(tx, run) if origin == "agent" else None
    return any_marked(tx, [*causes, *([cause.id] if cause else [])])


def is_asked_for(tx: Tx, land_id: str, scope_id: str) -> bool:
    """For the land task, or for any work in its worktree that no earlier landing has carried."""
    unlanded = """
        SELECT 1 FROM hold_marks m JOIN tasks w ON w.id = m.task_id
        WHERE m.task_id IN (
            SELECT id FROM tasks WHERE scope_id = :scope
            UNION ALL SELECT task_id FROM landings WHERE scope_id = :scope
        ) AND NOT EXISTS (
            SELECT 1 FROM landings l JOIN tasks t ON t.id = l.task_id
            WHERE l.scope_id = :scope AND t.status = 'done' AND l.released_commit IS NOT NULL
            AND t.completed_at >= w.completed_at)"""
    return any_marked(tx, [land_id]) or tx.one(unlanded, {"scope": scope_id}) is not None


def begin(tx: Tx, run_id: str, land_id: str, commit: str, checked: bool, why: str = "") -> None:
    """Park a land task that Hope has just given back."""
    # So that it is held again after any repair, whatever the settings say by then.
    mark(tx, land_id)
    worktrees.note_landing(tx, land_id, wait_key=None, released_commit=None)
    tasks.park(tx, land_id, REASON)
    tx.event(
        "land.held", task_id=land_id, actor_run_id=run_id, commit=commit, checked=checked, why=why
    )


def release(tx: Tx, land_id: str, commit: str) -> None:
    """The person lets this one version of the change land. Any other is held again."""
    worktrees.note_landing(tx, land_id, released_commit=commit)
    requeue(tx, land_id)
    tx.event("land.released", task_id=land_id, commit=commit)


def requeue(tx: Tx, land_id: str) -> None:
    """Give it back to Hope, who holds it again unless it has been released."""
    if tasks.get(tx, land_id).parked == REASON:
        tasks.park(tx, land_id, None)


def listing(tx: Tx) -> list[Held]:
    """The longest held first."""
    return sorted(_read(tx, _HELD), key=lambda each: each.since)


def get(tx: Tx, land_id: str) -> Held | None:
    return next(iter(_read(tx, f"{_HELD} AND t.id = :id", edges.canonical(tx, land_id))), None)


def _read(tx: Tx, sql: str, land_id: str = "") -> list[Held]:
    """The event speaks for a past moment too. The row is for when events have been pruned."""
    return [
        Held(
            (task := tasks.get(tx, row["id"])),
            task.title.removeprefix(TITLE_PREFIX),
            row["scope_id"],
            row["commit_then"] or row["source_commit"],
            bool(row["checked"]),
            row["at"] or epoch(row["updated_at"]),
            row["why"] or "",
        )
        for row in tx.all(sql, {"reason": REASON, "id": land_id})
    ]
