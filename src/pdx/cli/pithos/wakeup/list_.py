from typing import TypedDict

from pdx.cli.shared import context, output
from pdx.cli.shared.task_flags import ActingRun
from pdx.scheduling import wakeups
from pdx.store.records import runs
from pdx.store.scheduling.timetable import SCHEDULES
from pdx.views.schedules import ScheduleShape, schedule_shape


class Answer(TypedDict):
    wakeups: list[ScheduleShape]


def command(run: ActingRun = None) -> None:
    """List the wakeups of your chain.

    Example:
      pithos wakeup list
    """
    with context.pithos_store().read() as tx:
        sleeper = wakeups.sleeper_of(tx, runs.live(tx, context.acting_run(run)))
        shapes = [schedule_shape(tx, each) for each in SCHEDULES.owned_by(tx, sleeper.account)]
    output.ok(**Answer(wakeups=shapes))
