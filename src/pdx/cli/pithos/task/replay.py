from typing import Annotated, TypedDict

from typer import Option

from pdx.cli.shared import context, output
from pdx.cli.shared.task_flags import ActingRun, Reason, TaskId
from pdx.store import repair
from pdx.views import shapes


class Answer(TypedDict):
    task: shapes.TaskState
    repair_alert: shapes.TaskState


def command(
    task_id: TaskId,
    token: Annotated[int, Option(metavar="N", help="The fencing token of the Repair Alert.")],
    reason: Reason,
    run: ActingRun = None,
) -> None:
    """Queue a broken task again, and settle the Repair Alert that you hold for it.

    For Pandora only. A person uses `pdx task replay`.

    Example:
      pithos task replay task_warm-blue-owl --token 1 --reason "The database is back"
    """
    run_id = context.acting_run(run)
    with context.pithos_store().write() as tx:
        task, alert = repair.replay(tx, run_id, task_id, token, reason)
    output.ok(**Answer(task=shapes.state(task), repair_alert=shapes.state(alert)))
