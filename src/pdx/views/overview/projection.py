"""The overview. Every list is bounded and read through an index, so history costs nothing."""

import json
from dataclasses import asdict, dataclass
from typing import Any

from pdx.config.load import Config
from pdx.domain.roles import ESCALATE
from pdx.domain.times import stamp
from pdx.store.graph import queue
from pdx.store.records import worktrees
from pdx.store.scheduling import standing
from pdx.store.supervision import pauses, spending
from pdx.store.transaction import Tx
from pdx.views.overview import agents, waiting
from pdx.views.overview.rows import Rows
from pdx.views.shapes import Shape

LIMIT = 30
_RECENT_SECONDS = 86400
# Counting stops here, so that a busy day costs no more than a quiet one.
MOST_COUNTED = 999
# How far into a chain to look for the finished steps of work that is still open.
_CHAIN_LOOK = 40


@dataclass(frozen=True)
class Filter:
    """Narrows the rows. What waits on a person is never filtered out."""

    # A repo's path or a scope's id.
    scope: str = ""
    search: str = ""
    # How far back finished work is shown. A day, by default.
    since: float | None = None
    limit: int = LIMIT

    def sql(self, tx: Tx) -> tuple[str, list[Any]]:
        tests, values = "", []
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


def project(tx: Tx, config: Config, wanted: Filter, max_afk: float | None = None) -> Shape:
    maker = Rows(tx, config, max_afk)
    items = waiting.waiting(tx, config, wanted.limit)
    # An escalation that waits on a person is shown there, and not again as a row.
    where, values = wanted.sql(tx)
    moving = _ids(
        tx,
        f"""SELECT id FROM tasks INDEXED BY tasks_status WHERE status IN ('claimed', 'running')
            AND capability != ? {where} ORDER BY seq""",
        [ESCALATE, *values],
    )
    planned, planned_count = _planned(tx, wanted)
    finished, finished_count = _finished(tx, wanted)
    open_rows = maker.of([*moving, *planned])
    chains = {row["chain_id"] for row in open_rows if row["chain_id"] != row["id"]}
    chains |= {item.task.chain_id for item in items if item.task and item.kind == "alert"}
    steps = [id for id in _steps(tx, chains, wanted) if id not in finished]
    residents = {role.name for role in tx.rules.roles.values() if role.resident}
    more = waiting.left_out(tx, wanted.limit) if len(items) >= wanted.limit else 0
    return {
        "waiting": [item.as_json(tx.now) for item in items],
        "moving": open_rows[: len(moving)],
        "planned": open_rows[len(moving) :],
        "finished": maker.of([*finished, *steps]),
        "counts": {
            "waiting": len(items) + more,
            "moving": len(moving),
            "planned": planned_count,
            "finished": finished_count,
        },
        "residents": [
            agents.shape(tx, each.run, {}) for each in maker.live if each.run.agent in residents
        ],
        "clashes": [{"path": path, "run_ids": ids} for path, ids in maker.clashes.items()],
        "pauses": [
            {"key": each.key, "reason": each.reason, "until": each.until and stamp(each.until)}
            for each in sorted(pauses.active(tx), key=lambda each: (each.since, each.key))
        ],
        "unread_messages": dict(
            map(
                tuple,
                tx.all("SELECT role, count(*) FROM messages WHERE state = 'unread' GROUP BY role"),
            )
        ),
        "kept_worktrees": [
            {"path": str(each.path), "branch": each.branch, "reason": each.kept_reason}
            for each in worktrees.kept(tx)
        ],
        "today": asdict(spending.total_for(tx, "day", spending.local_day(tx.now))),
    }


def next_schedules(tx: Tx) -> list[Shape]:
    """Work that is planned for a time, soonest first."""
    return [
        {"name": each.name, "next_at": stamp(each.next_at)}
        for each in standing.SCHEDULES.listing(tx)
        if each.next_at
    ]


def empty(now: float) -> Shape:
    """The overview of a box that has never been set up."""
    sections = ("waiting", "moving", "planned", "finished")
    return {
        "at": stamp(now),
        **{name: [] for name in sections},
        "counts": dict.fromkeys(sections, 0),
        **{name: [] for name in ("residents", "clashes", "pauses", "kept_worktrees")},
        "unread_messages": {},
        "today": asdict(spending.Spent(None, None, 0, 0)),
        "pruned_before": None,
    }


def _ids(tx: Tx, sql: str, values: list[Any]) -> list[str]:
    return [row[0] for row in tx.all(sql, values)]


def _planned(tx: Tx, wanted: Filter) -> tuple[list[str], int]:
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


def _finished(tx: Tx, wanted: Filter) -> tuple[list[str], int]:
    """The latest first."""
    where, values = wanted.sql(tx)
    since = stamp(tx.now - _RECENT_SECONDS if wanted.since is None else wanted.since)
    recent = f"tasks INDEXED BY tasks_completed WHERE completed_at >= ? {where}"
    values = [since, *values]
    latest = f"SELECT id FROM {recent} ORDER BY completed_at DESC, seq DESC LIMIT ?"
    count = f"SELECT count(*) FROM (SELECT 1 FROM {recent} LIMIT ?)"
    shown = _ids(tx, latest, [*values, max(wanted.limit // 3, 1)])
    return shown, max(tx.value(count, [*values, MOST_COUNTED]), len(shown))


def _steps(tx: Tx, chains: set[str], wanted: Filter) -> list[str]:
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
