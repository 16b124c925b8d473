"""Freeing the landing of work that stopped short, when the person wants it as it stands."""

from pdx.domain.records import Edge
from pdx.store.graph import blockers, edges
from pdx.store.transaction import Tx


def stop_waiting_for_cancelled(tx: Tx, land_id: str, run_id: str) -> None:
    for edge in edges.outgoing(tx, land_id):
        if blockers.is_given_up(tx, edge):
            edges.loosen(tx, land_id, edge, run_id)
    blockers.recount(tx, land_id)


def stop_waiting_for(tx: Tx, land_id: str, task_id: str, run_id: str) -> None:
    edges.loosen(tx, land_id, Edge("gate", task_id), run_id)
    blockers.recount(tx, land_id)


def chain_of(tx: Tx, scope_id: str) -> str | None:
    """That of the latest work in a worktree."""
    sql = "SELECT chain_id FROM tasks WHERE scope_id = ? ORDER BY seq DESC LIMIT 1"
    chain_id: str | None = tx.value(sql, (scope_id,))
    return chain_id
