"""One task, with everything that bears on it."""

from collections import defaultdict
from collections.abc import Mapping

from pdx.domain.records import Task
from pdx.store.graph import alerts, artifacts, edges, gate_edges
from pdx.store.transaction import Tx
from pdx.views import shapes
from pdx.views.shapes import Shape


def inspect(tx: Tx, task: Task, limit: int = 0) -> Shape:
    """Each list of other tasks holds at most `limit` of them, or all for 0."""
    outgoing = edges.outgoing(tx, task.id)
    targets = [edge.target_task_id for edge in outgoing if edge.kind == "after"]
    sources = {e.target_task_id: e.kind for e in outgoing if e.kind in ("about", "repair")}
    attached = _incoming(tx, task.id, "about", "repair")
    depths, via = _ancestors(tx, task.id)
    view = {
        "task": {
            **shapes.details(tx, [task.id])[0],
            "claimable": task.claimable,
            **({"parked": task.parked} if task.parked else {}),
            **shapes.bounded("unresolved_dependency_ids", edges.unresolved(tx, task.id), limit),
            "gates": [shapes.gate_edge(gate, limit) for gate in gate_edges.of(tx, task.id)],
        },
        **shapes.bounded("dependencies", targets, limit),
        **shapes.bounded("dependents", list(_incoming(tx, task.id, "after")), limit),
        "source": next(iter(_linked(tx, list(sources), sources)), None),
        **shapes.bounded("attached_context", list(attached), limit),
        **shapes.bounded("lineage", list(depths), limit),
        **_history(tx, task.id),
        "repair_alert_kind": alerts.kind_of(tx, task.id),
        "late_growth_markers": gate_edges.markers(tx, task.id),
    }
    # The lists were cut as ids, so that no body is read only to be dropped.
    view["dependencies"] = shapes.details(tx, view["dependencies"])
    view["dependents"] = shapes.details(tx, view["dependents"])
    view["attached_context"] = _linked(tx, view["attached_context"], attached)
    oldest_first = sorted(view["lineage"], key=lambda ancestor: -depths[ancestor])
    view["lineage"] = [
        {
            "depth": depths[ancestor["id"]],
            "via_task_ids": via[ancestor["id"]],
            "task": ancestor,
            **_history(tx, ancestor["id"]),
        }
        for ancestor in shapes.details(tx, oldest_first)
    ]
    return view


def _incoming(tx: Tx, task_id: str, *kinds: str) -> dict[str, str]:
    """The tasks that point at this one, oldest first, each with the kind of its edge."""
    rows = tx.all(
        "SELECT e.task_id, e.kind FROM task_edges e JOIN tasks t ON t.id = e.task_id "
        f"WHERE e.target_task_id = ? AND e.kind IN ({', '.join('?' * len(kinds))}) ORDER BY t.seq",
        [task_id, *kinds],
    )
    return {row["task_id"]: row["kind"] for row in rows}


def _linked(tx: Tx, ids: list[str], kinds: Mapping[str, str]) -> list[Shape]:
    return [{**task, "source_kind": kinds[task["id"]]} for task in shapes.summaries(tx, ids)]


def _ancestors(tx: Tx, task_id: str) -> tuple[dict[str, int], dict[str, list[str]]]:
    """Each `after` ancestor's distance, nearest first, and the tasks that it is reached through."""
    depths = {task_id: 0}
    via: dict[str, list[str]] = defaultdict(list)
    reached = [task_id]
    for child in reached:
        for edge in edges.outgoing(tx, child):
            if edge.kind != "after":
                continue
            if edge.target_task_id not in depths:
                depths[edge.target_task_id] = depths[child] + 1
                reached.append(edge.target_task_id)
            if depths[edge.target_task_id] == depths[child] + 1:
                via[edge.target_task_id].append(child)
    del depths[task_id]
    return depths, via


def _history(tx: Tx, task_id: str) -> Shape:
    return {
        "supersedes": edges.replaced(tx, task_id),
        "superseded_by": edges.replacement(tx, task_id),
        "artifacts": [
            {
                "id": artifact.id,
                "kind": artifact.kind,
                "title": artifact.title,
                "body": artifacts.body(tx, artifact.id),
                "created_at": artifact.created_at,
            }
            for artifact in artifacts.listing(tx, task_id, active_only=True)
        ],
    }
