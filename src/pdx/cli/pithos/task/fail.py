from typing import TypedDict

from pdx.cli.shared import context, output
from pdx.cli.shared.task_flags import ActingRun, Reason, TaskId, Token
from pdx.views import shapes
from pdx.workspace.disks import giving_up


class Answer(TypedDict):
    task: shapes.TaskState


def command(task_id: TaskId, token: Token, reason: Reason, run: ActingRun = None) -> None:
    """Give up the task that you hold, which raises a Repair Alert.

    A failed task is never retried by itself. If you give a full disk as the reason, and it is
    full, the task does not fail: it is queued again, and waits for the space.

    Example:
      pithos task fail task_warm-blue-owl --token 1 --reason "The test database is down"
    """
    run_id = context.acting_run(run)
    with context.pithos_store().write() as tx:
        task = giving_up.fail(tx, context.pithos_box(), run_id, task_id, token, reason)
    output.ok(**Answer(task=shapes.state(task)))
