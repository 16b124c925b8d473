from pdx.cli import context
from pdx.cli.pdx import _pick, _runs


def command(task: _runs.TaskId = None) -> None:
    """Switch your tmux client to the run that holds a task.

    Example:
      pdx task show task_amber-fox
    """
    run = _pick.holder(context.store(), task, _runs.is_hitl, "task held in tmux")
    _runs.show(run, task_id=run.task_id)
