"""What came of the work that ended since a moment. It reads tasks, which are never pruned."""

import json
import sqlite3
from dataclasses import dataclass

from pdx.domain.records import Task
from pdx.domain.roles import ESCALATE
from pdx.domain.times import stamp
from pdx.store.landing import pull_requests
from pdx.store.landing.held import TITLE_PREFIX
from pdx.store.records import scopes, tasks, worktrees
from pdx.store.reports.landings import UNCHECKED
from pdx.store.transaction import Tx

_REPO = "coalesce(s.parent_repo_path, s.canonical_path)"
_ENDED = "tasks t INDEXED BY tasks_completed JOIN scopes s ON s.id = t.scope_id"
# Of a landing `o`. A push to a pull request does not, so its merge bears the cost of all of them.
_ENDS_A_CHANGE = "(o.pull_request_url IS NULL OR o.landed_at IS NOT NULL)"


@dataclass(frozen=True)
class Arrival:
    """A change that reached trunk, or a pull request."""

    # The land task.
    task_id: str
    chain_id: str
    title: str
    repo: str | None
    commit: str
    checked: bool
    at: str
    # The worktree's scope, and when its previous landing ended.
    scope_id: str
    previous_at: str
    trunk: str
    branch: str
    url: str


def landed(tx: Tx, since: float) -> list[Arrival]:
    """Oldest first. A commit that two land tasks brought is there once."""
    found: dict[tuple[str | None, str], Arrival] = {}
    for each in _arrivals(tx, since, True):
        found.setdefault((each.repo, each.commit), each)
    return list(found.values())


def proposed(tx: Tx, since: float) -> list[Arrival]:
    """Each pull request that is not merged, as it was last pushed. An open one, however old."""
    found = {(each.scope_id, each.url): each for each in _arrivals(tx, since, False)}
    found |= {(each.scope_id, each.url): _open(tx, each) for each in pull_requests.listing(tx)}
    merged = {
        (scope_id, each.pull_request_url)
        for scope_id in {scope_id for scope_id, _ in found}
        for each in worktrees.landings(tx, scope_id)
        if each.landed_at
    }
    return list({each.url: each for key, each in found.items() if key not in merged}.values())


def failed(tx: Tx, since: float) -> list[tuple[Task, str | None]]:
    """What broke and is still broken, oldest first, each with its repo."""
    columns = ", ".join(f"t.{name}" for name in tasks.COLUMNS.split(", "))
    rows = tx.all(
        f"""SELECT {columns}, {_REPO} AS repo FROM {_ENDED}
            WHERE completed_at >= ? AND status IN ('failed', 'dead_letter')
            AND NOT EXISTS (SELECT 1 FROM task_supersessions WHERE old_task_id = t.id)
            ORDER BY completed_at, seq""",
        (stamp(since),),
    )
    return [(tasks.from_row(row), row["repo"]) for row in rows]


def count_done(tx: Tx, since: float) -> int:
    """Finished tasks, less landings and escalations."""
    sql = """SELECT count(*) FROM tasks INDEXED BY tasks_completed
             WHERE completed_at >= ? AND status = 'done' AND capability NOT IN ('land', ?)"""
    return int(tx.value(sql, (stamp(since), ESCALATE)))


def _arrivals(tx: Tx, since: float, on_trunk: bool) -> list[Arrival]:
    rows = tx.all(
        f"""SELECT t.id, t.chain_id, t.title, t.completed_at, t.result_json, l.scope_id,
                {_REPO} AS repo, {UNCHECKED} AS unchecked,
                (SELECT max(e.completed_at) FROM landings o JOIN tasks e ON e.id = o.task_id
                 WHERE o.scope_id = l.scope_id AND e.status = 'done' AND e.seq < t.seq
                 AND {_ENDS_A_CHANGE}) AS previous
            FROM tasks t INDEXED BY tasks_landed JOIN scopes s ON s.id = t.scope_id
            JOIN landings l ON l.task_id = t.id
            WHERE completed_at >= ? AND capability = 'land' AND status = 'done'
            AND json_extract(result_json, '$.commit') IS NOT NULL
            AND json_extract(result_json, '$.landed') = ?
            ORDER BY completed_at, t.seq""",
        (stamp(since), on_trunk),
    )
    return [_arrival(row) for row in rows]


def _open(tx: Tx, pull: pull_requests.PullRequest) -> Arrival:
    """Its land task may still wait for the merge, and so have no result."""
    land = tasks.get(tx, pull.task_id)
    landed = (each.landed_at or "" for each in worktrees.landings(tx, pull.scope_id))
    return Arrival(
        task_id=land.id,
        chain_id=land.chain_id,
        title=land.title.removeprefix(TITLE_PREFIX),
        repo=scopes.get(tx, pull.scope_id).parent_repo_path,
        commit=pull.pushed_commit,
        checked=pull.checked,
        at=land.completed_at or land.updated_at,
        scope_id=pull.scope_id,
        previous_at=max(landed, default=""),
        trunk="",
        branch=pull.branch,
        url=pull.url,
    )


def _arrival(row: sqlite3.Row) -> Arrival:
    result = json.loads(row["result_json"])
    return Arrival(
        task_id=row["id"],
        chain_id=row["chain_id"],
        title=row["title"].removeprefix(TITLE_PREFIX),
        repo=row["repo"],
        commit=result["commit"],
        checked=not row["unchecked"],
        at=row["completed_at"],
        scope_id=row["scope_id"],
        previous_at=row["previous"] or "",
        trunk=result.get("trunk", ""),
        branch=result.get("branch", ""),
        url=result.get("url", ""),
    )
