"""Runs: one agent's session, and the task that it holds."""

import os
import re
import sqlite3
from dataclasses import fields
from pathlib import Path

from pdx.config.harnesses import declared
from pdx.domain.errors import Invalid, NotFound
from pdx.domain.records import SYSTEM_RUN, Run
from pdx.domain.roles import SYSTEM_ROLE
from pdx.domain.text import nearest
from pdx.store.records import lookup, scopes, validation
from pdx.store.transaction import Tx

_HINT = "See the runs with: pdx run list --all"
_CONVERTED = ("agent", "has_claimed_task", "is_local")
_PLAIN = [field.name for field in fields(Run) if field.name not in _CONVERTED]
# An id names the run's files.
_ID = re.compile(r"[^\s/.\x00-\x1f][^\s/\x00-\x1f]{0,199}")


def from_row(row: sqlite3.Row) -> Run:
    """Takes a row with all the columns of `runs`."""
    return Run(
        agent=row["agent_kind"],
        has_claimed_task=bool(row["has_claimed_task"]),
        is_local=bool(row["is_local"]),
        **{name: row[name] for name in _PLAIN},
    )


def find(tx: Tx, run_id: str) -> Run | None:
    row = tx.one("SELECT * FROM runs WHERE id = ?", (run_id,))
    return from_row(row) if row else None


def get(tx: Tx, run_id: str) -> Run:
    if run := find(tx, run_id):
        return run
    raise NotFound(f"There is no run {run_id!r}. {_HINT}")


def resolve(tx: Tx, prefix: str) -> Run:
    return find(tx, prefix) or get(tx, lookup.resolve_id(tx, "runs", "run", prefix, _HINT))


def live(tx: Tx, run_id: str) -> Run:
    """A run that may still act. The system run always may: people act through it."""
    run = get(tx, run_id)
    if run.status != "live" and run.id != SYSTEM_RUN:
        raise Invalid(
            f"{run.id} is {run.status}, not live, so it can do no more. "
            "Stop, or register a run with: pithos run upsert"
        )
    return run


def holder(tx: Tx, task_id: str) -> Run | None:
    row = tx.one("SELECT * FROM runs WHERE task_id = ?", (task_id,))
    return from_row(row) if row else None


def harness_kinds() -> list[str]:
    return [*declared(), "system"]


def upsert(
    tx: Tx,
    *,
    run_id: str | None = None,
    agent: str,
    mode: str,
    scope_id: str,
    cwd: str | Path,
    harness_kind: str,
    session_id: str,
    session_log_path: str | Path,
    harness: str | None = None,
    is_local: bool = False,
) -> Run:
    """Register a run. A known id becomes live again, and keeps `harness` and `is_local`."""
    validation.role(tx, agent)
    validation.short(tx, "run's id", run_id)
    validation.short(tx, "session id", session_id)
    if mode not in ("afk", "hitl"):
        raise Invalid(f"There is no mode {mode!r}. Choose afk or hitl.")
    kinds = harness_kinds()
    if harness_kind not in kinds:
        raise Invalid(f"There is no harness kind {harness_kind!r}. {nearest(harness_kind, kinds)}")
    scope = scopes.active(tx, scope_id, must_exist=False)
    run_id = lookup.unused_id(tx, "runs", "run") if run_id is None else run_id
    _check_identity(tx, run_id, agent, scope.id)
    tx.run(
        """INSERT INTO runs (id, agent_kind, mode, scope_id, cwd, session_id, harness_kind,
                             session_log_path, status, has_claimed_task, created_at, updated_at,
                             harness, is_local)
           VALUES (:id, :agent, :mode, :scope, CAST(:cwd AS TEXT), :session, :harness,
                   CAST(:log AS TEXT), 'live', 0, :now, :now, :name, :is_local)
           ON CONFLICT (id) DO UPDATE SET
               agent_kind = :agent, mode = :mode, scope_id = :scope, cwd = excluded.cwd,
               session_id = :session, harness_kind = :harness, status = 'live', updated_at = :now,
               session_log_path = excluded.session_log_path""",
        {
            "id": run_id,
            "agent": agent,
            "mode": mode,
            "scope": scope.id,
            "cwd": _path_bytes(cwd),
            "session": session_id,
            "harness": harness_kind,
            "name": harness,
            "is_local": is_local,
            "log": _path_bytes(session_log_path),
            "now": tx.stamp,
        },
    )
    return get(tx, run_id)


def hold(tx: Tx, run_id: str, task_id: str) -> None:
    tx.run(
        """UPDATE runs SET task_id = :task, last_task_id = :task, has_claimed_task = 1,
               released_at = NULL, progress_at = :now, updated_at = :stamp WHERE id = :run""",
        {"task": task_id, "run": run_id, "now": tx.now, "stamp": tx.stamp},
    )


def release(tx: Tx, task_id: str) -> None:
    tx.run(
        """UPDATE runs SET task_id = NULL, released_at = :now, progress_at = :now,
               updated_at = :stamp WHERE task_id = :task""",
        {"task": task_id, "now": tx.now, "stamp": tx.stamp},
    )


def note_progress(tx: Tx, run_id: str) -> None:
    sql = "UPDATE runs SET progress_at = ?, updated_at = ? WHERE id = ?"
    tx.run(sql, (tx.now, tx.stamp, run_id))


def _check_identity(tx: Tx, run_id: str, agent: str, scope_id: str) -> None:
    if not _ID.fullmatch(run_id):
        raise Invalid(
            f"{run_id!r} cannot be a run id. Use up to 200 characters, with no space, "
            "slash or leading dot, or leave out --run to get one."
        )
    if run_id == SYSTEM_RUN and agent != SYSTEM_ROLE:
        raise Invalid(f"{SYSTEM_RUN} is the supervisor's own run. Choose another id.")
    known = find(tx, run_id)
    if known and known.task_id and (known.agent, known.scope_id) != (agent, scope_id):
        raise Invalid(
            f"{run_id} holds {known.task_id}, so its role and scope cannot change. "
            "Complete or fail that task first."
        )


def _path_bytes(path: str | Path) -> bytes:
    try:
        return os.fsencode(path)
    except UnicodeEncodeError:
        raise Invalid(f"{str(path)!r} is not a path.") from None
