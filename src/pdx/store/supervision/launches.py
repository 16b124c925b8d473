"""The supervisor's record of each run that it started. A run without one is someone else's."""

import json
import sqlite3
from collections.abc import Sequence
from dataclasses import fields

from pdx.domain.errors import Invalid
from pdx.domain.launches import Activity, Launch, Verdict
from pdx.domain.records import Run
from pdx.domain.roles import Mode
from pdx.store.messaging import messages
from pdx.store.records import runs
from pdx.store.supervision import setbacks
from pdx.store.transaction import Tx

_OWN = [field.name for field in fields(Launch) if field.name not in ("run", "progress_at")]
_SELECT = """
    SELECT r.*, l.capability, l.for_task_id, l.phase, l.name, l.pid, l.activity, l.activity_since,
           l.reported_at, l.launched_at, l.session_began_at, l.stop_reason, l.kill_attempts,
           l.ended_at, l.exit_status, l.resumes_run_id, l.move_to, l.host
    FROM launches l JOIN runs r ON r.id = l.run_id
"""


def _from_row(tx: Tx, row: sqlite3.Row) -> Launch:
    signs = [moment for moment in (row["reported_at"], row["progress_at"]) if moment is not None]
    return Launch(
        run=runs.from_row(row),
        # One from before the clock was set back must not hide a later one.
        progress_at=max(signs, key=lambda moment: (moment <= tx.now, moment)),
        **{name: row[name] for name in _OWN},
    )


def get(tx: Tx, run_id: str) -> Launch | None:
    row = tx.one(f"{_SELECT} WHERE l.run_id = ?", (run_id,))
    return _from_row(tx, row) if row else None


def of(tx: Tx, run_ids: Sequence[str]) -> dict[str, Launch]:
    """The launches of those runs that have one."""
    sql = f"{_SELECT} WHERE l.run_id IN (SELECT value FROM json_each(?))"
    return {row["id"]: _from_row(tx, row) for row in tx.all(sql, (json.dumps(run_ids),))}


def current(tx: Tx) -> list[Launch]:
    """Every launch whose process may still exist, oldest first."""
    rows = tx.all(f"{_SELECT} WHERE l.phase != 'gone' ORDER BY l.launched_at")
    return [_from_row(tx, row) for row in rows]


def last_harness_kind(tx: Tx, role: str) -> str | None:
    kind: str | None = tx.value(
        """SELECT harness_kind FROM launches JOIN runs ON id = run_id WHERE agent_kind = ?
           ORDER BY launches.rowid DESC LIMIT 1""",
        (role,),
    )
    return kind


def supervised(tx: Tx, run: Run) -> Launch:
    launch = get(tx, run.id)
    if launch is None:
        raise Invalid(
            f"The box did not start {run.id}, so it will not touch it. "
            f"To end its record, run: pithos run interrupt --run {run.id} --reason TEXT"
        )
    if run.status != "live":
        raise Invalid(f"{run.id} is {run.status}, not live. See the live runs with: pdx run list")
    return launch


def intend(
    tx: Tx,
    run: Run,
    *,
    capability: str,
    name: str,
    for_task_id: str | None,
    resumes_run_id: str | None = None,
    host: str | None = None,
    model: str | None = None,
) -> None:
    """Written before the spawn, so that a crash between the two leaves nothing unowned."""
    tx.insert(
        "launches",
        run_id=run.id,
        capability=capability,
        for_task_id=for_task_id,
        phase="launching",
        name=name,
        activity="starting",
        activity_since=tx.now,
        reported_at=tx.now,
        launched_at=tx.now,
        kill_attempts=0,
        resumes_run_id=resumes_run_id,
        host=host,
        model=model,
    )
    tx.event(
        "run.launched",
        run_id=run.id,
        task_id=for_task_id,
        agent=run.agent,
        mode=run.mode,
        scope_id=run.scope_id,
        harness_kind=run.harness_kind,
        harness=run.harness,
    )


def started(tx: Tx, run_id: str, pid: int | None, name: str, *, has_hooks: bool) -> None:
    tx.run(
        """UPDATE launches SET pid = ?, name = ?,
           phase = CASE phase WHEN 'launching' THEN 'live' ELSE phase END WHERE run_id = ?""",
        (pid, name, run_id),
    )
    if not has_hooks:
        # A program with no hooks will never say that it began.
        tx.run(
            "UPDATE launches SET session_began_at = :now, reported_at = :now WHERE run_id = :id",
            {"now": tx.now, "id": run_id},
        )


