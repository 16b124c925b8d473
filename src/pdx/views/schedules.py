"""Schedules and monitors as JSON. Times are UTC."""

from typing import TypedDict

from pdx.domain.timing import iso
from pdx.store.scheduling import timetable
from pdx.store.scheduling.timetable import Monitor, Schedule
from pdx.store.transaction import Tx


class ScheduleShape(TypedDict):
    name: str
    kind: str
    cron: str | None
    every_seconds: float | None
    time_zone: str
    next_at: str | None
    title: str
    body: str
    capability: str | None
    directory: str | None
    worktree: bool
    land: bool
    recipe: str | None
    values: dict[str, str | list[str]]
    wakes: str | None
    fired_at: str | None
    last_task_id: str | None
    unfinished_task_id: str | None
    skipped: int
    problem: str | None


class MonitorShape(TypedDict):
    name: str
    title: str
    argv: list[str]
    directory: str
    every_seconds: float
    timeout_seconds: float
    next_at: str | None
    wakes: str | None
    expires_at: str | None
    has_baseline: bool
    changed_at: str | None
    failures: int
    problem: str | None


def schedule_shape(tx: Tx, schedule: Schedule) -> ScheduleShape:
    timing, job = schedule.timing, schedule.job
    return {
        "name": schedule.name,
        "kind": timing.kind,
        "cron": timing.cron,
        "every_seconds": timing.every,
        "time_zone": timing.zone,
        "next_at": iso(schedule.next_at),
        "title": job.title,
        "body": job.body,
        "capability": job.capability,
        "directory": job.directory,
        "worktree": job.worktree,
        "land": job.land,
        "recipe": job.recipe,
        "values": job.values,
        "wakes": schedule.sleeper.role if schedule.sleeper else None,
        "fired_at": iso(schedule.fired_at),
        "last_task_id": schedule.last_task_id,
        "unfinished_task_id": timetable.unfinished(tx, schedule),
        "skipped": schedule.skipped,
        "problem": schedule.problem,
    }


def monitor_shape(monitor: Monitor) -> MonitorShape:
    watch = monitor.watch
    return {
        "name": monitor.name,
        "title": monitor.title,
        "argv": watch.argv,
        "directory": watch.cwd,
        "every_seconds": watch.every,
        "timeout_seconds": watch.seconds,
        "next_at": iso(monitor.next_at),
        "wakes": monitor.sleeper.role if monitor.sleeper else None,
        "expires_at": iso(monitor.expires_at),
        "has_baseline": monitor.output is not None,
        "changed_at": iso(monitor.changed_at),
        "failures": monitor.failures,
        "problem": monitor.problem,
    }
