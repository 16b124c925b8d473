"""One chain: its rows in order, and the edges between them."""

from pdx.config.load import Config
from pdx.store.records import runs, tasks
from pdx.store.reports import connections, listings
from pdx.store.transaction import Tx
from pdx.views.overview import agents
from pdx.views.overview.rows import Rows
from pdx.views.overview.shapes import (
    Chain,
)

LIMIT = 1000


def chain(tx: Tx, config: Config, task_id: str, limit: int = LIMIT) -> Chain:
    """The chain that a task is in, with whatever it waits for in other chains."""
    root = tasks.get(tx, tasks.get(tx, task_id).chain_id)
    members = listings.chain_members(tx, root.id)
    kept = members[:limit]
    edges = connections.links_from(tx, kept)
    targets = (edge["to_task_id"] for edge in edges)
    maker = Rows(tx, config)
    rows = sorted(maker.of(dict.fromkeys([*kept, *targets])), key=lambda r: r["seq"])
    for run in (row["run"] for row in rows if row["run"]):
        wrote = runs.get(tx, run["id"]) if run["files_written"] else None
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
