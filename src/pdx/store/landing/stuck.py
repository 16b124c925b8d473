"""Freeing the landing of work that stopped short, when the person wants it as it stands."""

from pdx.store.graph import blockers, gate_edges
from pdx.store.transaction import Tx


def stop_waiting_for_cancelled(tx: Tx, land_id: str) -> None:
    """Take away each gate edge that cancelled work keeps shut for good."""
    for gate in gate_edges.of(tx, land_id):
        if any(member.status == "cancelled" for member in gate.members):
            tx.run(
                "DELETE FROM task_edges WHERE task_id = ? AND target_task_id = ? AND kind = 'gate'",
                (land_id, gate.target_task_id),
            )
    blockers.recount(tx, land_id)


def chain_of(tx: Tx, scope_id: str) -> str | None:
    """That of the latest work in a worktree."""
    sql = "SELECT chain_id FROM tasks WHERE scope_id = ? ORDER BY seq DESC LIMIT 1"
    chain_id: str | None = tx.value(sql, (scope_id,))
    return chain_id
