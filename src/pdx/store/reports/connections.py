"""Which tasks are joined to which, by edges and by supersession."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypedDict

from pdx.domain.graph import walk
from pdx.domain.records import EdgeKind
from pdx.domain.times import stamp
from pdx.store.transaction import Tx

LinkKind = EdgeKind | Literal["supersedes"]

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
_LINKS = """
    SELECT task_id, target_task_id, kind FROM task_edges
    WHERE task_id IN (SELECT value FROM json_each(:ids))
    UNION ALL SELECT new_task_id, old_task_id, 'supersedes' FROM task_supersessions
    WHERE new_task_id IN (SELECT value FROM json_each(:ids))
"""


@dataclass(frozen=True)
class Selection:
    """Which tasks seed the graph. Statuses are alternatives; every other test must hold."""

    kind: Literal["task", "scope", "all"]
    value: str | None = None
    statuses: Sequence[str] = ()
    search: Sequence[str] = ()
    since: float | None = None
    until: float | None = None


class Link(TypedDict):
    from_task_id: str
    to_task_id: str
    kind: LinkKind


def links_from(tx: Tx, task_ids: Sequence[str]) -> list[Link]:
    return [
        {"from_task_id": source, "to_task_id": target, "kind": kind}
        for source, target, kind in tx.all(_LINKS, {"ids": json.dumps(task_ids)})
    ]


def incoming(tx: Tx, task_id: str, *kinds: EdgeKind) -> dict[str, EdgeKind]:
    """The tasks that point at this one, oldest first, each with the kind of its edge."""
    rows = tx.all(
        "SELECT e.task_id, e.kind FROM task_edges e JOIN tasks t ON t.id = e.task_id "
        f"WHERE e.target_task_id = ? AND e.kind IN ({', '.join('?' * len(kinds))}) ORDER BY t.seq",
        [task_id, *kinds],
    )
    return {row["task_id"]: row["kind"] for row in rows}


def oldest_first(tx: Tx, task_ids: Sequence[str]) -> list[str]:
    sql = "SELECT t.id FROM json_each(?) CROSS JOIN tasks t ON t.id = value ORDER BY t.seq"
    return [row[0] for row in tx.all(sql, (json.dumps(task_ids),))]


def followers(tx: Tx, task_id: str, most: int) -> list[str]:
    """Some of the tasks that point at this one, by any kind of edge."""
    sql = "SELECT task_id FROM task_edges WHERE target_task_id = ? LIMIT ?"
    return [row[0] for row in tx.all(sql, (task_id, most))]


def reached(tx: Tx, selection: Selection, limit: int) -> tuple[list[str], int]:
    """At most `limit` (0 for all) of the seeds and all joined to them, and how many more are."""
    where, params = _seed_test(tx, selection)
    seeds = f"SELECT id FROM tasks WHERE {where} ORDER BY {_URGENCY} LIMIT ?"
    first = [row[0] for row in tx.all(seeds, [*params, limit or -1])]
    if 0 < limit == len(first):
        # The view is full, and the rest is only counted: from outside, if that side is smaller.
        total = tx.value("SELECT count(*) FROM tasks")
        outside = f"SELECT id FROM tasks WHERE NOT ({where}) LIMIT ?"
        others = {row[0] for row in tx.all(outside, [*params, total // 2 + 1])}
        if len(others) <= total // 2:
            return first, total - len(others) + _count_joined(tx, others) - limit
        first = [row[0] for row in tx.all(seeds, [*params, -1])]
    found = [row[0] for row in tx.all(_CONNECTED, [json.dumps(first)])]
    kept = found[: limit or None]
    return kept, len(found) - len(kept)


def _count_joined(tx: Tx, others: set[str]) -> int:
    """How many of the tasks that are not seeds are connected to one."""
    neighbours = defaultdict(list)
    for task_id, neighbour in tx.all(_NEIGHBOURS, [json.dumps(list(others))]):
        neighbours[task_id].append(neighbour)
    beside_a_seed = [id for id, found in neighbours.items() if not others.issuperset(found)]
    return sum(1 for _ in walk(beside_a_seed, lambda id: others.intersection(neighbours[id])))


def _seed_test(tx: Tx, selection: Selection) -> tuple[str, list[object]]:
    tests: list[tuple[str, object]] = []
    if selection.statuses:
        tests.append(("status IN (SELECT value FROM json_each(?))", json.dumps(selection.statuses)))
    if selection.since is not None:
        tests.append(("max(created_at, updated_at) >= ?", stamp(selection.since)))
    if selection.until is not None:
        tests.append(("created_at <= ?", stamp(selection.until)))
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
