"""Writing the search index, in the transaction of the change that it describes.

The full-text table keeps no text: a task's or an artifact's stays in its own
row, and only a decision's is kept with its entry.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from pdx.domain import search_text
from pdx.store.transaction import Tx

# The events whose reason is a decision, and the kind of entry that each makes.
_REASONS = {
    "task.failed": "failure",
    "task.interrupted": "failure",
    "task.replayed": "replay",
    "task.superseded": "supersession",
    "task.cancelled": "cancellation",
}
DECISIONS = ("result", *dict.fromkeys(_REASONS.values()), "memory")


def reasons(tx: Tx, task_id: str) -> list[tuple[str, str]]:
    """The kind and text of each reason that was given for a move of this task, oldest first."""
    rows = tx.all(
        """SELECT kind, text FROM search_entries WHERE task_id = ?
           AND kind NOT IN ('task', 'artifact', 'result', 'memory') ORDER BY seq""",
        (task_id,),
    )
    return [(kind, text) for kind, text in rows]


def note(tx: Tx, event: str, task_id: str, details: Mapping[str, Any]) -> None:
    """Index whatever text this event brought."""
    if event == "task.created":
        _add_task(tx, task_id)
    elif event == "task.artifact_added":
        _add_artifacts(tx, "id", details["artifact_id"])
    elif event == "task.completed":
        result = tx.value("SELECT result_json FROM tasks WHERE id = ?", (task_id,))
        _add_decision(tx, "result", task_id, _prose(result), tx.stamp)
    elif event in _REASONS and not (event == "task.cancelled" and _superseded(tx, task_id)):
        _add_decision(tx, _REASONS[event], task_id, details.get("reason"), tx.stamp)


@contextmanager
def rewording(tx: Tx, task_id: str) -> Iterator[None]:
    """Around a change to a task's title or body."""
    sql = """SELECT e.seq, title, body FROM search_entries e JOIN tasks ON id = task_id
             WHERE task_id = ? AND kind = 'task'"""

    def entries() -> list[tuple[int, str, str]]:
        rows, words = tx.all(sql, (task_id,)), search_text.indexed
        return [(seq, words(title), words(body)) for seq, title, body in rows]

    # A table that keeps no text forgets words only if it is told exactly which.
    for seq, title, body in entries():
        tx.insert("search_words", search_words="delete", rowid=seq, title=title, body=body)
    yield
    for seq, title, body in entries():
        tx.insert("search_words", rowid=seq, title=title, body=body)


def add_memory(tx: Tx, text: str, task_id: str | None, scope_id: str) -> None:
    """`scope_id` is that of the repo whose memory holds the line, or the global one."""
    _add(tx, "", text, kind="memory", task_id=task_id, scope_id=scope_id, text=text, at=tx.stamp)


def add_missing(tx: Tx) -> None:
    """Index the tasks that were written behind the store's back, as by an import."""
    missing = """SELECT id, status, coalesce(completed_at, updated_at) FROM tasks WHERE NOT EXISTS
        (SELECT 1 FROM search_entries WHERE task_id = tasks.id AND kind = 'task') ORDER BY seq"""
    for task_id, status, ended in tx.all(missing):
        _add_task(tx, task_id)
        _add_artifacts(tx, "task_id", task_id)
        past = _past_reasons(tx, task_id)
        # Events may have been pruned, and then the result is all that tells of a failure.
        if status == "done" or (status == "failed" and all(k != "failure" for k, _, _ in past)):
            result = tx.value("SELECT result_json FROM tasks WHERE id = ?", (task_id,))
            past.append(("result" if status == "done" else "failure", _prose(result), ended))
        for kind, text, at in past:
            _add_decision(tx, kind, task_id, text, at)


def _past_reasons(tx: Tx, task_id: str) -> list[tuple[str, Any, str]]:
    sql = "SELECT reason, created_at FROM task_supersessions WHERE old_task_id = ?"
    replaced = [("supersession", reason, at) for reason, at in tx.all(sql, (task_id,))]
    skipped = ("supersession", "cancellation") if replaced else ()
    sql = "SELECT type, payload_json, created_at FROM events WHERE task_id = ? ORDER BY seq"
    return [
        (_REASONS[event], json.loads(payload).get("reason"), at)
        for event, payload, at in tx.all(sql, (task_id,))
        if event in _REASONS and _REASONS[event] not in skipped
    ] + replaced


def _superseded(tx: Tx, task_id: str) -> bool:
    return bool(tx.one("SELECT 1 FROM task_supersessions WHERE old_task_id = ?", (task_id,)))


def _prose(result_json: str) -> str:
    try:
        return search_text.prose(json.loads(result_json))
    except (ValueError, RecursionError):
        return result_json


def _add_task(tx: Tx, task_id: str) -> None:
    sql = "SELECT title, body, scope_id, created_at FROM tasks WHERE id = ?"
    [(title, body, scope_id, at)] = tx.all(sql, (task_id,))
    _add(tx, title, body, kind="task", task_id=task_id, scope_id=scope_id, at=at)


def _add_artifacts(tx: Tx, column: str, value: str) -> None:
    for (seq,) in tx.all(f"SELECT seq FROM artifacts WHERE {column} = ? ORDER BY seq", (value,)):
        sql = "SELECT id, task_id, kind, title, body, created_at FROM artifacts WHERE seq = ?"
        [(artifact_id, task_id, kind, title, body, at)] = tx.all(sql, (seq,))
        source = {"task_id": task_id, "artifact_id": artifact_id, "artifact_kind": kind}
        _add(tx, title, body, kind="artifact", scope_id=_scope_of(tx, task_id), at=at, **source)


def _add_decision(tx: Tx, kind: str, task_id: str, text: object, at: str) -> None:
    if isinstance(text, str) and text.strip():
        text, scope_id = search_text.searched_part(text), _scope_of(tx, task_id)
        _add(tx, "", text, kind=kind, task_id=task_id, scope_id=scope_id, text=text, at=at)


def _scope_of(tx: Tx, task_id: str) -> str:
    return str(tx.value("SELECT scope_id FROM tasks WHERE id = ?", (task_id,)))


def _add(tx: Tx, title: str, body: str, *, at: str, **entry: str | None) -> None:
    seq = tx.insert("search_entries", created_at=at, **entry)
    tx.insert(
        "search_words", rowid=seq, title=search_text.indexed(title), body=search_text.indexed(body)
    )
