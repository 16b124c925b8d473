"""Keeps `tasks.blockers` true, so that finding claimable work never walks the graph.

`done` is final, so a count falls only when a task is done, and rises only when a branch grows.
"""

from pdx.domain.records import Edge
from pdx.store.transaction import Tx

_UNFINISHED = (
    "SELECT 1 FROM branch_members INDEXED BY branch_members_unfinished "
    "WHERE root_task_id = {} AND done = 0"
)


def is_clear(tx: Tx, root_id: str) -> bool:
    return tx.one(_UNFINISHED.format("?"), (root_id,)) is None


def is_given_up(tx: Tx, edge: Edge) -> bool:
    """Whether the edge waits for a cancelled task, and so for ever."""
    waited = {
        "after": "id = :id",
        "gate": "id IN (SELECT canonical_task_id FROM branch_members "
        "WHERE root_task_id = :id AND done = 0)",
    }.get(edge.kind)
    sql = f"SELECT 1 FROM tasks WHERE {waited} AND +status = 'cancelled'"
    return bool(waited and tx.one(sql, {"id": edge.target_task_id}))


def recount(tx: Tx, task_id: str) -> None:
    tx.run(
        f"""UPDATE tasks SET blockers = (
                SELECT count(*) FROM task_edges e JOIN tasks t ON t.id = e.target_task_id
                WHERE e.task_id = :id AND CASE e.kind
                    WHEN 'after' THEN t.status != 'done'
                    WHEN 'gate' THEN t.status != 'done' OR EXISTS ({_UNFINISHED.format("t.id")})
                END
            ) WHERE id = :id""",
        {"id": task_id},
    )


def shift(tx: Tx, target_id: str, kind: str, by: int) -> None:
    """Change the count of every task with this kind of edge to the target."""
    tx.run(
        """UPDATE tasks SET blockers = blockers + ? WHERE id IN
           (SELECT task_id FROM task_edges WHERE target_task_id = ? AND kind = ?)""",
        (by, target_id, kind),
    )


def lift(tx: Tx, task_id: str) -> None:
    """A task has just become done."""
    shift(tx, task_id, "after", -1)
    tx.run("UPDATE branch_members SET done = 1 WHERE canonical_task_id = ?", (task_id,))
    for root_id in roots(tx, task_id):
        if is_clear(tx, root_id):
            shift(tx, root_id, "gate", -1)


def roots(tx: Tx, task_id: str) -> list[str]:
    """The gate targets whose branches hold this task."""
    sql = "SELECT root_task_id FROM branch_members WHERE canonical_task_id = ?"
    return [row[0] for row in tx.all(sql, (task_id,))]
