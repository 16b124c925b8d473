"""One task, with everything that bears on it."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NotRequired, TypedDict

from pdx.domain.records import EdgeKind, Task
from pdx.store.graph import alerts, artifacts, edges, gate_edges
from pdx.store.records import tasks
from pdx.store.reports.connections import incoming, oldest_first
from pdx.store.reports.summaries import TaskDetail, TaskSummary, details, summaries
from pdx.store.transaction import Tx
from pdx.views import shapes


class InspectedTask(TaskDetail, shapes.Parked, shapes.Unresolved):
    claimable: bool
    gates: list[shapes.GateEdgeShape]


class LinkedTask(TaskSummary):
    source_kind: EdgeKind


class Evidence(shapes.ArtifactRef):
    body: str
    created_at: str


class History(TypedDict):
    supersedes: str | None
    superseded_by: str | None
    artifacts: list[Evidence]


class Ancestor(History):
    depth: int
    via_task_ids: list[str]
    task: InspectedTask


class Inspection(History):
    task: InspectedTask
    dependencies: list[TaskDetail]
    dependencies_omitted: NotRequired[int]
    dependents: list[TaskDetail]
    dependents_omitted: NotRequired[int]
    source: LinkedTask | None
    attached_context: list[LinkedTask]
    attached_context_omitted: NotRequired[int]
    lineage: list[Ancestor]
    lineage_omitted: NotRequired[int]
    repair_alert_kind: str | None
    late_growth_markers: list[gate_edges.Marker]


def whole_artifact(tx: Tx, artifact_id: str) -> shapes.ArtifactWithBody:
    found = artifacts.get(tx, artifact_id)
    about = shapes.artifact(found, artifacts.image_of(tx, found))
    return {**about, "body": artifacts.body(tx, found.id)}


def inspect(tx: Tx, task: Task, limit: int = 0) -> Inspection:
    """Each list of other tasks holds at most `limit` of them, or all for 0."""
    outgoing = edges.outgoing(tx, task.id)
    targets = oldest_first(tx, [edge.target_task_id for edge in outgoing if edge.kind == "after"])
    sources = {e.target_task_id: e.kind for e in outgoing if e.kind in ("about", "repair")}
    attached = incoming(tx, task.id, "about", "repair")
    depths, via = _ancestors(tx, task.id)
    # The lists are cut as ids, so that no body is read only to be dropped.
    dependencies, dependencies_omitted = shapes.cut(targets, limit)
    dependents, dependents_omitted = shapes.cut(list(incoming(tx, task.id, "after")), limit)
    context, context_omitted = shapes.cut(list(attached), limit)
    lineage, lineage_omitted = shapes.cut(list(depths), limit)
    farthest_first = sorted(oldest_first(tx, lineage), key=lambda ancestor: -depths[ancestor])
    view: Inspection = {
        "task": _inspected(tx, task, limit),
        "dependencies": details(tx, dependencies),
        "dependencies_omitted": dependencies_omitted,
        "dependents": details(tx, dependents),
        "dependents_omitted": dependents_omitted,
        "source": next(iter(_linked(tx, list(sources), sources)), None),
        "attached_context": _linked(tx, context, attached),
        "attached_context_omitted": context_omitted,
        "lineage": [
            {
                "depth": depths[ancestor],
                "via_task_ids": oldest_first(tx, via[ancestor]),
                "task": _inspected(tx, tasks.get(tx, ancestor), limit),
                **_history(tx, ancestor),
            }
            for ancestor in farthest_first
        ],
        "lineage_omitted": lineage_omitted,
        **_history(tx, task.id),
        "repair_alert_kind": alerts.kind_of(tx, task.id),
        "late_growth_markers": gate_edges.markers(tx, task.id),
    }
    return shapes.trimmed(view)


def _inspected(tx: Tx, task: Task, limit: int) -> InspectedTask:
    return {
        **details(tx, [task.id])[0],
        "claimable": task.claimable,
        **shapes.parked(task),
        **shapes.unresolved(edges.unresolved(tx, task.id), limit),
        "gates": [shapes.gate_edge(gate, limit) for gate in gate_edges.of(tx, task.id)],
    }


def _linked(tx: Tx, ids: list[str], kinds: Mapping[str, EdgeKind]) -> list[LinkedTask]:
    return [{**task, "source_kind": kinds[task["id"]]} for task in summaries(tx, ids)]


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


def _history(tx: Tx, task_id: str) -> History:
    attached = artifacts.listing(tx, task_id, active_only=True)
    images = artifacts.images(tx, task_id) if attached else {}
    return {
        "supersedes": edges.replaced(tx, task_id),
        "superseded_by": edges.replacement(tx, task_id),
        "artifacts": [
            {
                **shapes.artifact_ref(artifact, images.get(artifact.id)),
                "body": artifacts.body(tx, artifact.id),
                "created_at": artifact.created_at,
            }
            for artifact in attached
        ],
    }
