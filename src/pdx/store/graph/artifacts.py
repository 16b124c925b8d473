"""Artifacts: the evidence that a run attaches to the task that it holds."""

import json
import re
import sqlite3
from collections.abc import Sequence
from dataclasses import fields

from pdx.domain.errors import Invalid, NotFound
from pdx.domain.records import Artifact, Image, Task
from pdx.domain.roles import ArtifactRule
from pdx.store.graph import fencing
from pdx.store.records import lookup, runs, tasks, validation
from pdx.store.transaction import Tx

_COLUMNS = ", ".join(field.name for field in fields(Artifact))
_IMAGE_COLUMNS = ", ".join(Image._fields)
_KIND = re.compile("[a-z][a-z0-9_]*")


def add(
    tx: Tx,
    run_id: str,
    task_id: str,
    token: int,
    kind: str,
    title: str,
    body: str,
    image: tuple[Image, bytes] | None = None,
) -> Artifact:
    """The caller has checked that `image` is what it says."""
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
    if image:
        _add_image(tx, task.id, artifact_id, *image)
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


def images(tx: Tx, task_id: str) -> dict[str, Image]:
    """By the id of each of the task's artifacts that has one."""
    sql = f"SELECT artifact_id, {_IMAGE_COLUMNS} FROM artifact_images WHERE task_id = ?"
    return {row[0]: Image(*row[1:]) for row in tx.all(sql, (task_id,))}


def image_of(tx: Tx, artifact: Artifact) -> Image | None:
    return images(tx, artifact.task_id).get(artifact.id)


def any_image(tx: Tx) -> bool:
    return tx.one("SELECT 1 FROM artifact_images LIMIT 1") is not None


def with_images(tx: Tx, task_ids: Sequence[str]) -> list[tuple[Artifact, Image]]:
    """The active artifacts of these tasks that have an image, newest first."""
    rows = tx.all(
        f"""SELECT a.id, {_IMAGE_COLUMNS} FROM artifact_images i
            JOIN artifacts a ON a.id = i.artifact_id
            WHERE i.task_id IN (SELECT value FROM json_each(?)) AND a.status = 'active'
            ORDER BY a.seq DESC""",
        (json.dumps(task_ids),),
    )
    return [(get(tx, row[0]), Image(*row[1:])) for row in rows]


def image_content(tx: Tx, artifact_id: str) -> tuple[Image, bytes]:
    sql = f"SELECT content, {_IMAGE_COLUMNS} FROM artifact_images WHERE artifact_id = ?"
    if (row := tx.one(sql, (get(tx, artifact_id).id,))) is None:
        raise NotFound(f"{artifact_id} has no image. Read it with: pdx show {artifact_id}")
    if not isinstance(row[0], bytes):
        raise Invalid(
            f"The image of {artifact_id} is local only, and your harness is not marked local. "
            "Give the person its id, and leave it to them."
        )
    return Image(*row[1:]), row[0]


def missing(tx: Tx, task: Task, contract: Sequence[ArtifactRule]) -> list[str]:
    """The kinds that the contract requires of this task and that it has no active artifact of."""
    required = [r.kind for r in contract if r.required and r.capability == task.capability]
    present = {a.kind for a in listing(tx, task.id, active_only=True)} if required else set()
    return [kind for kind in required if kind not in present]


def _add_image(tx: Tx, task_id: str, artifact_id: str, image: Image, content: bytes) -> None:
    # A rejected one counts, since the store keeps it.
    if len(images(tx, task_id)) >= (limit := tx.rules.max_task_images):
        raise Invalid(
            f"{task_id} is at the limit of {limit:,} images. Say the rest in words, "
            "or raise limits.task_images in supervisor.toml."
        )
    ids = {"artifact_id": artifact_id, "task_id": task_id}
    tx.insert("artifact_images", **ids, **image._asdict(), content=content)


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
