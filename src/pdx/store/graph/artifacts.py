"""Artifacts: the evidence that a run attaches to the task that it holds."""

import re
import sqlite3
from collections.abc import Sequence
from dataclasses import fields

from pdx.domain.errors import Invalid, NotFound
from pdx.domain.records import Artifact, Task
from pdx.domain.roles import ArtifactRule
from pdx.store.graph import fencing
from pdx.store.records import lookup, runs, tasks, validation
from pdx.store.transaction import Tx

_COLUMNS = ", ".join(field.name for field in fields(Artifact))
_KIND = re.compile("[a-z][a-z0-9_]*")


def add(
    tx: Tx, run_id: str, task_id: str, token: int, kind: str, title: str, body: str
) -> Artifact:
    run, task = fencing.held(tx, run_id, task_id, token)
    validation.short(tx, "kind", kind)
    if not _KIND.fullmatch(kind):
        raise Invalid(f"The artifact kind {kind!r} is not lower_snake_case, as test_log is.")
    validation.title(tx, title)
    validation.size(tx, "artifact", body)
    artifact_id = lookup.unused_id(tx, "artifacts", "artifact")
    tx.insert(
        "artifacts",
        id=artifact_id,
        task_id=task.id,
        run_id=run.id,
        kind=kind,
        status="active",
        created_at=tx.stamp,
        title=title,
        body=body,
    )
    return _record(tx, "task.artifact_added", task, run.id, artifact_id)


def reject(tx: Tx, run_id: str, artifact_id: str, token: int, reason: str) -> Artifact:
    artifact = get(tx, artifact_id)
    run, task = fencing.held(tx, run_id, artifact.task_id, token)
    validation.wording(tx, "reason", reason)
    if artifact.status == "rejected":
        raise Invalid(f"{artifact.id} is already rejected.")
    tx.run(
        """UPDATE artifacts SET status = 'rejected', rejected_at = ?, rejected_by_run_id = ?,
               rejection_reason = ? WHERE id = ?""",
        (tx.stamp, run.id, reason, artifact.id),
    )
    return _record(tx, "task.artifact_rejected", task, run.id, artifact.id, reason=reason)


def get(tx: Tx, artifact_id: str) -> Artifact:
    return Artifact(*_row(tx, _COLUMNS, artifact_id))


def body(tx: Tx, artifact_id: str) -> str:
    return str(_row(tx, "body", artifact_id)[0])


def listing(tx: Tx, task_id: str, active_only: bool = False) -> list[Artifact]:
    """A task's artifacts, oldest first."""
    sql = f"SELECT {_COLUMNS} FROM artifacts WHERE task_id = ? ORDER BY seq"
    found = [Artifact(*row) for row in tx.all(sql, (tasks.get(tx, task_id).id,))]
    return [artifact for artifact in found if artifact.status == "active" or not active_only]


def missing(tx: Tx, task: Task, contract: Sequence[ArtifactRule]) -> list[str]:
    """The kinds that the contract requires of this task and that it has no active artifact of."""
    required = [r.kind for r in contract if r.required and r.capability == task.capability]
    present = {a.kind for a in listing(tx, task.id, active_only=True)} if required else set()
    return [kind for kind in required if kind not in present]


def _record(
    tx: Tx, event: str, task: Task, run_id: str, artifact_id: str, **details: str
) -> Artifact:
    artifact = get(tx, artifact_id)
    runs.note_progress(tx, run_id)
    details |= {"artifact_id": artifact.id, "kind": artifact.kind}
    tasks.record(tx, event, task, run_id=run_id, actor_run_id=run_id, **details)
    return artifact


def _row(tx: Tx, columns: str, artifact_id: str) -> sqlite3.Row:
    if row := tx.one(f"SELECT {columns} FROM artifacts WHERE id = ?", (artifact_id,)):
        return row
    raise NotFound(
        f"There is no artifact {artifact_id!r}. See a task's with: pithos task artifact list TASK"
    )
