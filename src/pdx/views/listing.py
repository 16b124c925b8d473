"""Tasks and runs as `pdx` shows them to people and their scripts."""

from collections.abc import Sequence
from typing import Any

from pdx.domain.launches import Launch
from pdx.domain.records import Run, Task
from pdx.store.graph import alerts
from pdx.store.records import runs, tasks
from pdx.store.supervision import launches
from pdx.store.transaction import Tx
from pdx.views import shapes


def task_shape(tx: Tx, task: Task) -> dict[str, Any]:
    return {
        "id": task.id,
        "title": task.title,
        "status": task.status,
        "capability": task.capability,
        "scope_id": task.scope_id,
        "attempts": task.attempts,
        "max_attempts": task.max_attempts,
        "alert_kind": alerts.kind_of(tx, task.id),
        "chain_id": task.chain_id,
        "claimable": task.claimable,
        "created_at": task.created_at,
        "completed_at": task.completed_at,
    }


def run_shape(run: Run, launch: Launch | None) -> dict[str, Any]:
    """A run that someone else registered has no launch, so those fields are null."""
    return {
        **shapes.run(run),
        "last_task_id": run.last_task_id,
        "pid": launch and launch.pid,
        "tmux_session": launch.name if launch and run.mode == "hitl" else None,
        "phase": launch and launch.phase,
        "activity": launch.activity if launch and launch.activity != "starting" else None,
        "exit_status": launch and launch.exit_status,
    }


def newest_tasks(tx: Tx, statuses: Sequence[str], limit: int | None) -> list[Task]:
    where = f"WHERE status IN ({', '.join('?' * len(statuses))})" if statuses else ""
    sql = f"SELECT {tasks.COLUMNS} FROM tasks {where} ORDER BY seq DESC LIMIT ?"
    return [tasks.from_row(row) for row in tx.all(sql, (*statuses, limit or -1))]


def newest_runs(tx: Tx, only_live: bool, limit: int | None) -> list[tuple[Run, Launch | None]]:
    live = "AND status = 'live'" if only_live else ""
    sql = f"SELECT * FROM runs WHERE harness_kind != 'system' {live} ORDER BY rowid DESC LIMIT ?"
    found = [runs.from_row(row) for row in tx.all(sql, (limit or -1,))]
    return [(run, launches.get(tx, run.id)) for run in found]
