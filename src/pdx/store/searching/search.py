"""Full-text search of tasks, artifacts and decisions."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pdx.domain import search_text
from pdx.domain.records import GLOBAL, Scope
from pdx.store.searching.search_index import DECISIONS
from pdx.store.transaction import Tx

KINDS = ("task", "artifact", "decision", *DECISIONS)
# Scoring every match of a common word would cost more as history grows. The newest this many
# are scored. Past that, matches in a title come first, so that an old one is not buried.
SCORED = 2000
IS_DECISION = "(e.kind NOT IN ('task', 'artifact') OR e.artifact_kind IS 'decision')"
NOT_REJECTED = """(e.artifact_id IS NULL
    OR (SELECT status FROM artifacts WHERE id = e.artifact_id) = 'active')"""


@dataclass(frozen=True)
class Filters:
    kinds: Sequence[str] = ()
    # A repo stands for its worktrees too, and a worktree for its repo.
    scope: Scope | None = None
    statuses: Sequence[str] = ()
    capability: str | None = None
    chain_id: str | None = None
    since: str | None = None
    rejected: bool = False


@dataclass(frozen=True)
class Entry:
    kind: str
    task_id: str | None
    artifact_id: str | None
    artifact_kind: str | None
    scope_id: str
    created_at: str
    title: str
    status: str | None
    chain_id: str | None
    rejected: bool
    text: str


def find(tx: Tx, terms: Sequence[str], every: bool, filters: Filters, most: int) -> Iterator[Entry]:
    """The entries with every term, or else with any, best first. `most` is 0 for all."""
    if not terms:
        return
    match = (" AND " if every else " OR ").join(map(search_text.phrase, terms))
    where, params = _conditions(tx, filters)
    window = max(SCORED, most) if most else -1

    def newest(expression: str, score: str) -> dict[int, float]:
        sql = f"""SELECT e.seq, {score}
            FROM search_words CROSS JOIN search_entries e ON e.seq = search_words.rowid
            WHERE search_words MATCH ? AND {where} ORDER BY search_words.rowid DESC LIMIT ?"""
        return {row[0]: row[1] for row in tx.all(sql, (expression, *params, window))}

    scores = newest(match, f"bm25(search_words, 4, 1) * iif({IS_DECISION}, 1.3, 1)")
    titled = newest(f"title : ({match})", "0") if len(scores) == window and every else {}
    scores = titled | scores
    for seq in sorted(scores, key=lambda seq: (seq not in titled, scores[seq], -seq)):
        yield _entry(tx, seq)


def family(tx: Tx, scope: Scope) -> list[str]:
    """The ids of a repo's scope and of its worktrees' scopes."""
    if scope.id == GLOBAL:
        return [GLOBAL]
    sql = """SELECT id FROM scopes WHERE coalesce(parent_repo_path, canonical_path) =
        (SELECT coalesce(parent_repo_path, canonical_path) FROM scopes WHERE id = ?)"""
    return [row[0] for row in tx.all(sql, (scope.id,))]


def _conditions(tx: Tx, filters: Filters) -> tuple[str, list[object]]:
    among = "IN (SELECT value FROM json_each(?))"
    of_task = "(SELECT {} FROM tasks WHERE id = e.task_id)".format
    # Any status but done is rare, and listing those tasks beats looking up every match's.
    status = f"+e.task_id IN (SELECT id FROM tasks WHERE status {among})"
    if "done" in filters.statuses:
        status = f"{of_task('status')} {among}"
    decisions = f" OR {IS_DECISION}" if "decision" in filters.kinds else ""
    wanted = {
        f"(e.kind {among}{decisions})": filters.kinds and json.dumps(filters.kinds),
        f"e.scope_id {among}": filters.scope and json.dumps(family(tx, filters.scope)),
        "e.created_at >= ?": filters.since,
        "+e.task_id IN (SELECT id FROM tasks WHERE chain_id = ?)": filters.chain_id,
        status: filters.statuses and json.dumps(filters.statuses),
        f"{of_task('capability')} = ?": filters.capability,
    }
    given = {condition: value for condition, value in wanted.items() if value}
    return " AND ".join([*given, "1" if filters.rejected else NOT_REJECTED]), [*given.values()]


def _entry(tx: Tx, seq: int) -> Entry:
    [row] = tx.all(
        """SELECT e.kind, e.task_id, e.artifact_id, e.artifact_kind, e.scope_id, e.created_at,
               coalesce(a.title, t.title, '') AS title, t.status, t.chain_id,
               a.status IS 'rejected' AS rejected, coalesce(e.text, a.body, t.body) AS text
           FROM search_entries e LEFT JOIN tasks t ON t.id = e.task_id
           LEFT JOIN artifacts a ON a.id = e.artifact_id WHERE e.seq = ?""",
        (seq,),
    )
    return Entry(**{**row, "rejected": bool(row["rejected"])})
