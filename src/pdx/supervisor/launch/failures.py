"""What becomes of work whose launch came to nothing."""

import structlog

from pdx.domain.errors import LaunchError
from pdx.domain.records import SYSTEM_RUN
from pdx.store import repair
from pdx.store.graph import alerts
from pdx.store.records import tasks
from pdx.store.supervision import holdups, setbacks
from pdx.store.transaction import Tx
from pdx.supervisor.actions import Start
from pdx.supervisor.box import Box
from pdx.workspace.disks import shortages

log = structlog.get_logger(span="launch")


def ends_reading(tx: Tx, task_id: str | None, why: str) -> bool:
    """Whether it is the curator's. Her trouble ends her reading, with no retry, pause or alert."""
    if not task_id or not tasks.is_reading(tx, task_id):
        return False
    from pdx.store.curating import readings

    readings.abandon(tx, task_id, why)
    return True


def refuse(tx: Tx, action: Start, reason: str, detail: str) -> None:
    task = tasks.get(tx, action.for_task_id or "")
    if task.status != "queued" or task.scope_id != action.scope_id:
        return
    if ends_reading(tx, task.id, detail):
        return
    repair.cancel(tx, SYSTEM_RUN, task.id, f"launch precondition failed: {reason}")
    alerts.raise_alert(
        tx,
        "launch_precondition",
        f"Cannot launch {action.role.name} for: {task.title}",
        f"{task.id} was cancelled before {action.role.name} started in {action.scope_id}.\n\n"
        f"Reason: {reason}\n{detail}\n\n"
        f"Once that is fixed, run: pdx task replay {task.id} --reason TEXT",
        repair=task.id,
    )
    log.warning("precondition failed", task_id=task.id, reason=reason)


def held_up(box: Box, task_id: str | None, error: Exception) -> bool:
    """Whether the machine is at fault. The task then waits for it. A reading waits for nothing."""
    if not task_id:
        return False
    with box.store.read() as tx:
        is_reading = tasks.is_reading(tx, task_id)
    if is_reading:
        with box.store.write() as tx:
            return ends_reading(tx, task_id, f"She could not start. {error}")
    met = error if isinstance(error, holdups.Holdup) else None
    if not (why := met or shortages.behind(box.paths, str(error), box.paths.runs)):
        return False
    with box.store.write() as tx:
        holdups.meet(tx, why, task_id, box.settings.backoff_seconds)
    return True


def review_holdups(box: Box) -> None:
    with box.store.read() as tx:
        due = {key: holdups.places(tx, key) for key in holdups.due(tx)}
    for key, places in due.items():
        found = shortages.seen(box.paths, *places, write=True)
        with box.store.write() as tx:
            holdups.review(tx, key, bool(found and found.key == key), box.settings.backoff_seconds)


def failed(
    box: Box,
    role: str,
    scope_id: str,
    began: float,
    error: Exception,
    in_place_of: str | None = None,
) -> None:
    log.error("launch failed", role=role, scope_id=scope_id, error=str(error))
    settings = box.settings
    with box.store.write() as tx:
        setbacks.launch_failed(
            tx,
            role,
            scope_id,
            str(error),
            began=began,
            first_wait=settings.backoff_seconds,
            tries=settings.launch_tries,
            # A hung git, a full disk or a missing harness costs nothing to try again, and may mend.
            free=not isinstance(error, LaunchError) or isinstance(error.__cause__, OSError),
            in_place_of=in_place_of,
        )
