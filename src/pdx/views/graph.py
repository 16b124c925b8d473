"""A part of the task graph: the tasks that were asked for, and all that is connected to them."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

from pdx.domain.graph import walk
from pdx.domain.records import HELD
from pdx.domain.roles import ArtifactRule
from pdx.domain.times import stamp
from pdx.store.graph import artifacts, edges, gate_edges
from pdx.store.records import tasks
from pdx.store.transaction import Tx
from pdx.views import shapes
from pdx.views.shapes import Shape

DEFAULT_LIMIT = 100
# In a bounded view, the longest that a list inside one task or edge may be.
INNER_LIMIT = 10
_CANCELLED_FADES_AFTER = 3600

# The recursion runs on SQLite's own queue, breadth first, so it yields the nearest tasks first.
_CONNECTED = """
WITH RECURSIVE reached(id) AS (
    SELECT value FROM json_each(?)
    UNION SELECT target_task_id FROM reached JOIN task_edges ON task_id = reached.id
    UNION SELECT task_id FROM reached JOIN task_edges ON target_task_id = reached.id
    UNION SELECT new_task_id FROM reached JOIN task_supersessions ON old_task_id = reached.id
    UNION SELECT old_task_id FROM reached JOIN task_supersessions ON new_task_id = reached.id
) SELECT id FROM reached
"""
_NEIGHBOURS = """
WITH given(id) AS (SELECT value FROM json_each(?))
SELECT id, target_task_id FROM given CROSS JOIN task_edges ON task_id = id
UNION ALL SELECT id, task_id FROM given CROSS JOIN task_edges ON target_task_id = id
UNION ALL SELECT id, new_task_id FROM given CROSS JOIN task_supersessions ON old_task_id = id
UNION ALL SELECT id, old_task_id FROM given CROSS JOIN task_supersessions ON new_task_id = id
"""
# What moves, then what could, then what is broken or waits, and finished work last.
_URGENCY = """
CASE WHEN status IN ('claimed', 'running') THEN 0
     WHEN status = 'queued' AND blockers = 0 THEN 1
     WHEN status IN ('failed', 'dead_letter') THEN 2
     WHEN status = 'queued' THEN 3 ELSE 4 END,
