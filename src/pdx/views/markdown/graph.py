"""The graph as an indented tree, with each task under a task that it points at."""

from collections import defaultdict
from collections.abc import Iterator

from pdx.views.graph import Graph, GraphEdge, Node
from pdx.views.markdown import parts

# A long chain would otherwise be mostly spaces. Past this depth a line names its targets.
_DEEPEST_INDENT = 12
_MOST_LINKS = 5


def tree(graph: Graph) -> str:
    nodes = {node["id"]: node for node in graph["nodes"]}
    outgoing: dict[str, list[GraphEdge]] = {task_id: [] for task_id in nodes}
    for edge in graph["edges"]:
        outgoing[edge["from_task_id"]].append(edge)
    lines = []
    for task_id, parent, depth in _targets_first(outgoing):
        node = nodes[task_id]
        notes = _notes(node, outgoing[task_id], parent if depth < _DEEPEST_INDENT else None)
        entry = [f"- {parts.task_line(node)}" + (f" ({'; '.join(notes)})" if notes else "")]
        refs = [f"- {parts.artifact_line(ref)}" for ref in node["artifact_refs"]]
        entry += parts.indented(refs + parts.left_out(node.get("artifact_refs_omitted")))
        lines += parts.indented(entry, min(depth, _DEEPEST_INDENT))
    markers = [parts.marker_line(marker) for marker in graph["late_growth_markers"]]
    return "\n".join(
        [
            "# Task graph",
            "",
            *(lines or ["No task matches."]),
            *parts.left_out(graph.get("nodes_omitted")),
            *parts.section(
                "Late growth", markers + parts.left_out(graph.get("late_growth_markers_omitted"))
            ),
        ]
    )


def _targets_first(outgoing: dict[str, list[GraphEdge]]) -> Iterator[tuple[str, str | None, int]]:
    """Each task once, with its parent and depth, under the last of its targets to be shown."""
    awaited = {task: {edge["to_task_id"] for edge in edges} for task, edges in outgoing.items()}
    followers = defaultdict(list)
    for task_id, targets in awaited.items():
        for target in targets:
            followers[target].append(task_id)
    shown = set()
    # The second half starts a tree only in a cycle, which an imported store could hold.
    for start in [task_id for task_id in awaited if not awaited[task_id]] + list(awaited):
        stack: list[tuple[str, str | None, int]] = [(start, None, 0)]
        while stack:
            task_id, parent, depth = stack.pop()
            if task_id in shown:
                continue
            shown.add(task_id)
            yield task_id, parent, depth
            for follower in reversed(followers[task_id]):
                awaited[follower].discard(task_id)
                if not awaited[follower]:
                    stack.append((follower, task_id, depth + 1))


def _notes(node: Node, edges: list[GraphEdge], parent: str | None) -> list[str]:
    """What the line's place in the tree does not already say."""
    links = [
        parts.gate_words(edge["to_task_id"], edge["state"])
        if edge["kind"] == "gate"
        else f"{edge['kind']} {edge['to_task_id']}"
        for edge in edges
        if (edge["kind"], edge["to_task_id"]) != ("after", parent)
    ]
    notes = links[:_MOST_LINKS]
    if len(links) > _MOST_LINKS:
        notes.append(f"{len(links) - _MOST_LINKS:,} more links")
    if node["status"] == "queued" and not node["claimable"]:
        notes.insert(0, "blocked")
    if node["superseded_by_task_id"]:
        notes.append(f"superseded by {node['superseded_by_task_id']}")
    if "requirement_status" in node and (missing := node["requirement_status"]["missing_required"]):
        notes.append(f"still needs artifacts: {', '.join(missing)}")
    return notes