def report(
    tx: Tx,
    run_id: str,
    activity: Activity,
    *,
    session_id: str | None = None,
    session_log_path: str | None = None,
) -> None:
    """A hook event: the session has begun, it is making progress, and this is what it is doing."""
    before = tx.value(
        "SELECT activity FROM launches WHERE run_id = ? AND phase != 'gone'", (run_id,)
    )
    if before is None:
        return
    tx.run(
        """UPDATE launches SET reported_at = :now, activity = :activity,
           session_began_at = coalesce(session_began_at, :now),
           activity_since = CASE activity WHEN :activity THEN activity_since ELSE :now END
           WHERE run_id = :id""",
        {"now": tx.now, "activity": activity, "id": run_id},
    )
    if session_id or session_log_path:
        tx.run(
            """UPDATE runs SET session_id = coalesce(?, session_id),
               session_log_path = coalesce(?, session_log_path) WHERE id = ?""",
            (session_id, session_log_path, run_id),
        )
    if before != activity:
        tx.event("run.activity", run_id=run_id, activity=activity)


def record_write(tx: Tx, run: Run, path: str) -> None:
    """Once for each file that the run writes."""
    recorded = tx.one(
        "SELECT 1 FROM events WHERE run_id = ? AND type = 'run.wrote' AND payload_json = ?",
        (run.id, json.dumps({"path": path})),
    )
    if not recorded:
        tx.event("run.wrote", run_id=run.id, task_id=run.task_id, path=path)


def report_trouble(tx: Tx, run_id: str, verdict: Verdict, first_wait: float = 60) -> None:
    """An interactive session was refused by the provider, and is still there."""
    run = runs.get(tx, run_id)
    if not verdict.refused:
        return
    setbacks.harness_refused(tx, run.harness, verdict, first_wait, run.agent)
    if run.task_id:
        messages.send(
            tx,
            run_id=run.id,
            sender="pdx",
            text=f"The provider refused your last turn. Carry on with {run.task_id}.",
            key=f"carry-on:{run.id}:{messages.count_read(tx, run)}",
        )


def request_move(tx: Tx, launch: Launch, mode: Mode) -> None:
    tx.run("UPDATE launches SET move_to = ? WHERE run_id = ?", (mode, launch.run.id))
    tx.event("run.move_requested", run_id=launch.run.id, task_id=launch.run.task_id, mode=mode)


def successor(tx: Tx, run_id: str) -> Launch | None:
    row = tx.one(f"{_SELECT} WHERE l.resumes_run_id = ?", (run_id,))
    return _from_row(tx, row) if row else None


def terminating(tx: Tx, run_id: str, reason: str) -> None:
    """The first reason stands, so a supervisor that takes over ends the run the same way."""
    tx.run(
        """UPDATE launches SET phase = 'terminating', stop_reason = coalesce(stop_reason, ?)
           WHERE run_id = ? AND phase != 'gone'""",
        (reason, run_id),
    )


def kill_failed(tx: Tx, run_id: str) -> int:
    sql = "UPDATE launches SET kill_attempts = kill_attempts + 1 WHERE run_id = ?"
    tx.run(sql, (run_id,))
    return int(tx.value("SELECT kill_attempts FROM launches WHERE run_id = ?", (run_id,)))


def gone(tx: Tx, run_id: str, exit_status: int | None) -> None:
    tx.run(
        "UPDATE launches SET phase = 'gone', ended_at = ?, exit_status = ? WHERE run_id = ?",
        (tx.now, exit_status, run_id),
    )
    tx.run("DELETE FROM link_calls WHERE run_id = ?", (run_id,))
    tx.event("run.exited", run_id=run_id, exit_status=exit_status)


def stall_key(run_id: str) -> str:
    return f"stalled:{run_id}"


def reported_stalled(tx: Tx) -> set[str]:
    rows = tx.all("SELECT key FROM repair_alerts WHERE key >= 'stalled:' AND key < 'stalled;'")
    return {row["key"].partition(":")[2] for row in rows}


def progressed(tx: Tx, run_id: str, moment: float) -> None:
    tx.run("UPDATE launches SET reported_at = ? WHERE run_id = ?", (moment, run_id))
