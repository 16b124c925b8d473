from typing import TypedDict

from pdx.cli.shared import output, table
from pdx.cli.shared.opening import ready_store
from pdx.domain.moments import exact_span, show
from pdx.store.scheduling import timetable
from pdx.store.scheduling.timetable import SCHEDULES, Schedule
from pdx.store.transaction import Tx
from pdx.views.schedules import ScheduleShape, schedule_shape


class Answer(TypedDict):
    schedules: list[ScheduleShape]


def command(as_json: output.Json = False) -> None:
    """List schedules and agents' wakeups, soonest first.

    Example:
      pdx schedule list
    """
    with ready_store().read() as tx:
        found = SCHEDULES.listing(tx)
        shapes = [schedule_shape(tx, each) for each in found]
        rows = [_row(each) for each in found]
        notes = [note for each in found if (note := _note(tx, each))]
    if as_json:
        output.ok(**Answer(schedules=shapes))
    elif not found:
        output.say("Nothing is scheduled. To begin, see: pdx schedule add --help")
    else:
        table.show(["name", "when", "next", "work"], rows)
        if notes:
            output.say("\n".join(["", *notes]))


def _row(schedule: Schedule) -> list[str]:
    timing, job = schedule.timing, schedule.job
    when = f"every {exact_span(timing.every)}" if timing.every else timing.cron or "once"
    what = f"recipe {job.recipe}" if job.recipe else job.title
    if schedule.sleeper:
        what = f"wakes {schedule.sleeper.role}: {what}"
    upcoming = show(schedule.next_at, timing.zone) if schedule.next_at else "never"
    return [schedule.name, when, upcoming, what]


def _note(tx: Tx, schedule: Schedule) -> str | None:
    if schedule.problem:
        return f"{schedule.name} could not queue its work. {schedule.problem}"
    if schedule.skipped and (behind := timetable.unfinished(tx, schedule)):
        return f"{schedule.name} waits for {behind} to finish. Turns skipped: {schedule.skipped}."
    return None