CASE status WHEN 'queued' THEN seq ELSE -seq END
"""


@dataclass(frozen=True)
class Selection:
    """Which tasks seed the graph. Statuses are alternatives; every other test must hold."""

    kind: Literal["task", "scope", "all"]
    value: str | None = None
    statuses: Sequence[str] = ()
    search: Sequence[str] = ()
    since: float | None = None


def graph(
    tx: Tx, selection: Selection, contract: Sequence[ArtifactRule] = (), limit: int = DEFAULT_LIMIT
) -> Shape:
    """At most `limit` tasks (0 for all). If there were more, `nodes_omitted` says how many."""
    kept = _reached(tx, selection, limit)
    shown = sorted((tasks.get(tx, task_id) for task_id in kept["nodes"]), key=lambda t: t.seq)
    inner = INNER_LIMIT if limit else 0
    nodes = shapes.summaries(tx, [task.id for task in shown])
    for node, task in zip(nodes, shown, strict=True):
        active = artifacts.listing(tx, task.id, active_only=True)
        refs = [{"id": ref.id, "kind": ref.kind, "title": ref.title} for ref in active]
        node |= {
            "claimable": task.claimable,
            **shapes.bounded("unresolved_dependency_ids", edges.unresolved(tx, task.id), inner),
            "supersedes_task_id": edges.replaced(tx, task.id),
            "superseded_by_task_id": edges.replacement(tx, task.id),
            "preview": task.title,
            **shapes.bounded("artifact_refs", refs, inner),
        }
        required = any(rule.required and rule.capability == task.capability for rule in contract)
        if required and task.status in HELD:
            node["requirement_status"] = {"missing_required": artifacts.missing(tx, task, contract)}
    markers = {marker["id"]: marker for task in shown for marker in gate_edges.markers(tx, task.id)}
    value = {} if selection.value is None else {"value": selection.value}
    return {
        "selector": {"kind": selection.kind, **value},
        **kept,
        "nodes": nodes,
        "edges": _edges(tx, nodes, inner),
        **shapes.bounded("late_growth_markers", list(markers.values()), limit),
    }


def _reached(tx: Tx, selection: Selection, limit: int) -> Shape:
    where, params = _seed_test(tx, selection)
    seeds = f"SELECT id FROM tasks WHERE {where} ORDER BY {_URGENCY} LIMIT ?"
    first = [row[0] for row in tx.all(seeds, [*params, limit or -1])]
    if 0 < limit == len(first):
        # The view is full, and the rest is only counted: from outside, if that side is smaller.
        total = tx.value("SELECT count(*) FROM tasks")
        outside = f"SELECT id FROM tasks WHERE NOT ({where}) LIMIT ?"
        others = {row[0] for row in tx.all(outside, [*params, total // 2 + 1])}
        if len(others) <= total // 2:
            omitted = total - len(others) + _count_joined(tx, others) - limit
            return {"nodes": first, **({"nodes_omitted": omitted} if omitted else {})}
        first = [row[0] for row in tx.all(seeds, [*params, -1])]
    reached = [row[0] for row in tx.all(_CONNECTED, [json.dumps(first)])]
    return shapes.bounded("nodes", reached, limit)


def _count_joined(tx: Tx, others: set[str]) -> int:
    """How many of the tasks that are not seeds are connected to one."""
    neighbours = defaultdict(list)
    for task_id, neighbour in tx.all(_NEIGHBOURS, [json.dumps(list(others))]):
        neighbours[task_id].append(neighbour)
    beside_a_seed = [id for id, found in neighbours.items() if not others.issuperset(found)]
    return sum(1 for _ in walk(beside_a_seed, lambda id: others.intersection(neighbours[id])))


def _seed_test(tx: Tx, selection: Selection) -> tuple[str, list[Any]]:
    tests: list[tuple[str, Any]] = []
    if selection.statuses:
        tests.append(("status IN (SELECT value FROM json_each(?))", json.dumps(selection.statuses)))
    if selection.since is not None:
        tests.append(("max(created_at, updated_at) >= ?", stamp(selection.since)))
    if selection.search:
        # SQLite's own lower() knows only ASCII.
        tx.db.create_function("casefold", 1, str.casefold, deterministic=True)
        found = "instr(casefold(title || char(10) || body), ?)"
        tests += [(found, term.casefold()) for term in selection.search]
    if not tests and selection.kind != "task":
        recent = "(status != 'cancelled' OR coalesce(completed_at, updated_at) >= ?)"
        tests.append((recent, stamp(tx.now - _CANCELLED_FADES_AFTER)))
    if selection.kind != "all":
        tests.append(("id = ?" if selection.kind == "task" else "scope_id = ?", selection.value))
    return " AND ".join(test for test, _ in tests), [value for _, value in tests]


def _edges(tx: Tx, nodes: list[Shape], inner: int) -> list[Shape]:
    """Those with both ends in view."""
    statuses = {node["id"]: node["status"] for node in nodes}

    @cache
    def gate_on(target: str) -> Shape:
        gate = shapes.gate_edge(gate_edges.to(tx, target), inner)
        return {name: value for name, value in gate.items() if name != "target_task_id"}

    found = []
    for node in nodes:
        links = [(str(edge.kind), edge.target_task_id) for edge in edges.outgoing(tx, node["id"])]
        for kind, target in [*links, ("supersedes", node["supersedes_task_id"])]:
            if target not in statuses:
                continue
            edge: Shape = {"kind": kind, "from_task_id": node["id"], "to_task_id": target}
            if kind == "after":
                edge["satisfied"] = statuses[target] == "done"
            found.append(edge | gate_on(target) if kind == "gate" else edge)
    return found
