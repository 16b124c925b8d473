"""Puts tasks into the graph, keeping the branch of every gate edge's target up to date.

A branch is walked once, when a gate edge first names it. After that a new task inherits its
targets' branches, so an enqueue costs the same at any depth.
"""

from collections.abc import Sequence

from pdx.domain.errors import Invalid
from pdx.domain.graph import walk
from pdx.domain.records import BROKEN, Edge
from pdx.store.graph import blockers, edges, gate_edges, priorities
from pdx.store.records import tasks
from pdx.store.transaction import Tx


def attach(
    tx: Tx, task_id: str, new_edges: Sequence[Edge], run_id: str, *, urgent: bool = False
) -> None:
    """Give a new task its edges. An `urgent` one may join a branch despite late growth."""
    if not new_edges:
        return
    joined = {
        root_id: edge
        for edge in new_edges
        if edge.kind != "gate"
        for root_id in blockers.roots(tx, edge.target_task_id)
    }
    for root_id, edge in joined.items():
        gate_edges.note_growth(
            tx,
            root_id,
            run_id,
            urgent,
            mutation_kind="edge_inserted",
            edge_task_id=task_id,
            edge_target_task_id=edge.target_task_id,
            edge_kind=edge.kind,
        )
        if blockers.is_clear(tx, root_id):
            blockers.shift(tx, root_id, "gate", +1)
        _add_member(tx, root_id, task_id, task_id)
    edges.insert(tx, task_id, new_edges, run_id)
    for edge in new_edges:
        if edge.kind == "gate":
            _gate_on(tx, task_id, edge.target_task_id)
    # With one edge it waits for nothing that the gates over it did not wait for already.
    if joined and len(new_edges) > 1:
        edges.refuse_cycle(tx, task_id)
    blockers.recount(tx, task_id)
    priorities.refresh(tx, task_id)


def add_gate_edge(tx: Tx, task_id: str, target_id: str, run_id: str) -> None:
    """Make a task that is not held or done wait for one more branch. A cycle changes nothing."""
    task = tasks.get(tx, task_id)
    if task.status not in ("queued", *BROKEN):
        raise Invalid(f"{task.id} is {task.status}, so it is too late for it to wait for more.")
    edge = Edge("gate", edges.canonical(tx, tasks.get(tx, target_id).id))
    if edge in edges.outgoing(tx, task.id):
        return
    with tx.savepoint():
        edges.insert(tx, task.id, [edge], run_id)
        _gate_on(tx, task.id, edge.target_task_id)
        edges.refuse_cycle(tx, task.id)
    blockers.recount(tx, task.id)
    priorities.refresh(tx, task.id)
    tasks.record(
        tx, "task.gate_added", task, actor_run_id=run_id, target_task_id=edge.target_task_id
    )


def substitute(tx: Tx, old_id: str, new_id: str, run_id: str) -> None:
    """Put a replacement in the old task's place in every branch."""
    rejoin(tx, old_id)
    for root_id in blockers.roots(tx, old_id):
        gate_edges.note_growth(
            tx,
            root_id,
            run_id,
            False,
            mutation_kind="supersession",
            superseded_task_id=old_id,
            replacement_task_id=new_id,
        )
    for column in ("canonical_task_id", "root_task_id"):
        tx.run(f"UPDATE branch_members SET {column} = ? WHERE {column} = ?", (new_id, old_id))


def leave(tx: Tx, root_id: str, task_id: str) -> None:
    """A dropped task no longer holds up this branch."""
    sql = """UPDATE branch_members SET done = 1
             WHERE root_task_id = ? AND canonical_task_id = ? AND done = 0"""
    if tx.run(sql, (root_id, task_id)):
        tx.event("branch.left", task_id=task_id, root_task_id=root_id)
        if blockers.is_clear(tx, root_id):
            blockers.shift(tx, root_id, "gate", -1)


def rejoin(tx: Tx, task_id: str) -> None:
    """A task that is not done is wanted again, so it holds up each branch that it had left."""
    left = "canonical_task_id = ? AND done = 1"
    for (root_id,) in tx.all(f"SELECT root_task_id FROM branch_members WHERE {left}", (task_id,)):
        tx.event("branch.rejoined", task_id=task_id, root_task_id=root_id)
        if blockers.is_clear(tx, root_id):
            blockers.shift(tx, root_id, "gate", +1)
    tx.run(f"UPDATE branch_members SET done = 0 WHERE {left}", (task_id,))


def track(tx: Tx, root_id: str) -> None:
    """Start keeping the branch of a task that is not superseded."""
    if tx.one("SELECT 1 FROM branch_members WHERE root_task_id = ?", (root_id,)):
        return
    for task_id in walk([root_id], lambda id: _attached(tx, id)):
        _add_member(tx, root_id, task_id, edges.canonical(tx, task_id))


def _gate_on(tx: Tx, task_id: str, root_id: str) -> None:
    track(tx, root_id)
    if root_id in blockers.roots(tx, task_id):
        raise Invalid(
            f"A task cannot gate on {root_id} and also belong to its branch: that is a cycle. "
            "Leave out the edge into that branch, or pass --chain none."
        )


def _attached(tx: Tx, task_id: str) -> list[str]:
    rows = tx.all(
        """SELECT task_id FROM task_edges WHERE target_task_id = :id AND kind != 'gate'
           UNION ALL SELECT new_task_id FROM task_supersessions WHERE old_task_id = :id
           UNION ALL SELECT old_task_id FROM task_supersessions WHERE new_task_id = :id""",
        {"id": task_id},
    )
    return [row[0] for row in rows]


def _add_member(tx: Tx, root_id: str, task_id: str, canonical_id: str) -> None:
    tx.run(
        """INSERT OR IGNORE INTO branch_members (root_task_id, task_id, canonical_task_id, done)
           SELECT ?, ?, id, status = 'done' FROM tasks WHERE id = ?""",
        (root_id, task_id, canonical_id),
    )
