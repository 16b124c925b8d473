from pdx.cli.shared import context, output, picker, run_control


def command(
    reason: run_control.Reason, task: run_control.TaskId = None, as_json: output.Json = False
) -> None:
    """End the run that holds a task.

    The task fails, and a Repair Alert is raised.

    Example:
      pdx task kill task_amber-fox --reason "Wrong approach."
    """
    run_control.kill(picker.holder(context.store(), task), reason, as_json)
