from pdx.cli.shared import context, picker, run_control


def command(task: run_control.TaskId = None) -> None:
    """Switch your tmux client to the run that holds a task.

    Zellij cannot be switched by command. From outside it this attaches, and from inside it names
    the keys to press.

    Example:
      pdx task show task_amber-fox
    """
    run = picker.holder(
        context.store(), task, run_control.is_hitl, "task held by an interactive run"
    )
    run_control.show(run, task_id=run.task_id)
