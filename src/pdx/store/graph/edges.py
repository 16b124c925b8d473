"""Edges and supersessions, as they are stored."""

from collections.abc import Iterable

from pdx.domain.errors import Invalid
from pdx.domain.graph import walk
from pdx.domain.records import Edge, EdgeKind
from pdx.store.transaction import Tx


def outgoing(tx: Tx, task_id: str) -> list[Edge]:
    sql = "SELECT kind, target_task_id FROM task_edges WHERE task_id = ? ORDER BY rowid"
    return [Edge(*row) for row in tx.all(sql, (task_id,))]


def awaited(tx: Tx, task_id: str) -> list[str]:
    """The targets of its `after` and gate edges."""
    return [e.target_task_id for e in outgoing(tx, task_id) if e.kind in ("after", "gate")]


def sources(tx: Tx, target_id: str, *kinds: EdgeKind) -> list[str]:
    """The tasks with an edge to it, of these kinds or else of any, oldest first."""
    rows = tx.all(
        """SELECT id, kind FROM task_edges JOIN tasks ON id = task_id
           WHERE target_task_id = ? ORDER BY seq""",
        (target_id,),
    )
    return list(dict.fromkeys(id for id, kind in rows if not kinds or kind in kinds))


def unresolved(tx: Tx, task_id: str) -> list[str]:
    """The `after` targets that are not done."""
    rows = tx.all(
        """SELECT t.id FROM task_edges e JOIN tasks t ON t.id = e.target_task_id
           WHERE e.task_id = ? AND e.kind = 'after' AND t.status != 'done' ORDER BY t.seq""",
        (task_id,),
    )
    return [row[0] for row in rows]


def replacement(tx: Tx, task_id: str) -> str | None:
    sql = "SELECT new_task_id FROM task_supersessions WHERE old_task_id = ?"
    found: str | None = tx.value(sql, (task_id,))
    return found


def replaced(tx: Tx, task_id: str) -> str | None:
    sql = "SELECT old_task_id FROM task_supersessions WHERE new_task_id = ?"
    found: str | None = tx.value(sql, (task_id,))
    return found


def versions(tx: Tx, task_id: str) -> Iterable[str]:
    """The task, then each that it has taken the place of."""
    return walk([task_id], lambda id: filter(None, [replaced(tx, id)]))


def canonical(tx: Tx, task_id: str) -> str:
    """A task's latest replacement, or the task itself."""
    *_, latest = walk([task_id], lambda id: filter(None, [replacement(tx, id)]))
    return latest


def refuse_superseded(tx: Tx, task_id: str) -> None:
    if replacement(tx, task_id):
        raise Invalid(f"{task_id} was superseded. Use its replacement, {canonical(tx, task_id)}.")


def insert(tx: Tx, task_id: str, edges: Iterable[Edge], run_id: str) -> None:
    for edge in edges:
        tx.insert(
            "task_edges",
            task_id=task_id,
            target_task_id=edge.target_task_id,
            kind=edge.kind,
            created_by_run_id=run_id,
            created_at=tx.stamp,
        )


def retarget(tx: Tx, task_id: str, old_target: str, new_target: str) -> None:
    tx.run(
        """UPDATE OR REPLACE task_edges SET target_task_id = ?
           WHERE task_id = ? AND target_task_id = ? AND kind IN ('after', 'gate')""",
        (new_target, task_id, old_target),
    )


def loosen(tx: Tx, task_id: str, edge: Edge, run_id: str) -> None:
    """Stop an edge blocking. An `after` becomes an `about`, so the task stays in its branches."""
    where = "WHERE task_id = ? AND target_task_id = ? AND kind = ?"
    change = "UPDATE OR REPLACE task_edges SET kind = 'about'"
    if edge.kind == "gate":
        change = "DELETE FROM task_edges"
    tx.run(f"{change} {where}", (task_id, edge.target_task_id, edge.kind))
    tx.event("edit.loosened", task_id=task_id, actor_run_id=run_id, **vars(edge))


def follow_replacements(tx: Tx, task_id: str) -> None:
    """A cancelled task's edges stay put when a target is superseded; it catches up on return."""
    for edge in outgoing(tx, task_id):
        if (latest := canonical(tx, edge.target_task_id)) != edge.target_task_id:
            retarget(tx, task_id, edge.target_task_id, latest)


def held_up_by(tx: Tx, task_id: str) -> Iterable[str]:
    """All that waits for it, through any mix of `after` and gate edges."""
    return walk(_waiters(tx, task_id), lambda id: _waiters(tx, id))


def refuse_cycle(tx: Tx, task_id: str) -> None:
    if task_id in held_up_by(tx, task_id):
        raise Invalid(
            "That would make a cycle: the task would be part of a branch that it waits for, "
            "through a gate. Leave out an edge, or pass --chain none."
        )


def _waiters(tx: Tx, task_id: str) -> list[str]:
    rows = tx.all(
        """SELECT id FROM tasks WHERE id IN (
               SELECT task_id FROM task_edges WHERE target_task_id = :id AND kind = 'after'
               UNION ALL
               SELECT e.task_id FROM branch_members m
               JOIN task_edges e ON e.target_task_id = m.root_task_id AND e.kind = 'gate'
               WHERE m.canonical_task_id = :id
           ) AND status != 'done'
           AND NOT EXISTS (SELECT 1 FROM task_supersessions WHERE old_task_id = tasks.id)""",
        {"id": task_id},
    )
    return [row[0] for row in rows]
