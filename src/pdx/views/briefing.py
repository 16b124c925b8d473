"""What is ready, what is blocked and why, and what was just finished."""

import json
from collections.abc import Sequence
from typing import Any

from pdx.domain.times import stamp
from pdx.store.graph import edges, gate_edges
from pdx.store.transaction import Tx
from pdx.views import shapes
from pdx.views.graph import INNER_LIMIT
from pdx.views.shapes import Shape

DEFAULT_LIMIT = 25
_RECENT_SECONDS = 3600
_FREE = "blockers = 0 AND parked IS NULL"


def briefing(tx: Tx, capabilities: Sequence[str] | None, limit: int = DEFAULT_LIMIT) -> Shape:
    """Each list holds at most `limit` tasks (0 for all), and `<name>_omitted` counts the rest."""
    mine, params = "", []
    if capabilities is not None:
        mine = "AND capability IN (SELECT value FROM json_each(?))"
        params = [json.dumps(list(capabilities))]
    view = {
        **_section(tx, "ready", f"status = 'queued' AND {_FREE} {mine}", params, limit),
        **_section(tx, "blocked", f"status = 'queued' AND NOT ({_FREE}) {mine}", params, limit),
        # The `+` keeps SQLite on the index of completion times, away from all of history.
        **_section(
            tx,
            "recentlyCompleted",
            "+status = 'done' AND completed_at >= ?",
            [stamp(tx.now - _RECENT_SECONDS)],
            limit,
            order="completed_at DESC, seq DESC",
        ),
    }
    for task in view["blocked"]:
        task |= _why_blocked(tx, task["id"], INNER_LIMIT if limit else 0)
    return view


def in_progress(tx: Tx, limit: int = DEFAULT_LIMIT) -> Shape:
    return _section(tx, "inProgress", "status IN ('claimed', 'running')", [], limit)


def _section(
    tx: Tx, name: str, where: str, params: list[Any], limit: int, order: str = "seq"
) -> Shape:
    query = f"SELECT id FROM tasks WHERE {where} ORDER BY {order} LIMIT ?"
    ids = [row[0] for row in tx.all(query, [*params, limit or -1])]
    section: Shape = {name: shapes.summaries(tx, ids)}
    if 0 < limit == len(ids):
        total = tx.value(f"SELECT count(*) FROM tasks WHERE {where}", params)
        if total > limit:
            section[f"{name}_omitted"] = total - limit
    return section


def _why_blocked(tx: Tx, task_id: str, limit: int) -> Shape:
    unresolved = shapes.bounded("unresolved_dependency_ids", edges.unresolved(tx, task_id), limit)
    parked = tx.value("SELECT parked FROM tasks WHERE id = ?", [task_id])
    return {
        **unresolved,
        "gates": [shapes.gate_edge(gate, limit) for gate in gate_edges.of(tx, task_id)],
        "blockers": [
            {name: blocker[name] for name in ("id", "scope_id", "status", "scope_description")}
            for blocker in shapes.summaries(tx, unresolved["unresolved_dependency_ids"])
        ],
        **({"parked": parked} if parked else {}),
    }
