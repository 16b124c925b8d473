"""A part of the task graph: the tasks that were asked for, and all that is connected to them."""

from collections.abc import Iterator, Sequence
from functools import cache
from operator import itemgetter
from typing import NotRequired, TypedDict

from pdx.domain.records import HELD, GateEdgeState, Task
from pdx.domain.roles import ArtifactRule
from pdx.store.graph import artifacts, edges, gate_edges
from pdx.store.records import tasks
from pdx.store.reports.connections import Link, Selection, reached
from pdx.store.reports.summaries import TaskSummary, summaries
from pdx.store.transaction import Tx
from pdx.views import shapes

DEFAULT_LIMIT = 100
# In a bounded view, the longest that a list inside one task or edge may be.
INNER_LIMIT = 10
_EDGE_ORDER = itemgetter("kind", "from_task_id", "to_task_id")


class Selector(TypedDict):
    kind: str
    value: NotRequired[str]


class Requirements(TypedDict):
    missing_required: list[str]


class UnderContract(TypedDict):
    requirement_status: NotRequired[Requirements]


class Node(TaskSummary, shapes.Unresolved, UnderContract):
    claimable: bool
    supersedes_task_id: str | None
    superseded_by_task_id: str | None
    preview: str
    artifact_refs: list[shapes.ArtifactRef]
    artifact_refs_omitted: NotRequired[int]


class GraphEdge(Link, total=False):
    # Of an `after` edge.
    satisfied: bool
    # Of a gate edge.
    state: GateEdgeState
    members: list[shapes.MemberShape]
    members_omitted: int


class Graph(TypedDict):
    selector: Selector
    nodes: list[Node]
    nodes_omitted: NotRequired[int]
    edges: list[GraphEdge]
    late_growth_markers: list[gate_edges.Marker]
    late_growth_markers_omitted: NotRequired[int]


def graph(
    tx: Tx, selection: Selection, contract: Sequence[ArtifactRule] = (), limit: int = DEFAULT_LIMIT
) -> Graph:
    """At most `limit` tasks (0 for all). If there were more, `nodes_omitted` says how many."""
    kept, omitted = reached(tx, selection, limit)
    shown = sorted((tasks.get(tx, task_id) for task_id in kept), key=lambda t: t.seq)
    inner = INNER_LIMIT if limit else 0
    nodes = [
        _node(tx, summary, task, contract, inner)
        for summary, task in zip(summaries(tx, [task.id for task in shown]), shown, strict=True)
    ]
    by_id = {marker["id"]: marker for task in shown for marker in gate_edges.markers(tx, task.id)}
    markers, markers_omitted = shapes.cut(list(by_id.values()), limit)
    selector: Selector = {"kind": selection.kind}
    if selection.value is not None:
        selector["value"] = selection.value
    view: Graph = {
        "selector": selector,
        "nodes": nodes,
        "nodes_omitted": omitted,
        "edges": sorted(_edges(tx, nodes, inner), key=_EDGE_ORDER),
        "late_growth_markers": markers,
        "late_growth_markers_omitted": markers_omitted,
    }
    return shapes.trimmed(view)


def _node(
    tx: Tx, summary: TaskSummary, task: Task, contract: Sequence[ArtifactRule], inner: int
) -> Node:
    active, omitted = shapes.cut(artifacts.listing(tx, task.id, active_only=True), inner)
    node: Node = {
        **summary,
        "claimable": task.claimable,
        **shapes.unresolved(edges.unresolved(tx, task.id), inner),
        "supersedes_task_id": edges.replaced(tx, task.id),
        "superseded_by_task_id": edges.replacement(tx, task.id),
        "preview": task.title,
        "artifact_refs": [shapes.artifact_ref(each) for each in active],
        "artifact_refs_omitted": omitted,
        **_under_contract(tx, task, contract),
    }
    return shapes.trimmed(node)


def _under_contract(tx: Tx, task: Task, contract: Sequence[ArtifactRule]) -> UnderContract:
    required = any(rule.required and rule.capability == task.capability for rule in contract)
    if required and task.status in HELD:
        return {"requirement_status": {"missing_required": artifacts.missing(tx, task, contract)}}
    return {}


def _edges(tx: Tx, nodes: list[Node], inner: int) -> Iterator[GraphEdge]:
    """Those with both ends in view."""
    statuses = {node["id"]: node["status"] for node in nodes}

    @cache
    def branch_of(target: str) -> shapes.BranchState:
        return shapes.branch_state(gate_edges.to(tx, target), inner)

    for node in nodes:
        for edge in edges.outgoing(tx, node["id"]):
            if (target := edge.target_task_id) not in statuses:
                continue
            link: GraphEdge = {"kind": edge.kind, "from_task_id": node["id"], "to_task_id": target}
            if edge.kind == "after":
                link["satisfied"] = statuses[target] == "done"
            yield {**link, **branch_of(target)} if edge.kind == "gate" else link
        if (replaced := node["supersedes_task_id"]) and replaced in statuses:
            yield {"kind": "supersedes", "from_task_id": node["id"], "to_task_id": replaced}
