"""One chain: its rows in order, and the edges between them."""

import json

from pdx.config.load import Config
from pdx.store.records import runs, tasks
from pdx.store.transaction import Tx
from pdx.views.overview import agents
from pdx.views.overview.rows import Rows
from pdx.views.shapes import Shape

LIMIT = 1000
_EDGES = """
    SELECT task_id, target_task_id, kind FROM task_edges
    WHERE task_id IN (SELECT value FROM json_each(:ids))
    UNION ALL SELECT new_task_id, old_task_id, 'supersedes' FROM task_supersessions
    WHERE new_task_id IN (SELECT value FROM json_each(:ids))
"""


def chain(tx: Tx, config: Config, task_id: str, limit: int = LIMIT) -> Shape:
    """The chain that a task is in, with whatever it waits for in other chains."""
    root = tasks.get(tx, tasks.get(tx, task_id).chain_id)
    members = [
        row[0] for row in tx.all("SELECT id FROM tasks WHERE chain_id = ? ORDER BY seq", (root.id,))
    ]
    kept = members[:limit]
    edges = [
        {"from_task_id": source, "to_task_id": target, "kind": kind}
        for source, target, kind in tx.all(_EDGES, {"ids": json.dumps(kept)})
    ]
    targets = (edge["to_task_id"] for edge in edges)
    maker = Rows(tx, config)
    rows = sorted(maker.of(dict.fromkeys([*kept, *targets])), key=lambda r: r["seq"])
    for run in (row["run"] for row in rows if row["run"]):
        wrote = run["files_written"] and runs.get(tx, run["id"])
        run["files"] = agents.tree(tx, wrote, maker.clashes) if wrote else []
    order = {row["id"]: row["seq"] for row in rows}
    edges = [edge for edge in edges if edge["to_task_id"] in order]
    edges.sort(key=lambda e: (order[e["from_task_id"]], order[e["to_task_id"]], e["kind"]))
    return {
        "chain_id": root.id,
        "title": next((row["title"] for row in rows if row["id"] == root.id), root.id),
        "tasks": rows,
        "tasks_omitted": len(members) - len(kept),
        "edges": edges,
    }


def latest(tx: Tx, most: int = 50) -> dict[str, str]:
    """The id and title of the chains that were added to last."""
    rows = tx.all(
        """SELECT root.id, root.title
           FROM (SELECT chain_id, seq FROM tasks ORDER BY seq DESC LIMIT ?) AS recent
           JOIN tasks root ON root.id = recent.chain_id ORDER BY recent.seq DESC""",
        (most * 10,),
    )
    return dict(list({row[0]: row[1] for row in rows}.items())[:most])
