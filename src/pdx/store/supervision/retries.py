"""Which earlier run a task's next one could carry on from."""

from pdx.domain.launches import Launch
from pdx.store.supervision import endings, launches
from pdx.store.transaction import Tx

# A run that ended for one of these was doing nothing wrong. After any other ending, the
# conversation itself may be the cause.
_BLAMELESS = ("budget", "pdx_close", "upgrade", "limit", "outage", "login")


def forerunner(tx: Tx, task_id: str) -> Launch | None:
    """The run that was stopped while it held the task, or that made the change which it mends."""
    if attempt := endings.previous_attempt(tx, task_id):
        blameless = attempt["outcome"] == "reclaimed" and attempt["reason"] in _BLAMELESS
        run_id = attempt["run_id"] if blameless else None
    else:
        run_id = _author(tx, task_id) if _is_mend(tx, task_id) else None
    launch = launches.get(tx, run_id) if run_id else None
    # Two runs must never write to one transcript.
    if launch and launch.phase == "gone" and not launches.successor(tx, launch.run.id):
        return launch
    return None


def _is_mend(tx: Tx, task_id: str) -> bool:
    sql = """SELECT 1 FROM task_edges g JOIN events e ON e.task_id = g.task_id
             WHERE g.target_task_id = ? AND g.kind = 'gate' AND e.type = 'land.sent_back'
               AND json_extract(e.payload_json, '$.mend_task_id') = g.target_task_id"""
    return tx.one(sql, (task_id,)) is not None


def _author(tx: Tx, mend_id: str) -> str | None:
    run_id: str | None = tx.value(
        """SELECT e.run_id FROM tasks mend
           JOIN tasks t ON t.scope_id = mend.scope_id AND t.status = 'done'
           JOIN events e ON e.task_id = t.id AND e.type = 'task.completed'
           WHERE mend.id = ? AND t.capability = mend.capability ORDER BY e.seq DESC LIMIT 1""",
        (mend_id,),
    )
    return run_id
