"""The JSON shapes that scripts and agents rely on."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from pdx.domain.records import Artifact, GateEdge, Run, Scope, Task
from pdx.store.records.scopes import Usage
from pdx.store.transaction import Tx

Shape = dict[str, Any]

_RUN = (
    "id agent mode scope_id status task_id has_claimed_task session_id harness_kind "
    "session_log_path created_at updated_at"
)
_SUMMARY = (
    "t.id, t.scope_id, s.kind AS scope_kind, s.canonical_path, s.parent_repo_path, "
    "s.description AS scope_description, t.capability, t.status, t.title, t.created_at, "
    "t.completed_at"
)
_DETAIL = (
    f"{_SUMMARY}, t.body, t.fencing_token, t.attempts, t.claim_sequence, t.max_attempts, "
    "t.result_json"
)


def state(task: Task) -> Shape:
    return {"id": task.id, "status": task.status}


def scope(record: Scope) -> Shape:
    return asdict(record)


def scope_usage(usage: Usage) -> Shape:
    return {
        **scope(usage.scope),
        "task_count": usage.task_count,
        "run_count": usage.run_count,
        "path_missing": usage.path_missing,
    }


def run(record: Run) -> Shape:
    return {name: getattr(record, name) for name in _RUN.split()}


def artifact(record: Artifact) -> Shape:
    """The rejection columns appear only once it is rejected."""
    return {
        name: value
        for name, value in asdict(record).items()
        if record.status == "rejected" or not name.startswith("reject")
    }


def gate_edge(record: GateEdge, limit: int = 0) -> Shape:
    """Over the limit, the members that hold the gate shut are the ones kept."""
    members = record.members
    if 0 < limit < len(members):
        members = sorted(members, key=lambda m: (m.status == "done", m.status == "queued"))
    return {
        "target_task_id": record.target_task_id,
        "state": record.state,
        **bounded("members", [vars(member) for member in members], limit),
    }


def bounded(name: str, items: list[Any], limit: int) -> Shape:
    """A list of at most `limit` items (0 for all), and `<name>_omitted` if there were more."""
    if 0 < limit < len(items):
        return {name: items[:limit], f"{name}_omitted": len(items) - limit}
    return {name: items}


def summaries(tx: Tx, ids: Iterable[str]) -> list[Shape]:
    """In the order of `ids`."""
    return _tasks(tx, _SUMMARY, ids)


def details(tx: Tx, ids: Iterable[str]) -> list[Shape]:
    found = _tasks(tx, _DETAIL, ids)
    for task in found:
        task["result"] = json.loads(task.pop("result_json"))
    return found


def _tasks(tx: Tx, columns: str, ids: Iterable[str]) -> list[Shape]:
    rows = tx.all(
        f"SELECT {columns} FROM json_each(?) wanted CROSS JOIN tasks t ON t.id = wanted.value "
        "JOIN scopes s ON s.id = t.scope_id",
        [json.dumps(list(ids))],
    )
    return [dict(row) for row in rows]
