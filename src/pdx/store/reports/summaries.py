"""Tasks with their scopes, as the views of `pithos` show them."""

import json
import sqlite3
from collections.abc import Iterable
from typing import NotRequired, TypedDict

from pdx.domain.records import TaskStatus
from pdx.domain.roles import ScopeKind
from pdx.store.reports.landings import UNCHECKED
from pdx.store.transaction import Tx

_SUMMARY = (
    "t.id, t.scope_id, s.kind, s.canonical_path, s.parent_repo_path, s.description, "
    f"t.capability, t.status, t.title, t.created_at, t.completed_at, {UNCHECKED} AS unchecked"
)
_DETAIL = (
    f"{_SUMMARY}, t.body, t.fencing_token, t.attempts, t.claim_sequence, t.max_attempts, "
    "t.result_json"
)


class TaskSummary(TypedDict):
    id: str
    scope_id: str
    scope_kind: ScopeKind
    canonical_path: str | None
    parent_repo_path: str | None
    scope_description: str | None
    capability: str
    status: TaskStatus
    title: str
    created_at: str
    completed_at: str | None
    unchecked: NotRequired[bool]


class TaskDetail(TaskSummary):
    body: str
    fencing_token: int
    attempts: int
    claim_sequence: int
    max_attempts: int
    # Whatever JSON its agent gave.
    result: object


def summaries(tx: Tx, ids: Iterable[str]) -> list[TaskSummary]:
    """In the order of `ids`."""
    return [_summary(row) for row in _select(tx, _SUMMARY, ids)]


def details(tx: Tx, ids: Iterable[str]) -> list[TaskDetail]:
    """In the order of `ids`."""
    return [
        {
            **_summary(row),
            "body": row["body"],
            "fencing_token": row["fencing_token"],
            "attempts": row["attempts"],
            "claim_sequence": row["claim_sequence"],
            "max_attempts": row["max_attempts"],
            "result": json.loads(row["result_json"]),
        }
        for row in _select(tx, _DETAIL, ids)
    ]


def _summary(row: sqlite3.Row) -> TaskSummary:
    summary: TaskSummary = {
        "id": row["id"],
        "scope_id": row["scope_id"],
        "scope_kind": row["kind"],
        "canonical_path": row["canonical_path"],
        "parent_repo_path": row["parent_repo_path"],
        "scope_description": row["description"],
        "capability": row["capability"],
        "status": row["status"],
        "title": row["title"],
        "created_at": row["created_at"],
        "completed_at": row["completed_at"],
    }
    if row["unchecked"]:
        summary["unchecked"] = True
    return summary


def _select(tx: Tx, columns: str, ids: Iterable[str]) -> list[sqlite3.Row]:
    return tx.all(
        f"SELECT {columns} FROM json_each(?) wanted CROSS JOIN tasks t ON t.id = wanted.value "
        "JOIN scopes s ON s.id = t.scope_id",
        [json.dumps(list(ids))],
    )
