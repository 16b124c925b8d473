from typing import TypedDict

from pdx.cli.shared import context, output
from pdx.cli.shared.task_flags import ActingRun, Reason, TaskId, Token
from pdx.store import claims
from pdx.views import shapes


class Answer(TypedDict):
    task: shapes.TaskState


def command(task_id: TaskId, token: Token, reason: Reason, run: ActingRun = None) -> None:
    """Give up the task that you hold, which raises a Repair Alert.

    A failed task is never retried by itself.

    Example:
      pithos task fail task_warm-blue-owl --token 1 --reason "The test database is down"
    """
    run_id = context.acting_run(run)
    with context.pithos_store().write() as tx:
        task = claims.fail(tx, run_id, task_id, token, reason)
    output.ok(**Answer(task=shapes.state(task)))
