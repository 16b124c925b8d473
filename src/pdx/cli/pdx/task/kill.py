from pdx.cli import context, output
from pdx.cli.pdx import _pick, _runs


def command(reason: _runs.Reason, task: _runs.TaskId = None, as_json: output.Json = False) -> None:
    """End the run that holds a task.

    The task fails, and a Repair Alert is raised.

    Example:
      pdx task kill task_amber-fox --reason "Wrong approach."
    """
    _runs.kill(_pick.holder(context.store(), task), reason, as_json)
