from typing import TypedDict

from pdx.cli.shared import context, output
from pdx.cli.shared.task_flags import ActingRun, Reason, TaskId
from pdx.store import repair
from pdx.views import shapes


class Answer(TypedDict):
    task: shapes.TaskState


def command(task_id: TaskId, reason: Reason, run: ActingRun = None) -> None:
    """Drop a queued, failed or dead-lettered task.

    It raises no alert. Tasks that wait on it stay blocked until you cancel or supersede them.

    Example:
      pithos task cancel task_warm-blue-owl --reason "No longer needed"
    """
    run_id = context.acting_run(run)
    with context.pithos_store().write() as tx:
        task = repair.cancel(tx, run_id, task_id, reason)
    output.ok(**Answer(task=shapes.state(task)))
