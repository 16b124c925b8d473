from typing import TypedDict

from pdx.cli.shared import context, output, scheduling
from pdx.cli.shared.task_flags import ActingRun
from pdx.scheduling import wakeups
from pdx.store.records import runs
from pdx.store.scheduling.timetable import SCHEDULES


class Answer(TypedDict):
    removed: str


def command(name: scheduling.Name, run: ActingRun = None) -> None:
    """Remove a wakeup of your chain.

    Example:
      pithos wakeup remove wakeup_amber-otter-quill
    """
    with context.pithos_store().write() as tx:
        wakeups.remove_own(tx, SCHEDULES, name, runs.live(tx, context.acting_run(run)))
    output.ok(**Answer(removed=name))
