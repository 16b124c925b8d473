from typing import TypedDict

from pdx.cli.shared import context, output
from pdx.cli.shared.task_flags import ActingRun
from pdx.scheduling import wakeups
from pdx.store.records import runs
from pdx.store.scheduling.timetable import MONITORS
from pdx.views.schedules import MonitorShape, monitor_shape


class Answer(TypedDict):
    monitors: list[MonitorShape]


def command(run: ActingRun = None) -> None:
    """List the monitors of your chain.

    Example:
      pithos monitor list
    """
    with context.pithos_store().read() as tx:
        sleeper = wakeups.sleeper_of(tx, runs.live(tx, context.acting_run(run)))
        shapes = [monitor_shape(each) for each in MONITORS.owned_by(tx, sleeper.account)]
    output.ok(**Answer(monitors=shapes))
