"""Adding and firing schedules. A firing and its record are one transaction."""

import shlex
from contextlib import suppress
from dataclasses import replace

from pdx.config.load import Config
from pdx.domain.errors import PdxError
from pdx.domain.records import GLOBAL, SYSTEM_RUN, Origin, Task
from pdx.scheduling import wakeups
from pdx.store.graph import alerts
from pdx.store.records import local_work, scopes, validation
from pdx.store.scheduling import timetable
from pdx.store.scheduling.timetable import SCHEDULES, Job, Schedule
from pdx.store.transaction import Tx
from pdx.workspace import work


class _DryRun(Exception):
    """Undoes a trial firing."""


def add(tx: Tx, config: Config, schedule: Schedule, run_id: str = SYSTEM_RUN) -> None:
    """Refuses now whatever its first firing would refuse in the night."""
    local_work.require_schedule(tx, run_id, schedule.job.directory)
    with suppress(_DryRun), tx.savepoint():
        _queue(tx, config, schedule.job, run_id)
        raise _DryRun
    SCHEDULES.add(tx, schedule, run_id)


def fire_due(tx: Tx, config: Config) -> None:
    for schedule in SCHEDULES.due(tx):
        assert schedule.next_at is not None
        moved_on = replace(schedule, next_at=schedule.timing.following(schedule.next_at, tx.now))
        if behind := timetable.unfinished(tx, schedule):
            _skip(tx, moved_on, behind)
            continue
        try:
            with tx.savepoint():
                _fire(tx, config, moved_on, schedule.next_at)
        except (PdxError, OSError) as error:
            _report(tx, moved_on, str(error))


def bring_forward(tx: Tx) -> None:
    """After the clock was set back, no schedule waits for it to catch up."""
    for schedule in SCHEDULES.listing(tx):
        if schedule.next_at is not None:
            next_at = schedule.timing.no_later_than_due(schedule.next_at, tx.now)
            if next_at != schedule.next_at:
                SCHEDULES.save(tx, replace(schedule, next_at=next_at))


def _skip(tx: Tx, schedule: Schedule, behind: str) -> None:
    if not schedule.skipped:
        tx.event("schedule.skipped", task_id=behind, name=schedule.name)
    SCHEDULES.save(tx, replace(schedule, skipped=schedule.skipped + 1))


def _fire(tx: Tx, config: Config, schedule: Schedule, due: float) -> None:
    name, job = schedule.name, schedule.job
    if schedule.sleeper:
        woken = wakeups.wake(tx, schedule.sleeper, f"Wakeup: {job.title}", job.body)
        queued = [woken] if woken else []
    else:
        queued = _queue(
            tx, config, replace(job, title=validation.fitted(tx, job.title)), SYSTEM_RUN
        )
    first = queued[0].id if queued else None
    tx.event("schedule.fired", task_id=first, name=name, due_at=due)
    if schedule.next_at is None:
        SCHEDULES.remove(tx, name, SYSTEM_RUN)
        return
    alerts.settle(tx, SCHEDULES.alert_key(name), "it fired")
    chains = sorted({task.chain_id for task in queued})
    fired = replace(schedule, fired_at=tx.now, last_task_id=first, chains=chains)
    SCHEDULES.save(tx, replace(fired, skipped=0, problem=None))


def _queue(tx: Tx, config: Config, job: Job, run_id: str) -> list[Task]:
    origin: Origin = "schedule" if run_id == SYSTEM_RUN else "agent"
    scope_id = work.scope_at(tx, job.directory).id if job.directory else GLOBAL
    if job.recipe is not None:
        from pdx.recipes.running import run

        values = job.values
        return run(
            tx, config, job.recipe, values=values, scope_id=scope_id, run_id=run_id, origin=origin
        )
    queued = work.enqueue(
        tx,
        config.paths,
        worktree=job.worktree,
        land=job.land,
        run_id=run_id,
        origin=origin,
        scope_id=scope_id,
        capability=job.capability,
        title=job.title,
        body=job.body,
        chain="none",
    )
    return [task for task in (queued.task, queued.land) if task]


def _report(tx: Tx, schedule: Schedule, problem: str) -> None:
    name, job = schedule.name, schedule.job
    SCHEDULES.save(tx, replace(schedule, problem=problem))
    if schedule.problem is None:
        tx.event("schedule.failed", name=name, problem=problem)
    outlook = (
        "It tries again at each turn, and this alert is settled when one succeeds."
        if schedule.next_at
        else "It has no turn left. Fix the cause, and queue the work with: pdx add"
    )
    alerts.raise_alert(
        tx,
        "schedule_failed",
        f"The schedule {name} could not queue its work",
        f"Cause: {problem}\n\nThe work: {job.title or f'the recipe {job.recipe}'}\n\n{outlook}\n"
        f"To drop it: pdx schedule remove {shlex.quote(name)}\n",
        key=SCHEDULES.alert_key(name),
        quotes=None if schedule.sleeper else scopes.id_at(tx, job.directory),
    )
