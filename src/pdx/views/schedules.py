"""Schedules and monitors as JSON. Times are UTC."""

from dataclasses import asdict
from typing import Any

from pdx.domain.timing import iso
from pdx.store.scheduling import standing
from pdx.store.scheduling.standing import Monitor, Schedule
from pdx.store.transaction import Tx


def schedule_shape(tx: Tx, schedule: Schedule) -> dict[str, Any]:
    timing = schedule.timing
    return {
        "name": schedule.name,
        "kind": timing.kind,
        "cron": timing.cron,
        "every_seconds": timing.every,
        "time_zone": timing.zone,
        "next_at": iso(schedule.next_at),
        **asdict(schedule.job),
        "wakes": schedule.sleeper and schedule.sleeper.role,
        "fired_at": iso(schedule.fired_at),
        "last_task_id": schedule.last_task_id,
        "unfinished_task_id": standing.unfinished(tx, schedule),
        "skipped": schedule.skipped,
        "problem": schedule.problem,
    }


def monitor_shape(monitor: Monitor) -> dict[str, Any]:
    watch = monitor.watch
    return {
        "name": monitor.name,
        "title": monitor.title,
        "argv": watch.argv,
        "directory": watch.cwd,
        "every_seconds": watch.every,
        "timeout_seconds": watch.seconds,
        "next_at": iso(monitor.next_at),
        "wakes": monitor.sleeper and monitor.sleeper.role,
        "expires_at": iso(monitor.expires_at),
        "has_baseline": monitor.output is not None,
        "changed_at": iso(monitor.changed_at),
        "failures": monitor.failures,
        "problem": monitor.problem,
    }
