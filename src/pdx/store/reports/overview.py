"""The tasks of the overview. Each list is read through an index, so history costs nothing."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from pdx.domain.records import Task
from pdx.domain.roles import ESCALATE
from pdx.domain.times import stamp
from pdx.store.graph import queue
from pdx.store.records import tasks
from pdx.store.transaction import Tx

LIMIT = 30
_RECENT_SECONDS = 86400
# Counting stops here, so that a busy day costs no more than a quiet one.
MOST_COUNTED = 999
# How far into a chain to look for the finished steps of work that is still open.
_CHAIN_LOOK = 40

_COLUMNS = ", ".join(f"t.{name}" for name in tasks.COLUMNS.split(", "))
_ROWS = f"""
    SELECT {_COLUMNS}, a.kind AS alert_kind,
        coalesce(s.parent_repo_path, s.canonical_path) AS repo,
        CASE WHEN t.status != 'queued' THEN coalesce(
            (SELECT id FROM runs WHERE task_id = t.id),
            (SELECT run_id FROM events WHERE task_id = t.id
             AND type IN ('task.claimed', 'task.handed_over') ORDER BY seq DESC LIMIT 1)
        ) END AS run_id,
        EXISTS (SELECT 1 FROM landings WHERE task_id = t.id OR scope_id = t.scope_id) AS lands
    FROM json_each(?) wanted CROSS JOIN tasks t ON t.id = wanted.value
    JOIN scopes s ON s.id = t.scope_id LEFT JOIN repair_alerts a ON a.task_id = t.id
"""


@dataclass(frozen=True)
class Filter:
    """Narrows the rows. What waits on a person is never filtered out."""

    # A repo's path or a scope's id.
    scope: str = ""
    search: str = ""
    # How far back finished work is shown. A day, by default.
    since: float | None = None
    limit: int = LIMIT

    def sql(self, tx: Tx) -> tuple[str, list[object]]:
        tests = ""
        values: list[object] = []
        if self.scope:
            tests += """ AND scope_id IN
                (SELECT id FROM scopes WHERE ? IN (id, canonical_path, parent_repo_path))"""
            values.append(self.scope)
        if self.search:
            tx.db.create_function("folded", 1, str.casefold, deterministic=True)
        for word in self.search.casefold().split()[:20]:
            tests += " AND instr(folded(tasks.id || ' ' || capability || ' ' || title), ?)"
            values.append(word)
        return tests, values


class Placed(NamedTuple):
    """A task, and what its row needs from other tables."""

    task: Task
    alert_kind: str | None
    repo: str | None
    # The run that holds it or last did. None while it is queued.
    run_id: str | None
    # Whether it or its worktree has a landing.
    lands: bool


def placed(tx: Tx, task_ids: Iterable[str]) -> list[Placed]:
    """In the order given."""
    return [
        Placed(tasks.from_row(r), r["alert_kind"], r["repo"], r["run_id"], bool(r["lands"]))
        for r in tx.all(_ROWS, (json.dumps(list(task_ids)),))
    ]


def moving(tx: Tx, wanted: Filter) -> list[str]:
    """Escalations are left out: they are shown among what waits on a person."""
    where, values = wanted.sql(tx)
    return _ids(
        tx,
        f"""SELECT id FROM tasks INDEXED BY tasks_status WHERE status IN ('claimed', 'running')
            AND capability != ? {where} ORDER BY seq""",
        [ESCALATE, *values],
    )


def planned(tx: Tx, wanted: Filter) -> tuple[list[str], int]:
    """The head of each queue, so that one flood hides no other repo, and then the oldest."""
    where, values = wanted.sql(tx)
    due = f"capability = '{ESCALATE}' AND blockers = 0 AND parked IS NULL"
    queued = "tasks INDEXED BY tasks_status WHERE status = 'queued'"
    oldest = _ids(
        tx,
        f"SELECT id FROM {queued} AND NOT ({due}) {where} ORDER BY seq LIMIT ?",
        [*values, wanted.limit],
    )
    if len(oldest) < wanted.limit:
        return oldest, len(oldest)
    if where:
        return oldest, tx.value(f"SELECT count(*) FROM {queued} AND NOT ({due}) {where}", values)
    heads = [each.task_id for each in queue.ready(tx) if each.capability != ESCALATE]
    count = tx.value(f"SELECT count(*) FROM {queued}") - tx.value(
        f"SELECT count(*) FROM tasks INDEXED BY tasks_queued WHERE status = 'queued' AND {due}"
    )
    return list(dict.fromkeys([*heads, *oldest]))[: wanted.limit], count


def finished(tx: Tx, wanted: Filter) -> tuple[list[str], int]:
    """The latest first, and how many there are. Settled alerts get only the room that is left."""
    where, values = wanted.sql(tx)
    since = stamp(tx.now - _RECENT_SECONDS if wanted.since is None else wanted.since)
    recent = f"tasks INDEXED BY tasks_completed WHERE completed_at >= ? {where}"
    values = [since, *values]
    latest = f"""SELECT id FROM {recent}
        AND EXISTS (SELECT 1 FROM repair_alerts WHERE task_id = tasks.id) = ?
        ORDER BY completed_at DESC, seq DESC LIMIT ?"""
    count = f"SELECT count(*) FROM (SELECT 1 FROM {recent} LIMIT ?)"
    room = max(wanted.limit // 3, 1)
    shown = _ids(tx, latest, [*values, False, room])
    shown += _ids(tx, latest, [*values, True, room - len(shown)])
    return shown, max(tx.value(count, [*values, MOST_COUNTED]), len(shown))


def finished_steps(tx: Tx, chains: set[str], wanted: Filter) -> list[str]:
    """The finished steps of these chains, latest first."""
    where, values = wanted.sql(tx)
    return _ids(
        tx,
        f"""SELECT tasks.id FROM json_each(?) chain CROSS JOIN tasks ON tasks.rowid IN
                (SELECT rowid FROM tasks INDEXED BY tasks_chain
                 WHERE chain_id = chain.value LIMIT ?)
            WHERE completed_at IS NOT NULL {where}
            ORDER BY completed_at DESC, seq DESC LIMIT ?""",
        [json.dumps(sorted(chains)), _CHAIN_LOOK, *values, wanted.limit],
    )


def _ids(tx: Tx, sql: str, values: list[object]) -> list[str]:
    return [row[0] for row in tx.all(sql, values)]
