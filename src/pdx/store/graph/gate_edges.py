"""Gate edges: their state, the snapshot that a claim takes, and growth that comes after it."""

import os
from typing import TypedDict

from pdx.domain.errors import Invalid
from pdx.domain.graph import gate_edge_state, walk
from pdx.domain.records import TERMINAL, GateEdge, Member, Task
from pdx.store.graph import edges
from pdx.store.records import tasks
from pdx.store.transaction import Tx

# The table has one row for a task and all its replacements. Each of them is a member under its own
# name if it is the target, or has an edge into the branch. One that was dropped has left it.
_MEMBERS = """
WITH RECURSIVE named(id, canonical, done) AS (
    SELECT canonical_task_id, canonical_task_id, done FROM branch_members WHERE root_task_id = :root
    UNION ALL
    SELECT old_task_id, canonical, done FROM named JOIN task_supersessions ON new_task_id = id
)
SELECT n.id, n.canonical, t.status
FROM named n JOIN tasks t ON t.id = n.canonical JOIN tasks own ON own.id = n.id
WHERE (NOT n.done OR t.status = 'done') AND (n.id = :target OR EXISTS (
    SELECT 1 FROM task_edges
    WHERE task_id = n.id AND kind != 'gate' AND +target_task_id IN (SELECT id FROM named)))
ORDER BY t.seq, own.seq
"""


class Marker(TypedDict):
    """A branch changed after a task had passed its gate edge on it."""

    id: str
    gate_task_id: str
    gate_target_task_id: str
    gate_claim_sequence: int
    gate_attempt: int
    mutation_kind: str
    edge_task_id: str | None
    edge_target_task_id: str | None
    edge_kind: str | None
    superseded_task_id: str | None
    replacement_task_id: str | None
    created_by_run_id: str
    created_at: str


def to(tx: Tx, target_id: str) -> GateEdge:
    """The state of any gate edge to this target."""
    rows = tx.all(_MEMBERS, {"target": target_id, "root": edges.canonical(tx, target_id)})
    members = [Member(*row) for row in rows]
    return GateEdge(target_id, gate_edge_state(member.status for member in members), members)


def of(tx: Tx, task_id: str) -> list[GateEdge]:
    sql = "SELECT target_task_id FROM task_edges WHERE task_id = ? AND kind = 'gate' ORDER BY rowid"
    return [to(tx, row[0]) for row in tx.all(sql, (task_id,))]


def markers(tx: Tx, task_id: str) -> list[Marker]:
    """Late growth in which this task had any part, oldest first."""
    rows = tx.all(
        """SELECT * FROM task_gate_late_growth_markers
           WHERE ? IN (gate_task_id, gate_target_task_id, edge_task_id, edge_target_task_id,
                       superseded_task_id, replacement_task_id) ORDER BY rowid""",
        (task_id,),
    )
    return [
        {
            "id": row["id"],
            "gate_task_id": row["gate_task_id"],
            "gate_target_task_id": row["gate_target_task_id"],
            "gate_claim_sequence": row["gate_claim_sequence"],
            "gate_attempt": row["gate_attempt"],
            "mutation_kind": row["mutation_kind"],
            "edge_task_id": row["edge_task_id"],
            "edge_target_task_id": row["edge_target_task_id"],
            "edge_kind": row["edge_kind"],
            "superseded_task_id": row["superseded_task_id"],
            "replacement_task_id": row["replacement_task_id"],
            "created_by_run_id": row["created_by_run_id"],
            "created_at": row["created_at"],
        }
        for row in rows
    ]


def release(tx: Tx, task: Task, run_id: str) -> None:
    """Record what each gate edge of a task that was just claimed had waited for."""
    for passed in of(tx, task.id):
        key = {"target_task_id": passed.target_task_id, "claim_sequence": task.claim_sequence}
        tx.insert(
            "task_gate_releases",
            task_id=task.id,
            attempt=task.attempts,
            fencing_token=task.fencing_token,
            released_by_run_id=run_id,
            released_at=tx.stamp,
            **key,
        )
        for member in passed.members:
            tx.insert(
                "task_gate_release_members",
                task_id=task.id,
                member_task_id=member.task_id,
                canonical_task_id=member.canonical_task_id,
                status_at_release=member.status,
                **key,
            )
        tasks.record(tx, "task.gate_released", task, run_id=run_id, actor_run_id=run_id, **key)


def note_growth(tx: Tx, root_id: str, run_id: str, urgent: bool, **change: str) -> None:
    """A branch is about to change. If that is late growth, refuse it or leave a marker."""
    releases = tx.all(
        """SELECT task_id, max(claim_sequence) AS claim_sequence, attempt
           FROM task_gate_releases WHERE target_task_id = ? GROUP BY task_id""",
        (root_id,),
    )
    for released in releases:
        if not urgent and (busy := _unfinished_downstream(tx, released["task_id"])):
            raise Invalid(
                f"Late growth: {released['task_id']} has passed its gate on the branch of "
                f"{root_id}, and {busy} still relies on that. Wait for it to end, or queue the "
                "work outside the branch with --chain none and no edge into it."
            )
        tx.insert(
            "task_gate_late_growth_markers",
            id=f"marker_{os.urandom(8).hex()}",
            gate_task_id=released["task_id"],
            gate_target_task_id=root_id,
            gate_claim_sequence=released["claim_sequence"],
            gate_attempt=released["attempt"],
            created_by_run_id=run_id,
            created_at=tx.stamp,
            **change,
        )


def _unfinished_downstream(tx: Tx, task_id: str) -> str | None:
    def followers(id: str) -> list[str]:
        # A task that has not passed its own gate edge yet relies on nothing.
        rows = tx.all(
            """SELECT task_id FROM task_edges e WHERE target_task_id = :id AND (kind != 'gate'
                   OR EXISTS (SELECT 1 FROM task_gate_releases r
                              WHERE r.task_id = e.task_id AND r.target_task_id = :id))
               UNION ALL SELECT new_task_id FROM task_supersessions WHERE old_task_id = :id""",
            {"id": id},
        )
        return [row[0] for row in rows]

    downstream = walk([task_id], followers)
    return next((id for id in downstream if tasks.get(tx, id).status not in TERMINAL), None)
